"""Z Engine's own requests. Each is a command for a chat, or a question for the engine."""

from collections.abc import Awaitable, Callable
from typing import Any

from zengine_lsp.engine.api import fork
from zengine_lsp.engine.chat.actor import ChatActor
from zengine_lsp.engine.commands.autocomplete import complete_message
from zengine_lsp.engine.rewind.review import review_of
from zengine_lsp.engine.rewind.review_decisions import decide, send_comments
from zengine_lsp.engine.views import pickers
from zengine_lsp.engine.views.context import context_view
from zengine_lsp.protocol import methods, queries
from zengine_lsp.protocol.base import Value
from zengine_lsp.protocol.commands import ChatParams, Command
from zengine_lsp.protocol.review import ChangeReview, ReviewParams
from zengine_lsp.server.session import Session


class Requests:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._engine = session.engine

    def register(self) -> None:
        engine = self._engine
        handlers: dict[methods.Method, Callable[[Any], Awaitable[Value | None]]] = {
            **dict.fromkeys(methods.COMMANDS, self._command),
            methods.OPEN: self._open,
            methods.FORK: self._fork,
            methods.CLOSE: lambda params: engine.close(params.chat_id),
            methods.DELETE: lambda params: engine.delete(params.chat_id),
            methods.LIST: self._list,
            methods.EXPORT: lambda params: engine.export(params.chat_id),
            methods.COMPLETE: lambda params: complete_message(engine.host, params.text),
            methods.CHOICES: lambda params: pickers.choices(engine.chat(params.chat_id), params),
            methods.CONTEXT: self._context,
            methods.CARD_DIFF: lambda params: pickers.card_diff(
                engine.chat(params.chat_id), params
            ),
            methods.REVIEW: self._review,
            methods.DECIDE: lambda params: decide(engine.chat(params.chat_id), params),
            methods.COMMENT: lambda params: send_comments(engine.chat(params.chat_id), params),
            methods.INBOX: self._inbox,
            methods.SETUP: lambda _: pickers.setup(engine.host),
        }
        for method, handler in handlers.items():
            self._session.rpc.answer(method, handler)

    async def _command(self, command: Command) -> None:
        await self._engine.chat(command.chat_id).handle(command)

    async def _open(self, params: queries.OpenChat) -> queries.OpenedChat:
        self._session.wants_events = True
        return self._opened(await self._engine.open(params.chat_id))

    async def _fork(self, params: queries.ForkChat) -> queries.OpenedChat:
        return self._opened(await fork(self._engine, params.chat_id, params.turn_id))

    async def _review(self, params: ReviewParams) -> ChangeReview:
        return await review_of(self._engine.chat(params.chat_id).desk, params.turn_id)

    def _opened(self, chat: ChatActor) -> queries.OpenedChat:
        self._session.outbox.seal(chat.id)
        return queries.OpenedChat(chat_id=chat.id, snapshot=chat.desk.recorder.snapshot())

    async def _list(self, params: queries.ListChats) -> queries.ChatList:
        return queries.ChatList(chats=tuple(await self._engine.summaries(params.query or "")))

    async def _context(self, params: ChatParams) -> queries.View:
        return context_view(self._engine.chat(params.chat_id).desk)

    async def _inbox(self, _params: queries.Empty) -> queries.Inbox:
        return pickers.inbox(self._engine)
