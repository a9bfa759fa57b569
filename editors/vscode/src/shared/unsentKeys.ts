/** Names what the user has typed and not yet sent. A key begins with what it belongs to. */

export function chatKey(chatId: string, name: string): string {
  return `${chatId}/${name}`;
}

export function cardKey(chatId: string, cardId: string, name: string): string {
  return chatKey(chatId, `card/${cardId}/${name}`);
}

/** For the plan of the chat's running turn. */
export function planKey(chatId: string, name: string): string {
  return chatKey(chatId, `plan/${name}`);
}
