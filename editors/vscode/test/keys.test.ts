import assert from "node:assert/strict";
import { test } from "node:test";

import { type Intent, intentOf } from "../src/webview/composer/keys";

const CASES: [keys: string, situation: string, intent: Intent | undefined][] = [
  ["Enter", "text", "submit"],
  ["Enter", "busy text", "submit"],
  ["Enter", "busy", "goToCard"],
  ["Shift+Enter", "text", undefined],
  ["Ctrl+Enter", "busy text", "interrupt"],
  ["Meta+Enter", "busy text", "interrupt"],
  ["Ctrl+Enter", "text", "submit"],
  ["Escape", "text", undefined],
  ["Escape", "busy text", "submit"],
  ["Escape", "busy", "pause"],
  ["Escape", "busy pausing", "cancel"],
  ["Escape", "busy pausing text", "submit"],
];

for (const [keys, situation, intent] of CASES) {
  test(`${keys} when ${situation} means ${intent ?? "nothing"}`, () => {
    const stroke = {
      key: keys.replace(/.*\+/, ""),
      shiftKey: keys.includes("Shift"),
      ctrlKey: keys.includes("Ctrl"),
      metaKey: keys.includes("Meta"),
    };
    const found = intentOf(stroke, {
      hasText: situation.includes("text"),
      busy: situation.includes("busy"),
      pausing: situation.includes("pausing"),
    });
    assert.equal(found, intent);
  });
}
