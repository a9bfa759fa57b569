"""The requests that a server is working on: how long each may take, and whom it may ask."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import Context, ContextVar

import anyio
import mcp_types as types

from zengine_lsp.extensions.mcp.asker import Asker

_MAY_STILL_RUN = (types.CONNECTION_CLOSED, types.INTERNAL_ERROR)
"""The SDK makes up these errors for a broken stream or a gateway's time-out."""

_current: ContextVar["RunningCall | None"] = ContextVar("running_call", default=None)


class UnknownChatError(Exception):
    """A server's question could be meant for more than one chat."""

    def __init__(self, askers: list[Asker]) -> None:
        super().__init__()
        self.askers = askers
        """One for each chat that is waiting for the server."""


class RunningCall:
    def __init__(self, asker: Asker, seconds: float, most_seconds: float) -> None:
        """It may be silent for `seconds`, and take `most_seconds` in all."""
        now = anyio.current_time()
        self.asker = asker
        self.scope = anyio.CancelScope(deadline=now + seconds)
        self.questions: set[anyio.CancelScope] = set()
        """Those that may be its own. One is withdrawn once all such calls have ended."""
        self.missed_a_question = False
        """One that may have been its own was not shown."""
        self._seconds = seconds
        self._latest = now + max(seconds, most_seconds)
        self._pauses = 0

    def note_progress(self) -> None:
        if not self._pauses:
            renewed = min(anyio.current_time() + self._seconds, self._latest)
            self.scope.deadline = max(self.scope.deadline, renewed)

    def allow(self, seconds: float) -> None:
        """Give it at least this much longer."""
        self.scope.deadline = max(self.scope.deadline, anyio.current_time() + seconds)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """The time that a person takes is not the server's."""
        began = anyio.current_time()
        self._pauses += 1
        self.scope.deadline = math.inf
        try:
            yield
        finally:
            self._pauses -= 1
            self._latest += anyio.current_time() - began
            if not self._pauses:
                self.scope.deadline = anyio.current_time() + self._seconds


class RunningCalls:
    """The calls of one connection.

    A server may work on at a call that was given up, for any length of time. So a call may be the
    one that asks until the server has answered it.
    """

    def __init__(self) -> None:
        self._calls: list[RunningCall] = []
        self._unanswered: dict[str, RunningCall] = {}
        """By the id of the request, in the order of sending."""
        self._may_have_asked: dict[str, list[RunningCall]] = {}
        """By the id of a question, as things stood when it arrived."""
        self._chats_that_missed_a_question: set[str] = set()

    @contextmanager
    def running(self, call: RunningCall) -> Iterator[None]:
        """Raises `TimeoutError` when its time is up."""
        token = _current.set(call)
        self._calls.append(call)
        try:
            with call.scope:
                yield
        finally:
            self._calls.remove(call)
            _current.reset(token)
            for question in call.questions.difference(*(it.questions for it in self._calls)):
                question.cancel()
        if call.scope.cancelled_caught:
            raise TimeoutError

    def note_sent(self, message: types.JSONRPCMessage) -> None:
        if isinstance(message, types.JSONRPCRequest) and (call := _current.get()):
            self._unanswered[str(message.id)] = call

    def note_received(self, message: types.JSONRPCMessage, reader: Context | None) -> None:
        """Over streamable HTTP, `reader` is the context of the call whose response carried it."""
        if isinstance(message, types.JSONRPCResponse) or (
            isinstance(message, types.JSONRPCError) and message.error.code not in _MAY_STILL_RUN
        ):
            self._unanswered.pop(str(message.id), None)
        elif isinstance(message, types.JSONRPCRequest) and message.method == "elicitation/create":
            carrier = reader.get(_current) if reader else None
            calls = [carrier] if carrier else list(self._unanswered.values())
            self._may_have_asked[str(message.id)] = calls

    def that_may_be_asking(self, question_id: types.RequestId) -> list[RunningCall]:
        """Those that still run, with the latest last. The protocol of 2025 does not say which asks.

        Raises `UnknownChatError` unless all that may be asking belong to one chat.
        """
        if call := _current.get():
            return [call]
        possible = self._may_have_asked.pop(str(question_id), [])
        running = [call for call in self._calls if call in possible]
        if len({call.asker.chat_id for call in possible}) > 1:
            askers = {call.asker.chat_id: call.asker for call in running}
            self._chats_that_missed_a_question.update(askers)
            for call in running:
                call.missed_a_question = True
            raise UnknownChatError(list(askers.values()))
        return running

    def needs_new_connection(self, chat_id: str) -> bool:
        """Whether that is the one way left to let this chat be asked. Ask while no call runs."""
        if chat_id not in self._chats_that_missed_a_question:
            return False
        if any(call.asker.chat_id != chat_id for call in self._unanswered.values()):
            return True
        self._chats_that_missed_a_question.remove(chat_id)
        return False
