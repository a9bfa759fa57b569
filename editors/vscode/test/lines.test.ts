import assert from "node:assert/strict";
import { test } from "node:test";

import { followLine } from "../src/shared/lines";

test("a line moves with the lines that come and go above it", () => {
  assert.equal(followLine("a\nb\nc\n", "x\ny\na\nb\nc\n", 1), 3);
  assert.equal(followLine("a\nb\nc\n", "b\nc\nx\n", 2), 1);
  assert.equal(followLine("a\nb\nc\n", "a\nb\n", 1), 1);
});

test("a line that was replaced goes to what took its place", () => {
  assert.equal(followLine("a\nb\nc\nd\n", "x\na\nB\nd\n", 2), 2);
});
