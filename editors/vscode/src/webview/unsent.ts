/** What the user has typed and not yet sent. It outlasts page changes, other chats and reloads. */

import { type Signal, signal } from "@preact/signals";

import { store } from "./host";

/** One signal for each, so that a keystroke redraws its own field only. */
const entries = new Map<string, Signal<unknown>>();

export interface Kept<Value> {
  value: Value;
}

/** Read it and write it as a signal. It is `empty` until it is written. */
export function kept<Value>(key: () => string, empty: Value): Kept<Value> {
  return {
    get value() {
      return (entry(key()).value as Value | undefined) ?? empty;
    },
    set value(value) {
      const isEmpty = value === empty || (Array.isArray(value) && value.length === 0);
      const stored = isEmpty ? undefined : value;
      if (entry(key()).peek() !== stored) {
        entry(key()).value = stored;
        store(key(), stored);
      }
    },
  };
}

/** Takes what the extension holds. */
export function restore(stored: Readonly<Record<string, unknown>>): void {
  for (const [key, value] of Object.entries(stored)) {
    entry(key).value = value;
  }
}

function entry(key: string): Signal<unknown> {
  const found = entries.get(key) ?? signal<unknown>(undefined);
  entries.set(key, found);
  return found;
}
