/** Sends the panel the chat that it shows: a snapshot, and then its events in batches. */

import * as vscode from "vscode";

import type { ChatEvent } from "../generated/protocol";
import type { Chats } from "./chats";
import type { Panel } from "./panel";

/** However fast a model streams, the panel gets a message, and draws, at most this often. */
const BATCH_MS = 40;

export function feedChat(chats: Chats, panel: Panel): vscode.Disposable {
  const unsent: ChatEvent[] = [];

  function sendSnapshot(): void {
    unsent.length = 0;
    if (chats.current) {
      panel.post({ type: "chat", json: JSON.stringify(chats.current) });
    }
  }

  function sendEvents(): void {
    panel.post({ type: "events", events: unsent.splice(0) });
  }

  return vscode.Disposable.from(
    panel.onLoad(sendSnapshot),
    chats.onSwitch(sendSnapshot),
    chats.onEvent((event) => {
      if (event.chatId === chats.current?.chatId && unsent.push(event) === 1) {
        setTimeout(sendEvents, BATCH_MS);
      }
      if (event.type === "cardOpened" || event.type === "cardClosed") {
        panel.post({ type: "cardsChanged" });
      }
    }),
  );
}
