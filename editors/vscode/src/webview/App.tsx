/** The whole panel: a header, and under it the chat or one of the other pages. */

import { Banners, Failure } from "./Banners";
import { CardView } from "./cards/CardView";
import { ChangesBar } from "./changes/ChangesBar";
import { Composer } from "./composer/Composer";
import { Jobs } from "./composer/Jobs";
import { Queue } from "./composer/Queue";
import { Header } from "./Header";
import { ChatsPage } from "./pages/ChatsPage";
import { ContextPage } from "./pages/ContextPage";
import { InboxPage } from "./pages/InboxPage";
import { NoServer } from "./pages/NoServer";
import { PlanRail } from "./plan/PlanRail";
import { Todos } from "./plan/Todos";
import { cards, chatId, page, surroundings } from "./state";
import { Transcript } from "./transcript/Transcript";

const PAGES = { chat: ChatPage, chats: ChatsPage, inbox: InboxPage, context: ContextPage };

export function App() {
  if (!chatId.value) {
    return <NoServer server={surroundings.value.server} />;
  }
  const Page = PAGES[page.value];
  return (
    <>
      <Header />
      <Banners />
      <Jobs />
      <Page />
      {page.value !== "chat" && <Failure />}
    </>
  );
}

function ChatPage() {
  // Offers and the review stand back while the turn waits, to leave room for its card.
  const waiting = cards.value.filter((card) => card.waiting);
  const shown = waiting.length > 0 ? waiting : cards.value;
  return (
    <>
      <PlanRail key={`plan ${chatId.value}`} />
      <Todos />
      <Transcript key={chatId.value} />
      {shown.length > 0 && (
        <div class="cards" aria-live="polite">
          {shown.map((card, position) => (
            <CardView
              key={`${chatId.value}/${card.id}`}
              chatId={chatId.value}
              card={card}
              position={position}
            />
          ))}
        </div>
      )}
      {waiting.length === 0 && <ChangesBar />}
      <Failure />
      <Queue />
      <Composer />
    </>
  );
}
