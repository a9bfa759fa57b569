import type { ComponentChildren } from "preact";

import { Icon } from "./Icon";

interface TwistyProps {
  open: boolean;
  onToggle: (open: boolean) => void;
  children: ComponentChildren;
}

/** The heading of something that folds. */
export function Twisty({ open, onToggle, children }: TwistyProps) {
  return (
    <button class="twisty" aria-expanded={open} onClick={() => onToggle(!open)}>
      <Icon name={open ? "chevron-down" : "chevron-right"} />
      {children}
    </button>
  );
}
