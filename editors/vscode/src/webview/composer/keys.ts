/** What a key in the composer means. */

export type Intent = "submit" | "interrupt" | "pause" | "cancel" | "goToCard";

export interface Keystroke {
  readonly key: string;
  readonly shiftKey: boolean;
  readonly ctrlKey: boolean;
  readonly metaKey: boolean;
}

export interface Situation {
  readonly hasText: boolean;
  readonly busy: boolean;
  /** The turn is paused, or has been asked to pause. */
  readonly pausing: boolean;
}

export function intentOf(stroke: Keystroke, situation: Situation): Intent | undefined {
  const { hasText, busy, pausing } = situation;
  if (stroke.key === "Enter" && !stroke.shiftKey) {
    if (!hasText) {
      return "goToCard";
    }
    return busy && (stroke.ctrlKey || stroke.metaKey) ? "interrupt" : "submit";
  }
  if (stroke.key === "Escape" && busy) {
    if (hasText) {
      return "submit";
    }
    return pausing ? "cancel" : "pause";
  }
  return undefined;
}
