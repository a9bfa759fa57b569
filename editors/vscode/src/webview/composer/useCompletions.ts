/** The server's completions for the text before the cursor. */

import { useRef, useState } from "preact/hooks";

import type { Completion, Completions } from "../../generated/protocol";
import { rowAfterKey } from "../controls/Menu";
import { request } from "../host";
import { chatId } from "../state";
import { draft } from "./draft";

interface Offer extends Completions {
  /** The text up to the cursor that these complete. */
  readonly before: string;
}

export function useCompletions(field: () => HTMLTextAreaElement | null) {
  const [offer, setOffer] = useState<Offer | undefined>(undefined);
  const [active, setActive] = useState(0);
  const asked = useRef(0);
  const rows = offer?.completions ?? [];
  const beforeCursor = () => field()?.value.slice(0, field()?.selectionStart) ?? "";

  function close(): void {
    asked.current += 1;
    setOffer(undefined);
  }

  async function update(): Promise<void> {
    const before = beforeCursor();
    if (!before.startsWith("/") && !before.includes("@")) {
      close();
      return;
    }
    const ticket = ++asked.current;
    const params = { chatId: chatId.value, text: before };
    // Typing goes on without completions when the server is away.
    const found = await request("zengine/chat/complete", params).catch(() => undefined);
    if (ticket === asked.current) {
      setOffer(found && { ...found, before });
      setActive(0);
    }
  }

  function accept({ insert }: Completion): void {
    const element = field();
    if (element && offer) {
      // More may have been typed since the offer, and that is replaced too.
      const start = offer.before.length - offer.replace.length;
      element.setRangeText(insert, start, Math.max(element.selectionStart, start), "end");
      draft.value = element.value;
      close();
      void update();
    }
  }

  /** True when the list took the key. */
  function onKeyDown(event: KeyboardEvent): boolean {
    const row = rows[active];
    if (!row || !offer) {
      return false;
    }
    const moved = rowAfterKey(event.key, active, rows.length);
    const typed = beforeCursor().slice(offer.before.length - offer.replace.length);
    // Enter sends a word that is already whole, or one that the offer has not caught up with.
    const completes = typed === offer.replace && typed !== "" && row.insert.trim() !== typed;
    if (moved !== undefined) {
      setActive(moved);
    } else if (event.key === "Escape") {
      close();
    } else if (event.key === "Tab" || (event.key === "Enter" && (completes || active > 0))) {
      accept(row);
    } else {
      return false;
    }
    return true;
  }

  return { rows, active, update, close, accept, onKeyDown };
}
