/** The top line: the pet and the chat's title, or the way back from another page. */

import { IconButton } from "./controls/buttons";
import { Icon } from "./controls/Icon";
import { focusComposer } from "./focus";
import { act } from "./host";
import { chatId, page, status, surroundings } from "./state";

const TITLES = { chats: "Chats", inbox: "Inbox", context: "Context" };

export function showChat(): void {
  page.value = "chat";
  focusComposer();
}

const send = (text: string) => () => act("zengine/chat/submit", { chatId: chatId.value, text });

export function Header() {
  if (page.value !== "chat") {
    return (
      <header class="header" data-chat={chatId.value}>
        <IconButton icon="arrow-left" label="Back to the chat" onClick={showChat} />
        <h1>{TITLES[page.value]}</h1>
      </header>
    );
  }
  const { showPet, waitingElsewhere } = surroundings.value;
  const { pet, title, branch } = status.value ?? {};
  return (
    <header class="header" data-chat={chatId.value}>
      {showPet && pet && (
        <span class="pet" role="img" aria-label={`The pet is ${pet.mood}`} title={pet.mood}>
          {pet.face}
        </span>
      )}
      <h1 title={title}>{title}</h1>
      {branch && (
        <>
          <span role="img" aria-label={`In a worktree, on ${branch}`} title={`Worktree: ${branch}`}>
            <Icon name="git-branch" />
          </span>
          <IconButton icon="check" label="Apply to the checkout" onClick={send("/apply")} />
          <IconButton icon="discard" label="Discard the worktree" onClick={send("/discard")} />
        </>
      )}
      {waitingElsewhere > 0 && (
        <button class="count" title="Waiting in other chats" onClick={() => (page.value = "inbox")}>
          <Icon name="inbox" /> {waitingElsewhere}
        </button>
      )}
    </header>
  );
}
