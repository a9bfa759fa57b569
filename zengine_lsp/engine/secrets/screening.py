"""Withholds secrets from every request that leaves.

The history keeps the values, and each request gets placeholders on its way out. Of an agent's
request only the last message is new to the provider, so only that is searched.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path

import anyio
from anyio import to_thread
from msgspec import Struct, field

from zengine_lsp.decisions.dispatcher import Dispatcher
from zengine_lsp.decisions.seams.request import BEFORE_REQUEST, Outgoing
from zengine_lsp.engine.record.cards import PendingCards
from zengine_lsp.engine.record.recorder import Recorder
from zengine_lsp.engine.secrets.card import SEND, described, secrets_card
from zengine_lsp.engine.secrets.ledger import SecretLedger, typed_by_user
from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.messages import AssistantMessage, Message, ModelRequest
from zengine_lsp.providers.port import Connection, Listener, Reply
from zengine_lsp.secrets.detection import search
from zengine_lsp.secrets.known import KnownSecrets
from zengine_lsp.secrets.redactor import Redactor, texts_of
from zengine_lsp.secrets.requests import Found, search_request
from zengine_lsp.secrets.secret import Secret
from zengine_lsp.store.records import ReasoningDropped


class Sender(Struct, frozen=True):
    """The agent or subagent whose requests are screened."""

    recorder: Recorder
    cards: PendingCards
    is_steered: Callable[[], bool] = lambda: False
    """Whether a message of the user's waits for this agent."""


class SteeredError(Exception):
    """The request was not sent: a message took the place of its card, and belongs in it."""


class Screening:
    """One for a chat and all of its subagents."""

    def __init__(self, recorder: Recorder, known: KnownSecrets, advisers: Dispatcher) -> None:
        self._recorder = recorder
        self._advisers = advisers
        self.known = known
        self.ledger = SecretLedger(lambda: recorder.state.screened, recorder.record)
        self._asking = anyio.Lock()
        self._awaited: frozenset[str] = frozenset()
        """The values on the open card."""

    def around(self, connection: Connection, sender: Sender) -> Connection:
        return _ScreenedConnection(connection, self, sender)

    def conceal(self, text: str) -> str:
        """For a short text that leaves with nobody asked, even if screening is switched off."""
        self.ledger.learn_at_once(text)
        found = search(text, (self.known.find, self.ledger.finder())).secrets
        return self.ledger.redactor.including(found).redact(text)

    async def prepare_for(self, access: Access, is_in_workspace: Callable[[Path], bool]) -> None:
        """A search beyond the workspace can print secrets that no file in it holds."""
        searched = (use.real for use in access.reads if use.recursive or access.tool == "Grep")
        if not all(map(is_in_workspace, searched)):
            from zengine_lsp.engine.secrets.searches import searched_config_files

            found = await to_thread.run_sync(
                searched_config_files, access, is_in_workspace, abandon_on_cancel=True
            )
            self.known.watch(found)

    async def holds_secret(self, path: Path, text: str) -> bool:
        """Whether sending a file could lead to a card, or to a placeholder."""
        self.known.watch([path])
        await self.known.refresh()
        await self.ledger.learn([text])
        sighting = await to_thread.run_sync(search, text, (self.known.find, self.ledger.finder()))
        return bool(sighting.secrets or sighting.doubts)

    async def settle(self, request: ModelRequest, sender: Sender) -> None:
        """See that the ledger has a word on every likely secret in a request."""
        ledger, is_side = self.ledger, request.purpose != "agent"
        # Going through a long transcript takes time, and most requests hold no secret.
        typed = cache(partial(typed_by_user, self._recorder.state))
        withheld = ledger.redactor.kinds.items()
        ledger.enter("allowed", (Secret(kind, (it,)) for it, kind in withheld if it in typed()))
        is_on = self._recorder.live.settings.screens_secrets
        if not (is_on or ledger.withholds or self._advisers.is_watched(BEFORE_REQUEST)):
            return
        await self.known.refresh()
        finders = (ledger.finder(), self.known.find)
        found, doubts = await to_thread.run_sync(
            search_request, request, finders, abandon_on_cancel=True
        )
        if not (found or doubts):
            return
        # A side request must not take from the agent's view what it wrote itself.
        history = sender.recorder.state.history.messages() if is_side else ()
        replies = (each for each in history if isinstance(each, AssistantMessage))
        theirs = [typed(), *(text for reply in replies for text in texts_of(reply))]

        def is_open(secret: Secret) -> bool:
            # While a card is open its values are withheld, but the answer is worth waiting for.
            return any(
                (piece in self._awaited or not ledger.is_settled(piece))
                and not any(piece in text for text in theirs)
                for piece in secret.pieces
            )

        ledger.inherit(secret for secret, _ in found if is_open(secret))
        view = Outgoing(
            tuple(each for each in found if is_open(each[0])),
            tuple(each for each in doubts if is_open(each[0].secret)),
        )
        advised = await self._advisers.consult(BEFORE_REQUEST, lambda: view)
        found = [*view.found, *(it for each in advised for it in each.advice.added)]
        if is_on:
            # On record first, so that no answer, a cancel and a crash all leave them withheld.
            ledger.enter("unasked", (secret for secret, _ in self._unsettled(found)))
            if not is_side and (action := await self._ask(found, sender)):
                for each in advised:
                    self._advisers.click(each.source, action)

    async def _ask(self, found: Found, sender: Sender) -> str | None:
        """Returns the action that the user chose on the card, if there was one."""
        async with self._asking:
            if not (found := self._unsettled(found)):
                return None
            secrets = [secret for secret, _ in found]
            self.ledger.enter("withheld", secrets)
            withheld = f"Secret screening: withheld {described(found)}"
            if self._recorder.mode == "bypass":
                sender.recorder.notice(f"{withheld}, as Bypass mode never asks.", "warning")
                return None
            self._awaited = frozenset(piece for each in secrets for piece in each.pieces)
            try:
                answer = await sender.cards.ask(secrets_card(found), is_moot=sender.is_steered)
            finally:
                self._awaited = frozenset()
            if answer is None and sender.is_steered():
                sender.recorder.notice(f"{withheld}, as you sent a message instead of answering.")
                raise SteeredError
            if answer is None:
                sender.recorder.notice(f"{withheld}, as nobody was there to ask.", "warning")
                return None
            if answer.action == SEND:
                self.ledger.enter("allowed", secrets)
            return answer.action

    def _unsettled(self, found: Found) -> Found:
        return [each for each in found if not all(map(self.ledger.is_settled, each[0].pieces))]


