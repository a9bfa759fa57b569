"""Shows reviews and chats for the engine: in the panel, or in what stands in for it."""

from functools import partial

from zengine_lsp.engine.api import fork
from zengine_lsp.engine.chat.actor import ChatActor
from zengine_lsp.protocol import methods
from zengine_lsp.protocol.base import Value
from zengine_lsp.protocol.commands import ChatParams
from zengine_lsp.protocol.editor import Compose
from zengine_lsp.protocol.queries import Empty
from zengine_lsp.protocol.review import ReviewParams
from zengine_lsp.server.plain.client import PlainClient
from zengine_lsp.server.session import Session

_ANSWER_SECONDS = 30


class LspFront:
    def __init__(self, session: Session, plain: PlainClient) -> None:
        self._session = session
        self._plain = plain

    def show_review(self, chat_id: str, turn_id: str | None) -> None:
        review = ReviewParams(chat_id=chat_id, turn_id=turn_id)
        if self._plain.is_in_use:
            self._plain.reviews.show(review)
        else:
            self._ask(methods.SHOW_REVIEW, review)

    def offer_text(self, text: str) -> None:
        if not self._plain.is_in_use:
            self._ask(methods.COMPOSE, Compose(text=text, send=False))

    async def show_fork(self, chat_id: str, turn_id: str | None, cut_id: str | None) -> None:
        self._show_chat(await fork(self._session.engine, chat_id, turn_id, cut_id))

    async def show_new_chat(self) -> None:
        self._show_chat(await self._session.engine.open())

    def _show_chat(self, chat: ChatActor) -> None:
        if self._plain.is_in_use:
            self._plain.switch_to(chat)
        else:
            self._ask(methods.SHOW_CHAT, ChatParams(chat_id=chat.id))

    def _ask(self, method: methods.Method, params: Value) -> None:
        """In the background: the client answers with requests of its own, which must not wait."""
        ask = partial(self._session.rpc.ask_for, method, params, Empty, _ANSWER_SECONDS)
        self._session.in_background(ask)
