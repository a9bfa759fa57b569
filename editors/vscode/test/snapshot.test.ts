import assert from "node:assert/strict";
import { test } from "node:test";

import type { ChatEvent, Item, Snapshot } from "../src/generated/protocol";
import { applyEvent } from "../src/shared/snapshot";

const answer: Item = { id: "a", kind: "assistant", text: "Hel", actions: [] };
const snapshot: Snapshot = {
  seq: 5,
  status: {
    title: "",
    phase: "working",
    mode: "default",
    modeLabel: "Ask",
    contextTokens: 0,
    readOnly: false,
    pet: { face: "", mood: "" },
  },
  items: [answer],
  cards: [],
  steps: [],
  planVersion: 0,
  todos: [],
  queue: [],
};

function event(seq: number, fields: object): ChatEvent {
  return { chatId: "chat", seq, ...fields } as ChatEvent;
}

test("a delta is appended to its item", () => {
  const after = applyEvent(snapshot, event(6, { type: "textDelta", itemId: "a", text: "lo" }));
  assert.deepEqual(after.items, [{ ...answer, text: "Hello" }]);
});

test("an event that the snapshot already holds is not applied twice", () => {
  const after = applyEvent(snapshot, event(5, { type: "textDelta", itemId: "a", text: "l" }));
  assert.deepEqual(after, snapshot);
});

test("an event of an unknown type adds its item, or replaces the one with its id", () => {
  const job = { id: "b", kind: "job", text: "running", actions: [] };
  const added = applyEvent(snapshot, event(6, { type: "jobStarted", item: job }));
  const ended = { ...job, text: "ended" };
  const replaced = applyEvent(added, event(7, { type: "jobEnded", item: ended }));
  assert.deepEqual(replaced.items, [answer, ended]);
});

test("an event of an unknown type with no item changes nothing", () => {
  assert.deepEqual(applyEvent(snapshot, event(6, { type: "newer" })), { ...snapshot, seq: 6 });
});

test("a withdrawn item leaves the transcript", () => {
  assert.deepEqual(applyEvent(snapshot, event(6, { type: "itemRemoved", itemId: "a" })).items, []);
});
