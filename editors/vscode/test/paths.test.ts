import assert from "node:assert/strict";
import { test } from "node:test";

import { placeInCode, placeOf, splitAtPlaces } from "../src/webview/markdown/paths";

function placesIn(prose: string) {
  return splitAtPlaces(prose).flatMap(({ place }) => place ?? []);
}

test("places are found in prose, and no text is lost", () => {
  const prose = "See src/cart.py:12, (größe.ts:3:7) and C:\\app\\main.rs:4-9.";
  assert.deepEqual(placesIn(prose), [
    { path: "src/cart.py", line: 12 },
    { path: "größe.ts", line: 3 },
    { path: "C:\\app\\main.rs", line: 4 },
  ]);
  assert.equal(
    splitAtPlaces(prose)
      .map(({ text }) => text)
      .join(""),
    prose,
  );
});

test("times, addresses and versions are not places", () => {
  assert.deepEqual(placesIn("At 10.30:15, 127.0.0.1:8080 and ws://example.com:80 ran 1.2:3"), []);
});

test("a code span is a place only with a folder or a line", () => {
  assert.equal(placeInCode("cart.total"), undefined);
  assert.deepEqual(placeInCode("src/cart.py"), { path: "src/cart.py" });
  assert.deepEqual(placeInCode("cart.py#L3"), { path: "cart.py", line: 3 });
});

test("a link with a scheme is never a place", () => {
  assert.equal(placeOf("command:workbench.action.quit"), undefined);
  assert.equal(placeOf("vscode://settings/editor.font"), undefined);
});
