import type { ComponentChildren } from "preact";

import { useAutoFocus } from "../focus";
import { showChat } from "../Header";

interface PageFrameProps {
  error: string | undefined;
  children: ComponentChildren;
}

/** A page other than the chat. Esc goes back. */
export function PageFrame({ error, children }: PageFrameProps) {
  const frame = useAutoFocus<HTMLElement>();
  return (
    <main
      ref={frame}
      class="page"
      tabIndex={-1}
      onKeyDown={({ key }) => key === "Escape" && showChat()}
    >
      {children}
      {error !== undefined && <p class="empty tone-error">{error}</p>}
    </main>
  );
}
