"""Z Engine's own requests. Each is a command for a chat, or a question for the engine."""

from collections.abc import Awaitable, Callable
from typing import Any

from zengine_lsp.engine import Chat
from zengine_lsp.protocol import methods, queries
from zengine_lsp.protocol.base import Value
from zengine_lsp.protocol.commands import ChatParams
from zengine_lsp.protocol.jobs import RunningJobs
from zengine_lsp.server.session import Session


class Requests:
    def __init__(self, session: Session) -> None:
        self._session = session

    def register(self) -> None:
        session = self._session

        def chat(params: ChatParams) -> Chat:
            return session.engine.chat(params.chat_id)

        handlers: dict[methods.Method, Callable[[Any], Awaitable[Value | None]]] = {
            **dict.fromkeys(methods.COMMANDS, lambda command: chat(command).send(command)),
            methods.OPEN: self._open,
            methods.FORK: self._fork,
            methods.CLOSE: lambda params: session.engine.close(params.chat_id),
            methods.LEAVE: self._leave,
            methods.DELETE: lambda params: session.engine.delete(params.chat_id),
            methods.LIST: self._list,
            methods.EXPORT: lambda params: session.engine.export(params.chat_id),
            methods.COMPLETE: lambda params: session.engine.complete_message(params.text),
            methods.CHOICES: lambda params: chat(params).choices(params),
            methods.CONTEXT: self._context,
            methods.CARD_DIFF: lambda params: chat(params).card_diff(params),
            methods.REVIEW: lambda params: chat(params).review(params.turn_id),
            methods.DECIDE: lambda params: chat(params).decide(params),
            methods.LIVE: lambda params: chat(params).live_file(params.uri),
            methods.COMMENT: lambda params: chat(params).send_comments(params),
            methods.INBOX: self._inbox,
            methods.JOBS: self._jobs,
            methods.SETUP: lambda _: session.engine.setup(),
        }
        for method, handler in handlers.items():
            self._session.rpc.answer(method, handler)

    async def _open(self, params: queries.OpenChat) -> queries.OpenedChat:
        self._session.wants_events = True
        return self._opened(await self._session.engine.open(params.chat_id, bool(params.worktree)))

    async def _fork(self, params: queries.ForkChat) -> queries.OpenedChat:
        return self._opened(await self._session.engine.fork(params.chat_id, params.turn_id))

    def _opened(self, chat: Chat) -> queries.OpenedChat:
        self._session.outbox.seal(chat.id)
        return queries.OpenedChat(chat_id=chat.id, snapshot=chat.snapshot())

    async def _leave(self, params: ChatParams) -> queries.LeftChat:
        return queries.LeftChat(is_closed=await self._session.engine.leave(params.chat_id))

    async def _list(self, params: queries.ListChats) -> queries.ChatList:
        return queries.ChatList(
            chats=tuple(await self._session.engine.summaries(params.query or ""))
        )

    async def _context(self, params: ChatParams) -> queries.View:
        return self._session.engine.chat(params.chat_id).context()

    async def _jobs(self, _params: queries.Empty) -> RunningJobs:
        return self._session.engine.jobs()

    async def _inbox(self, _params: queries.Empty) -> queries.Inbox:
        return self._session.engine.inbox()
