/** Keeps a chat's snapshot current. The extension and the panel both fold events with this. */

import type { ChatEvent, Item, Snapshot } from "../generated/protocol";

export function applyEvent(snapshot: Snapshot, event: ChatEvent): Snapshot {
  if (event.seq <= snapshot.seq) {
    return snapshot;
  }
  const items = "item" in event ? withItem(snapshot.items, event.item) : snapshot.items;
  return { ...snapshot, items, ...changes(snapshot, event), seq: event.seq };
}

/** How many things in a chat cannot go on without the user. */
export function waitingCount(snapshot: Snapshot): number {
  const cards = snapshot.cards.filter((card) => card.waiting).length;
  return cards + (snapshot.status.phase === "paused" ? 1 : 0);
}

function changes(snapshot: Snapshot, event: ChatEvent): Partial<Snapshot> {
  switch (event.type) {
    case "textDelta":
    case "reasoningDelta":
    case "outputDelta":
      return { items: withText(snapshot.items, event.itemId, event.text) };
    case "itemRemoved":
      return { items: snapshot.items.filter((item) => item.id !== event.itemId) };
    case "planUpdated":
      return { steps: event.steps, planVersion: event.version };
    case "cardOpened":
      return { cards: [...snapshot.cards.filter(({ id }) => id !== event.card.id), event.card] };
    case "cardClosed":
      return { cards: snapshot.cards.filter(({ id }) => id !== event.cardId) };
    case "queueChanged":
      return { queue: event.queue };
    case "todosUpdated":
      return { todos: event.todos };
    case "statusChanged":
      return { status: event.status };
    default:
      return {};
  }
}

function withItem(items: readonly Item[], item: Item): Item[] {
  const index = items.findLastIndex(({ id }) => id === item.id);
  return index < 0 ? [...items, item] : items.with(index, item);
}

function withText(items: Item[], itemId: string, text: string): Item[] {
  const index = items.findLastIndex(({ id }) => id === itemId);
  const item = items[index];
  return item && "text" in item ? items.with(index, { ...item, text: item.text + text }) : items;
}
