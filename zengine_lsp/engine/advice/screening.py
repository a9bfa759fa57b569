"""Withholds secrets from every request that leaves.

The history keeps the values, and each request gets placeholders on its way out. Only a request's
last message is new to the provider, so only that is searched.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import TYPE_CHECKING

import anyio
from anyio import to_thread

from zengine_lsp.context.veil import Secret, Veil, texts_of
from zengine_lsp.decisions.dispatcher import Advised
from zengine_lsp.decisions.seams.request import BEFORE_REQUEST, Outgoing, Passage, Suspicion
from zengine_lsp.engine.advice.fingerprints import digest_of
from zengine_lsp.engine.advice.secret_cards import SEND, Found, described, secrets_card
from zengine_lsp.engine.advice.secret_ledger import SecretLedger
from zengine_lsp.engine.state import ChatState
from zengine_lsp.protocol.messages import (
    AssistantMessage,
    Message,
    ModelRequest,
    TextPart,
    UserMessage,
)
from zengine_lsp.providers.port import Connection, Listener, Reply
from zengine_lsp.store.records import ReasoningDropped

if TYPE_CHECKING:
    from zengine_lsp.engine.desk import Desk


class Screening:
    """One for a chat and all of its subagents."""

    def __init__(self, desk: "Desk") -> None:
        self._desk = desk
        self.ledger = SecretLedger(desk.recorder)
        self._asking = anyio.Lock()
        self._awaited: frozenset[str] = frozenset()
        """The digests of the values on the open card."""

    def around(self, connection: Connection, asking: "Desk") -> Connection:
        return _Screened(connection, self, asking)

    def conceal(self, text: str) -> str:
        """For a short text that leaves with nobody asked, whatever the features' modes."""
        from zengine_lsp.decisions.credentials import search

        self.ledger.learn_at_once(text)
        found = {piece: each.kind for each in search(text).secrets for piece in each.pieces}
        withheld = self.ledger.veil.with_fragments_in(text)
        return Veil({**found, **withheld.kinds}).over_text(text)

    async def settle(self, request: ModelRequest, asking: "Desk") -> None:
        """See that the ledger has a word on every likely secret in a request."""
        ledger, advisers = self.ledger, self._desk.advisers
        if not (ledger.withholds or advisers.is_watched(BEFORE_REQUEST)):
            return
        # Going through a long transcript takes time, and most requests hold no secret.
        typed = cache(partial(_typed, self._desk.state))
        theirs = (Secret(kind, (it,)) for it, kind in ledger.veil.kinds.items() if it in typed())
        ledger.enter("allowed", theirs)
        # While a card is open its values are withheld, but the answer is worth waiting for.
        settled = ledger.digests("withheld", "allowed") - self._awaited
        # A side request must not take from the agent's view what it wrote itself.
        history = asking.state.history.messages() if request.purpose != "agent" else ()
        replies = (each for each in history if isinstance(each, AssistantMessage))
        known = [text for reply in replies for text in texts_of(reply)]

        def is_settled(secret: Secret) -> bool:
            return all(
                digest_of(piece) in settled or any(piece in text for text in (typed(), *known))
                for piece in secret.pieces
            )

        def view() -> Outgoing:
            return Outgoing(tuple(_passages(request.messages)), is_settled)

        for each in await advisers.consult(BEFORE_REQUEST, view):
            if request.purpose != "agent":
                unknown = self._open_among(each.advice.found)
                ledger.enter("unasked", (secret for secret, _ in unknown))
            else:
                await self._ask(each, asking)

    async def _ask(self, advised: Advised[Suspicion], asking: "Desk") -> None:
        ledger = self.ledger
        # On record first, so that no answer, a cancel and a crash all leave them withheld.
        ledger.enter("unasked", (secret for secret, _ in self._open_among(advised.advice.found)))
        async with self._asking:
            if not (found := self._open_among(advised.advice.found)):
                return
            secrets = [secret for secret, _ in found]
            if asking.mode == "bypass":
                ledger.enter("allowed", secrets)
                text = f"Secret screening: sent {described(found)}, as Bypass mode never asks."
                asking.recorder.notice(text, "warning")
                return
            ledger.enter("withheld", secrets)
            self._awaited = frozenset(digest_of(it) for each in secrets for it in each.pieces)
            try:
                answer = await asking.broker.ask(secrets_card(found))
            finally:
                self._awaited = frozenset()
            if answer is None:
                text = f"Secret screening: withheld {described(found)}, as nobody was there to ask."
                asking.recorder.notice(text, "warning")
                return
            self._desk.advisers.click(advised.source, answer.action)
            if answer.action == SEND:
                ledger.enter("allowed", secrets)

    def _open_among(self, found: Found) -> Found:
        settled = self.ledger.digests("withheld", "allowed")
        return [each for each in found if not settled.issuperset(map(digest_of, each[0].pieces))]


