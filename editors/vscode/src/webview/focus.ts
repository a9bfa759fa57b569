/** Moves the keyboard between the composer and the cards. */

import { type RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

const COMPOSER = ".composer textarea";

export function focusComposer(): void {
  // The composer may be on a page that is about to be drawn.
  setTimeout(() => document.querySelector<HTMLElement>(COMPOSER)?.focus());
}

/** If the page has the keyboard and none of its elements does, what is typed would be lost. */
export function catchKeyboard(): void {
  // By then a click has chosen its element, and a chat that has just come is drawn.
  setTimeout(() => {
    if (document.activeElement === document.body && !document.body.matches(":active")) {
      returnToComposer();
    }
  });
}

/** After an action. The user may have gone on to an editor meanwhile, and then stays there. */
export function returnToComposer(): void {
  if (document.hasFocus()) {
    document.querySelector<HTMLElement>(COMPOSER)?.focus();
  }
}

/** False when there is no card. */
export function focusCard(): boolean {
  const card = document.querySelector(".card.waiting") ?? document.querySelector(".card");
  const first = card?.querySelector<HTMLElement>(".question input, .actions button");
  first?.focus();
  return Boolean(first);
}

/** A ref whose element takes the keyboard when it appears. */
export function useAutoFocus<Element extends HTMLElement>(): RefObject<Element | null> {
  const ref = useRef<Element>(null);
  useLayoutEffect(() => ref.current?.focus(), []);
  return ref;
}
