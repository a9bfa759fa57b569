/** Gathers a transcript's items into rows: a run of tool calls, or of chips, is one row. */

import type { Item } from "../../generated/protocol";

export interface Row {
  readonly kind: "work" | "chips" | "single";
  readonly items: readonly [Item, ...Item[]];
}

/** Reasoning between calls joins them, or a model that always thinks would never get a group. */
export function toRows(items: readonly Item[]): Row[] {
  const rows: { kind: Row["kind"]; items: [Item, ...Item[]] }[] = [];
  for (const item of items) {
    const kind = rowKind(item);
    const last = rows.at(-1);
    if (kind !== "single" && last?.kind === kind) {
      last.items.push(item);
    } else {
      rows.push({ kind, items: [item] });
    }
  }
  return rows;
}

/** Such as `Read ×3, Grep`. */
export function describeCalls(tools: readonly string[]): string {
  const counts = new Map<string, number>();
  for (const tool of tools) {
    counts.set(tool, (counts.get(tool) ?? 0) + 1);
  }
  return [...counts].map(([tool, count]) => (count > 1 ? `${tool} ×${count}` : tool)).join(", ");
}

function rowKind(item: Item): Row["kind"] {
  if (item.kind === "tool" || item.kind === "reasoning") {
    return "work";
  }
  return item.kind === "chip" ? "chips" : "single";
}
