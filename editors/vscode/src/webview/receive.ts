/** Applies what the extension announces to the panel's state. */

import { batch } from "@preact/signals";

import type { ChatEvent } from "../generated/protocol";
import { applyEvent } from "../shared/snapshot";
import { compose } from "./composer/draft";
import { focusComposer } from "./focus";
import { type Announcement, failure } from "./host";
import { cardChanges, chat, openPicker, page, pauseRequested, surroundings } from "./state";

/** However fast a model streams, the transcript is drawn at most this often. */
const DRAW_INTERVAL_MS = 30;

let undrawn: ChatEvent[] = [];

export function receive(message: Announcement): void {
  switch (message.type) {
    case "event":
      if (undrawn.push(message.event) === 1) {
        setTimeout(drawEvents, DRAW_INTERVAL_MS);
      }
      break;
    case "chat":
      undrawn = [];
      batch(() => {
        chat.value = message.chat;
        pauseRequested.value = false;
        failure.value = undefined;
      });
      break;
    case "surroundings":
      surroundings.value = message.surroundings;
      break;
    case "cardsChanged":
      cardChanges.value += 1;
      break;
    case "page":
      page.value = message.page;
      focusComposer();
      break;
    case "picker":
      page.value = "chat";
      openPicker.value = message.picker;
      break;
    case "compose":
      page.value = "chat";
      void compose(message.compose);
      focusComposer();
      break;
  }
}

function drawEvents(): void {
  const events = undrawn.splice(0);
  batch(() => {
    if (chat.value) {
      chat.value = { ...chat.value, snapshot: events.reduce(applyEvent, chat.value.snapshot) };
    }
    if (events.some(({ type }) => type === "planResumed" || type === "turnFinished")) {
      pauseRequested.value = false;
    }
  });
}