class _ScreenedConnection(Struct):
    inner: Connection
    screening: Screening
    sender: Sender
    _sent: Redactor | None = None
    _redacted: dict[int, tuple[Message, Message]] = field(default_factory=dict)
    """What `_sent` made of each message, by its `id`. Holding the message keeps that id its own."""

    @property
    def model(self) -> str:
        return self.inner.model

    @property
    def description(self) -> str:
        return self.inner.description

    def context_window(self, model: str) -> int | None:
        return self.inner.context_window(model)

    def takes_optional_effort(self, model: str) -> bool:
        return self.inner.takes_optional_effort(model)

    async def models(self) -> tuple[str, ...]:
        return await self.inner.models()

    async def aclose(self) -> None:
        await self.inner.aclose()

    async def complete(self, model: str, request: ModelRequest, listener: Listener) -> Reply:
        ledger, messages = self.screening.ledger, request.messages
        await ledger.learn(_texts_in(request))
        before = self._sent or ledger.redactor
        await self.screening.settle(request, self.sender)
        redactor = ledger.redactor
        if request.purpose == "agent" and await _rewrites(before, redactor, messages[:-1]):
            # Reasoning is signed together with all before it, so it is void from here on.
            self.sender.recorder.record(ReasoningDropped())
            messages = tuple(map(_without_native, messages))
        done = self._redacted if redactor is self._sent else {}
        if redactor.kinds:
            done = await to_thread.run_sync(
                _redact_new, redactor, messages, done, abandon_on_cancel=True
            )
            messages = tuple(done[id(message)][1] for message in messages)
        if request.purpose == "agent":
            self._sent, self._redacted = redactor, done
        if messages is not request.messages:
            system = redactor.redact(request.system)
            request = request.model_copy(update={"system": system, "messages": messages})
        return await self.inner.complete(model, request, listener)


def _texts_in(request: ModelRequest) -> Iterator[str]:
    yield request.system
    for message in request.messages:
        yield from texts_of(message)


def _redact_new(
    redactor: Redactor, messages: Sequence[Message], done: dict[int, tuple[Message, Message]]
) -> dict[int, tuple[Message, Message]]:
    return {id(it): done.get(id(it)) or (it, redactor.redact_message(it)) for it in messages}


async def _rewrites(before: Redactor, now: Redactor, sent: Sequence[Message]) -> bool:
    """Whether messages that were sent already will read differently this time."""
    if before is now or not (changed := before.kinds.keys() ^ now.kinds.keys()):
        return False
    difference = Redactor(dict.fromkeys(changed, ""))
    return await to_thread.run_sync(lambda: any(map(difference.touches, sent)))


def _without_native(message: Message) -> Message:
    is_reply = isinstance(message, AssistantMessage)
    return message.model_copy(update={"native": None}) if is_reply else message
