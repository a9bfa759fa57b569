/** The chats of this workspace, to search, open, rename, export or delete. */

import { useState } from "preact/hooks";

import type { ChatSummary } from "../../generated/protocol";
import { IconButton } from "../controls/buttons";
import { Icon } from "../controls/Icon";
import { LineEditor } from "../controls/LineEditor";
import { useAutoFocus } from "../focus";
import { showChat } from "../Header";
import { act } from "../host";
import { cardChanges, chatId as currentId, phase } from "../state";
import { useQuery } from "../useQuery";
import { ago } from "./ago";
import { PageFrame } from "./PageFrame";

const ICONS = { idle: "comment", working: "loading", waiting: "bell-dot", paused: "debug-pause" };

export async function openChat(chatId: string): Promise<void> {
  if (await act("host/openChat", { chatId })) {
    showChat();
  }
}

export function ChatsPage() {
  const [query, setQuery] = useState("");
  const stale = `${cardChanges.value} ${phase.value}`;
  const { result, error, refresh } = useQuery("zengine/chat/list", query ? { query } : {}, stale);
  const search = useAutoFocus<HTMLInputElement>();
  const first = result?.chats[0];
  return (
    <PageFrame error={error}>
      <input
        ref={search}
        class="field"
        type="search"
        aria-label="Search chats"
        placeholder="Search titles and messages"
        value={query}
        onInput={({ currentTarget }) => setQuery(currentTarget.value)}
        onKeyDown={({ key }) => key === "Enter" && first && void openChat(first.chatId)}
      />
      <ul class="chat-list">
        {result?.chats.map((chat) => (
          <ChatRow key={chat.chatId} chat={chat} onChange={refresh} />
        ))}
      </ul>
      {result && !first && <p class="empty">{query ? "No chat matches." : "No chats yet."}</p>}
    </PageFrame>
  );
}

function ChatRow({ chat, onChange }: { chat: ChatSummary; onChange: () => void }) {
  const [renaming, setRenaming] = useState(false);
  const { chatId, title } = chat;
  return (
    <li class="chat-row" aria-label={title} aria-current={chatId === currentId.value}>
      <Icon name={ICONS[chat.phase]} label={chat.phase} />
      {renaming ? (
        <LineEditor
          label="Title"
          initial={title}
          onSave={(text) => act("zengine/chat/rename", { chatId, title: text }).finally(onChange)}
          onClose={() => setRenaming(false)}
        />
      ) : (
        <>
          <button class="chat-title grow" title={title} onClick={() => void openChat(chatId)}>
            <span class="excerpt">{title}</span>
            <span class="muted">{ago(Date.now() / 1000 - chat.updatedAt)}</span>
            {chat.detail && <span class="muted">{chat.detail}</span>}
          </button>
          <div class="row-buttons">
            <IconButton icon="edit" label="Rename" onClick={() => setRenaming(true)} />
            <IconButton
              icon="export"
              label="Export"
              onClick={() => act("host/exportChat", { chatId })}
            />
            <IconButton
              icon="trash"
              label="Delete"
              onClick={() => act("host/deleteChat", { chatId, title }).finally(onChange)}
            />
          </div>
        </>
      )}
    </li>
  );
}
