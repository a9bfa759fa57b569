import { useEffect, useState } from "preact/hooks";

import { FRESH_CARD_MS } from "../../shared/messages";

/** True for a moment after `subject` changes: a click or a key then was meant for another card. */
export function useFresh(subject: string): boolean {
  const [seen, setSeen] = useState<string | undefined>(undefined);
  useEffect(() => {
    const timer = setTimeout(() => setSeen(subject), FRESH_CARD_MS);
    return () => clearTimeout(timer);
  }, [subject]);
  return seen !== subject;
}
