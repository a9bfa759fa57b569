/** The cards of all open chats. They can be answered from here. */

import { CardView } from "../cards/CardView";
import { cardChanges } from "../state";
import { useQuery } from "../useQuery";
import { openChat } from "./ChatsPage";
import { PageFrame } from "./PageFrame";

export function InboxPage() {
  const { result, error } = useQuery("zengine/inbox", {}, cardChanges.value);
  return (
    <PageFrame error={error}>
      {result?.entries.map(({ chatId, chatTitle, card }, position) => (
        <div key={`${chatId}/${card.id}`} class="inbox-entry">
          <button class="link" title="Open this chat" onClick={() => void openChat(chatId)}>
            {chatTitle}
          </button>
          <CardView chatId={chatId} card={card} position={position} />
        </div>
      ))}
      {result?.entries.length === 0 && <p class="empty">Nothing is waiting for you.</p>}
    </PageFrame>
  );
}
