"""The messages of a chat. Every call gets exactly one result, whatever was recorded."""

from collections.abc import Collection, Mapping
from itertools import pairwise, takewhile

from zengine_lsp.context.compaction import without_arguments
from zengine_lsp.context.exchanges import Aside, Exchange, ExchangeStart, closed_exchanges, narrowed
from zengine_lsp.context.pieces import Piece, pieces_of, without_pieces
from zengine_lsp.context.sizes import content_size, message_size
from zengine_lsp.protocol.copying import replace
from zengine_lsp.protocol.messages import (
    AssistantMessage,
    Content,
    Message,
    TextPart,
    ToolCall,
    ToolResult,
    UserMessage,
)

_LOST = (TextPart(text="This call has no result. It may or may not have run."),)
_GO_ON = TextPart(text="Go on.")


class History:
    """The `add` methods only append. The others rewrite, and so cost a prompt cache."""

    def __init__(self) -> None:
        self._closed: list[Message] = []
        self._closed_size = 0
        self._calls: tuple[ToolCall, ...] = ()
        self._results: dict[str, ToolResult] = {}
        self._content: list[Content] = []
        self._openings: dict[int, ExchangeStart] = {}
        """By the place of the message that each turn began in."""
        self._unanswered: ExchangeStart | None = None
        """The opening that the latest turn joined, as it was before."""
        self._turns = 0
        self._turns_at_summary: int | None = None
        self._aside: Aside | None = None
        self._hidden_size = 0
        self.cleared: set[str] = set()
        """The ids of the calls whose results are markers now."""
        self.is_rewritten = False
        """It has been since the latest reply, so the prompt cache is lost already."""

    def add_turn(self, turn_id: str, request: str) -> None:
        self._turns += 1
        place = len(self._closed)
        self._unanswered = self._openings.get(place)
        unanswered = self._unanswered or ExchangeStart("", 0, "")
        request = f"{unanswered.request}\n\n{request}".strip()
        self._openings[place] = ExchangeStart(turn_id, self._turns, request, unanswered.has_summary)

    def drop_turn(self, turn_id: str) -> None:
        """Forgets the latest turn, whose message was never sent and so must not be quoted later."""
        place = next((at for at, each in self._openings.items() if each.turn_id == turn_id), None)
        if place is None:
            return
        self._turns -= 1
        if self._unanswered is None:
            del self._openings[place]
        else:
            self._openings[place] = self._unanswered

    def add_content(self, content: tuple[Content, ...]) -> None:
        self._content += content

    def add_reply(self, message: AssistantMessage) -> None:
        """An empty reply is left out, as the APIs reject one."""
        if not message.text.strip() and not message.calls:
            return
        self._closed_size = self.size + self._hidden_size + message_size(message)
        self._closed += (self._open_message(), message)
        self.is_rewritten = False
        self._calls, self._results, self._content = message.calls, {}, []

    def add_result(self, result: ToolResult) -> None:
        """Adds a call's result, unless the engine made the call and the model did not."""
        if any(call.id == result.call_id for call in self._calls):
            self._results.setdefault(result.call_id, result)

    def drop_reasoning(self) -> None:
        self._become([_without_native(message) for message in self._whole()])

    def clear_results(
        self, markers: Mapping[str, str], arguments: Mapping[str, Collection[str]]
    ) -> None:
        """Put a marker in place of the result of each of these calls, and drop these arguments."""
        messages: list[Message] = []
        has_changed = False
        for message in self._whole():
            if isinstance(message, AssistantMessage):
                reply = without_arguments(message, arguments)
                messages.append(_unbound(reply) if has_changed else reply)
                continue
            results = tuple(_marked(result, markers) for result in message.results)
            has_changed |= results != message.results
            messages.append(message.model_copy(update={"results": results}))
        self._become(messages)
        self.cleared.update(markers)

    def withdraw(self, digests: Collection[str]) -> None:
        """Put a marker in place of each of these pieces."""
        whole = self._whole()
        messages = [without_pieces(each, place, digests) for place, each in enumerate(whole)]
        changed = [place for place, each in enumerate(messages) if each is not whole[place]]
        if not changed:
            return
        for place in self._openings.keys() & changed:
            # The index of exchanges that are set aside quotes their requests.
            pieces = pieces_of(whole[place], place, {})
            if any(piece.origin == "words" and piece.digest in digests for piece in pieces):
                self._openings[place] = replace(self._openings[place], request="")
        self._become([_unbound(it) if at > changed[0] else it for at, it in enumerate(messages)])

    def summarise(self, opening: tuple[Content, ...], kept: int) -> None:
        """Put `opening` in place of all but the last `kept` messages.

        An even count starts at a reply, so no call leaves its result. A count of 1 keeps the last
        message without its results.
        """
        shown = list(narrowed(self._whole(), self._openings, self._aside))
        placed = shown[1:][-kept:] if kept >= 2 else []
        tail = [message for _, message in placed]
        self._openings = {0: ExchangeStart("", 0, "", has_summary=True)} | {
            new: self._openings[old]
            for new, (old, _) in enumerate(placed, 1)
            if old in self._openings
        }
        self._aside, self._turns_at_summary = None, self._turns
        loose = self._content if kept == 1 else []
        staying = [part for each in tail if isinstance(each, UserMessage) for part in each.content]
        new = (part for part in opening if part not in staying and part not in loose)
        self._become([UserMessage(content=(*new, *loose)), *map(_unbound, tail)])

    def set_aside(
        self, turn_ids: Collection[str], index: Content, lasting: Collection[str], in_order: bool
    ) -> None:
        """Show `index` in place of these exchanges, and bring back all others.

        Parts whose text is in `lasting` stay in view wherever they were told. The index follows
        the last of these exchanges if it is `in_order`, and else leads the latest turn.
        """
        before, whole = self.messages(), self._whole()
        hidden = frozenset(turn_ids)
        told = (
            part
            for exchange in closed_exchanges(whole, self._openings, hidden, ())
            for message in exchange.messages
            if exchange.is_aside and message.role == "user"
            for part in message.content
        )
        staying = dict.fromkeys(it for it in told if it.type == "text" and it.text in lasting)
        place = max(self._openings, default=0)
        for start, end in pairwise(self._openings) if in_order else ():
            place = end if self._openings[start].turn_id in hidden else place
        self._aside = Aside(hidden, place, (*staying, index)) if hidden else None
        pairs = zip(narrowed(whole, self._openings, self._aside), before, strict=False)
        unchanged = {place for (place, _), _ in takewhile(lambda it: it[0][1] == it[1], pairs)}
        self._become([it if at in unchanged else _unbound(it) for at, it in enumerate(whole)])

    def exchanges(self, left_out: Collection[str]) -> tuple[Exchange, ...]:
        """Returns all exchanges but the latest, set aside or not, without the given parts."""
        hidden = self._aside.turn_ids if self._aside else ()
        return tuple(closed_exchanges(self._whole(), self._openings, hidden, left_out))

    def pieces(self) -> list[Piece]:
        """Those that the model is sent."""
        whole = self._whole()
        calls = {call.id: call for it in whole if it.role == "assistant" for call in it.calls}
        shown = (place for place, _ in narrowed(whole, self._openings, self._aside))
        return [piece for place in shown for piece in pieces_of(whole[place], place, calls)]

    def turn_start(self, earlier: Collection[str]) -> int:
        """The place where the latest turn begins, or the run of `earlier` turns just before it."""
        *before, start = self._openings or (0,)
        while before and self._openings[before[-1]].turn_id in earlier:
            start = before.pop()
        return start

    @property
    def last_place(self) -> int:
        return len(self._closed)

    @property
    def replies_in_turn(self) -> int:
        """Since the latest turn began, or since a summary within it."""
        return (self.last_place - max(self._openings, default=0)) // 2

    @property
    def follows_summary(self) -> bool:
        """The latest turn is the first to begin since a summary."""
        return self._turns_at_summary == self._turns - 1

    @property
    def size(self) -> int:
        """The size in characters of the messages that the model is sent."""
        results = sum(content_size(result.content) for result in self._results.values())
        return self._closed_size + results + content_size(self._content) - self._hidden_size

    @property
    def unanswered(self) -> tuple[ToolCall, ...]:
        return tuple(call for call in self._calls if call.id not in self._results)

    def messages(self) -> tuple[Message, ...]:
        """Returns the messages that the model is sent, without those that were set aside."""
        if self._aside is None:
            return self._whole()
        return tuple(each for _, each in narrowed(self._whole(), self._openings, self._aside))

    def _whole(self) -> tuple[Message, ...]:
        return (*self._closed, self._open_message())

    def _open_message(self) -> UserMessage:
        results = tuple(
            self._results.get(call.id) or ToolResult(call_id=call.id, content=_LOST, is_error=True)
            for call in self._calls
        )
        # Nothing stands between two replies only where a record was damaged.
        content = self._content or ([] if results else [_GO_ON])
        return UserMessage(results=results, content=tuple(content))

    def _become(self, messages: list[Message]) -> None:
        *self._closed, last = messages
        assert isinstance(last, UserMessage)
        self.is_rewritten = True
        self._closed_size = sum(map(message_size, self._closed))
        self._results = {result.call_id: result for result in last.results}
        self._content = [part for part in last.content if part is not _GO_ON]
        self._calls = self._calls if last.results else ()
        shown = self.messages() if self._aside else ()
        whole = self._whole() if self._aside else ()
        self._hidden_size = sum(map(message_size, whole)) - sum(map(message_size, shown))


def _marked(result: ToolResult, markers: Mapping[str, str]) -> ToolResult:
    if result.call_id not in markers:
        return result
    return result.model_copy(update={"content": (TextPart(text=markers[result.call_id]),)})


def _without_native(message: Message) -> Message:
    is_reply = isinstance(message, AssistantMessage)
    return message.model_copy(update={"native": None}) if is_reply else message


def _unbound(message: Message) -> Message:
    """Claude's reasoning is signed together with all before it, and is void after a rewrite."""
    native = message.native if isinstance(message, AssistantMessage) else None
    is_bound = native is not None and (native.provider == "anthropic" or "claude" in native.model)
    return _without_native(message) if is_bound else message
