/** Applies what the extension announces to the panel's state. */

import { batch } from "@preact/signals";

import type { ChatEvent, OpenedChat } from "../generated/protocol";
import { applyEvent } from "../shared/snapshot";
import { compose, followChat } from "./composer/draft";
import { catchKeyboard, focusComposer } from "./focus";
import { type Announcement, failure } from "./host";
import {
  cardChanges,
  changeList,
  chat,
  jobChanges,
  openPicker,
  page,
  pauseRequested,
  surroundings,
  unsentComments,
  wantedSection,
} from "./state";
import { restore } from "./unsent";

export function receive(message: Announcement): void {
  switch (message.type) {
    case "events":
      applyEvents(message.events);
      break;
    case "chat":
      batch(() => {
        chat.value = JSON.parse(message.json) as OpenedChat;
        followChat();
        jobChanges.value += 1;
        pauseRequested.value = false;
        failure.value = undefined;
      });
      catchKeyboard();
      break;
    case "surroundings":
      surroundings.value = message.surroundings;
      break;
    case "cardsChanged":
      cardChanges.value += 1;
      break;
    case "jobsChanged":
      jobChanges.value += 1;
      break;
    case "unsent":
      restore(message.entries);
      break;
    case "forget":
      restore(Object.fromEntries(message.keys.map((key) => [key, undefined])));
      break;
    case "changes":
      changeList.value = message.list;
      unsentComments.value = message.comments;
      break;
    case "page":
      wantedSection.value = message.section;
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

function applyEvents(events: readonly ChatEvent[]): void {
  batch(() => {
    if (chat.value) {
      chat.value = { ...chat.value, snapshot: events.reduce(applyEvent, chat.value.snapshot) };
      followChat();
    }
    if (events.some(({ type }) => type === "planResumed" || type === "turnFinished")) {
      pauseRequested.value = false;
    }
  });
}
