import assert from "node:assert/strict";
import { test } from "node:test";

import { followTyping, hunkBeside } from "../src/shared/marks";

const hunk = (start: number, count: number) => ({ id: `${start}`, start, count, removed: [] });

function after(from: number, to: number, character: number, text: string, count = 3) {
  const range = { start: { line: from }, end: { line: to, character } };
  const moved = followTyping(hunk(10, count), { range, text });
  return [moved.start, moved.count];
}

test("a mark moves with lines that are added or removed above it, and only above", () => {
  assert.deepEqual(after(2, 2, 4, "\n\n"), [12, 3]);
  assert.deepEqual(after(8, 10, 0, ""), [8, 3]);
  assert.deepEqual(after(13, 13, 0, "\n"), [10, 3]);
  assert.deepEqual(after(2, 2, 4, "\r\n", 0), [11, 0]);
});

test("a mark grows and shrinks with typing inside it", () => {
  assert.deepEqual(after(11, 11, 2, "\n"), [10, 4]);
  assert.deepEqual(after(11, 12, 0, ""), [10, 2]);
  assert.deepEqual(after(11, 20, 0, ""), [10, 1]);
  assert.deepEqual(after(5, 20, 0, ""), [5, 0]);
});

test("next and previous pass over the hunk of the cursor, and go round", () => {
  const hunks = [hunk(2, 3), hunk(10, 3)];
  assert.equal(hunkBeside(hunks, 3, "next")?.start, 10);
  assert.equal(hunkBeside(hunks, 11, "next")?.start, 2);
  assert.equal(hunkBeside(hunks, 11, "previous")?.start, 2);
  assert.equal(hunkBeside(hunks, 3, "previous")?.start, 10);
});
