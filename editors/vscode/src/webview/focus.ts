/** Moves the keyboard between the composer and the cards. */

import { type RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

const COMPOSER = ".composer textarea";

export function focusComposer(): void {
  // The composer may be on a page that is about to be drawn.
  setTimeout(() => document.querySelector<HTMLElement>(COMPOSER)?.focus());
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