@dataclass
class _Screened:
    """A connection whose requests are screened."""

    inner: Connection
    screening: Screening
    asking: "Desk"
    _sent: Veil | None = None
    _veiled: dict[int, tuple[Message, Message]] = field(default_factory=dict)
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
        ledger, is_main = self.screening.ledger, request.purpose == "agent"
        await ledger.learn(text for message in request.messages for text in texts_of(message))
        before = self._sent or ledger.veil
        await self.screening.settle(request, self.asking)
        veil, messages = ledger.veil, request.messages
        if await _rewrites(before, veil, messages[:-1]):
            # Reasoning is signed together with all before it, so it is void from here on.
            self.asking.recorder.record(ReasoningDropped())
            messages = tuple(map(_without_native, messages))
        if veil.kinds and not is_main:
            # A side request is made of excerpts.
            veil = await to_thread.run_sync(veil.with_fragments_in, "".join(texts_of(messages[-1])))
        known = self._veiled if veil is self._sent else {}
        if veil.kinds:
            known = await to_thread.run_sync(_veiled, veil, messages, known, abandon_on_cancel=True)
            messages = tuple(known[id(message)][1] for message in messages)
        if is_main:
            self._sent, self._veiled = veil, known
        if messages is not request.messages:
            request = request.model_copy(update={"messages": messages})
        return await self.inner.complete(model, request, listener)


def _veiled(
    veil: Veil, messages: Sequence[Message], known: dict[int, tuple[Message, Message]]
) -> dict[int, tuple[Message, Message]]:
    return {id(each): known.get(id(each)) or (each, veil.over_message(each)) for each in messages}


async def _rewrites(before: Veil, now: Veil, sent: Sequence[Message]) -> bool:
    """Whether messages that were sent already will read differently this time."""
    if before is now or not (changed := before.kinds.keys() ^ now.kinds.keys()):
        return False
    difference = Veil(dict.fromkeys(changed, ""))
    return await to_thread.run_sync(lambda: any(map(difference.touches, sent)))


def _without_native(message: Message) -> Message:
    is_reply = isinstance(message, AssistantMessage)
    return message.model_copy(update={"native": None}) if is_reply else message


def _passages(messages: Sequence[Message]) -> Iterator[Passage]:
    last = messages[-1]
    assert isinstance(last, UserMessage)
    replies = (each for each in messages[-2:] if isinstance(each, AssistantMessage))
    tools = {call.id: call.name for reply in replies for call in reply.calls}
    for result in last.results:
        source = f"{tools.get(result.call_id, 'tool')} output"
        yield from (Passage(source, it.text) for it in result.content if isinstance(it, TextPart))
    for part in last.content:
        if isinstance(part, TextPart):
            is_file = part.attached_file is not None
            yield Passage("an attached file" if is_file else "added context", part.text)


def _typed(state: ChatState) -> str:
    """The user's messages, their answers to questions, and their notes on denials."""
    texts = []
    for item in state.items.values():
        if item.kind == "user" or (item.kind == "tool" and item.tool == "AskUserQuestion"):
            texts.append(item.text)
        elif item.kind == "tool" and item.status == "denied":
            texts.append(item.summary or "")
    return "\n".join(texts)
