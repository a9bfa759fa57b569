/** A run of tool calls. It is open while the agent is at it, and folds when the turn moves on. */

import { useState } from "preact/hooks";

import type { Item } from "../../generated/protocol";
import { Twisty } from "../controls/Twisty";
import { ItemView } from "./ItemView";
import { describeCalls } from "./rows";

const FEWEST_FOLDED = 2;

export function WorkView({ items, live }: { items: readonly Item[]; live: boolean }) {
  const [chosen, setChosen] = useState<boolean | undefined>(undefined);
  const calls = items.filter((item) => item.kind === "tool");
  const grouped = calls.length >= FEWEST_FOLDED;
  const open = !grouped || (chosen ?? (live || calls.some(({ status }) => status === "running")));
  const refused = calls.filter(({ status }) => status === "denied").length;
  const failed = calls.filter(({ status }) => status === "error").length;
  return (
    <div class={grouped ? "work grouped" : "work"}>
      {grouped && (
        <Twisty open={open} onToggle={setChosen}>
          <span>{calls.length} tool calls</span>
          <span class="excerpt">
            {describeCalls(calls.map(({ label, tool }) => label ?? tool))}
          </span>
          {failed > 0 && <span class="tone-error">{failed} failed</span>}
          {refused > 0 && <span class="tone-warning">{refused} refused</span>}
        </Twisty>
      )}
      {open && (
        // What the user has opened in here must not fold away under them.
        <div class="calls" onClick={() => setChosen(true)}>
          {items.map((item) => (
            <ItemView key={item.id} item={item} />
          ))}
        </div>
      )}
    </div>
  );
}
