/** The top line: the pet and the chat's title, or the way back from another page. */

import { IconButton } from "./controls/buttons";
import { Icon } from "./controls/Icon";
import { focusComposer } from "./focus";
import { chatId, page, status, surroundings } from "./state";

const TITLES = { chats: "Chats", inbox: "Inbox", context: "Context" };

export function showChat(): void {
  page.value = "chat";
  focusComposer();
}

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
  const { pet, title } = status.value ?? {};
  return (
    <header class="header" data-chat={chatId.value}>
      {showPet && pet && (
        <span class="pet" role="img" aria-label={`The pet is ${pet.mood}`} title={pet.mood}>
          {pet.face}
        </span>
      )}
      <h1 title={title}>{title}</h1>
      {waitingElsewhere > 0 && (
        <button class="count" title="Waiting in other chats" onClick={() => (page.value = "inbox")}>
          <Icon name="inbox" /> {waitingElsewhere}
        </button>
      )}
    </header>
  );
}
