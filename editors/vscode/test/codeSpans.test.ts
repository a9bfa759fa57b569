import assert from "node:assert/strict";
import { test } from "node:test";

import { quoted } from "../src/shared/codeSpans";

test("code spans lose their backticks, and a backtick that is code stays", () => {
  assert.equal(quoted("Run `ls` or `make test`."), "Run “ls” or “make test”.");
  assert.equal(quoted("Run `` echo `date` `` now"), "Run “echo `date`” now");
  assert.equal(quoted("A lone ` stays"), "A lone ` stays");
});
