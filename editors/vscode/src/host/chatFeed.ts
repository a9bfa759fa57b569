/** Sends the panel the chat that it shows: a snapshot, and then its events in batches. */

import * as vscode from "vscode";

import type { ChatEvent } from "../generated/protocol";
import type { Chats } from "./chats";
import type { Panel } from "./panel";

/** However fast a model streams, the panel gets a message, and draws, at most this often. */
const BATCH_MS = 40;
/** The end of a long chat is sent first, so that it is drawn while the rest is on its way. */
const FIRST_ITEMS = 400;
const REST_DELAY_MS = 250;

export function feedChat(chats: Chats, panel: Panel): vscode.Disposable {
  const unsent: ChatEvent[] = [];
  let sendingRest: NodeJS.Timeout | undefined;

  function sendSnapshot(mostItems = Infinity): void {
    clearTimeout(sendingRest);
    unsent.length = 0;
    const { chatId, snapshot } = chats.current ?? {};
    if (!snapshot) {
      return;
    }
    const items = snapshot.items.slice(-mostItems);
    panel.post({
      type: "chat",
      json: JSON.stringify({ chatId, snapshot: { ...snapshot, items } }),
    });
    if (items.length < snapshot.items.length) {
      sendingRest = setTimeout(sendSnapshot, REST_DELAY_MS);
    }
  }

  function sendEvents(): void {
    panel.post({ type: "events", events: unsent.splice(0) });
  }

  return vscode.Disposable.from(
    panel.onLoad(() => sendSnapshot(FIRST_ITEMS)),
    chats.onSwitch(() => sendSnapshot(FIRST_ITEMS)),
    chats.onDelete(() => panel.post({ type: "jobsChanged" })),
    chats.onEvent((event) => {
      if (event.chatId === chats.current?.chatId && unsent.push(event) === 1) {
        setTimeout(sendEvents, BATCH_MS);
      }
      if (event.type === "cardOpened" || event.type === "cardClosed") {
        panel.post({ type: "cardsChanged" });
      } else if (event.type === "jobsOutdated") {
        panel.post({ type: "jobsChanged" });
      }
    }),
  );
}
