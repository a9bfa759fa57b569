"""What to clear and what to summarise when a window fills up."""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence

from zengine_lsp.context.sizes import Gauge, content_size, message_size
from zengine_lsp.context.touches import PATH_ARGUMENTS
from zengine_lsp.protocol.messages import (
    AssistantMessage,
    Content,
    Message,
    TextPart,
    ToolCall,
    ToolResult,
    UserMessage,
)

CLEAR_ABOVE = 0.5
SUMMARISE_ABOVE = 0.92
KEPT_RESULTS = 8
SMALLEST_CLEARED = 1000

_SMALLEST_BATCH = 0.1
"""The share of the window that a clearing must free, to be worth the prompt cache that it costs."""
_KEPT_TAIL = 0.3
_ONE_BATCH = 0.2
_BRIEFINGS = 0.2
_SMALLEST_BRIEFING = 600
_MOST_KEPT_MESSAGES = 16
_SMALLEST_ALLOWANCE = 1200
_LONG_ARGUMENT = 120
_LONG_ARGUMENTS = 500


def results_to_clear(
    messages: Sequence[Message], cleared: Collection[str], gauge: Gauge
) -> list[ToolResult]:
    if gauge.share <= CLEAR_ABOVE:
        return []
    older = [result for result in older_results(messages) if result.call_id not in cleared]
    large = [result for result in older if content_size(result.content) >= SMALLEST_CLEARED]
    freed = sum(content_size(result.content) for result in large)
    return large if is_worth_clearing(freed, gauge) else []


def older_results(messages: Sequence[Message]) -> list[ToolResult]:
    """All but the most recent ones."""
    results = [result for each in messages if each.role == "user" for result in each.results]
    # The model has not seen the results of the last message yet, however many they are.
    unseen = len(messages[-1].results) if isinstance(messages[-1], UserMessage) else 0
    return results[: -max(KEPT_RESULTS, unseen)]


def long_arguments(call: ToolCall) -> tuple[str, ...]:
    """The names of those that are worth clearing, such as the text of a written file."""
    sizes = {name: len(str(it)) for name, it in call.arguments.items()}
    long = [name for name in sizes if sizes[name] >= _LONG_ARGUMENT and name not in PATH_ARGUMENTS]
    return tuple(long) if sum(sizes[name] for name in long) >= _LONG_ARGUMENTS else ()


def without_arguments(
    reply: AssistantMessage, names: Mapping[str, Collection[str]]
) -> AssistantMessage:
    """Leaves out these arguments, by call id.

    Nothing stands in for them, as a model that copied a placeholder would write it to a file.
    What the provider sent goes too, since it may repeat them or be signed with them.
    """
    if not any(names.get(call.id) for call in reply.calls):
        return reply

    def shortened(call: ToolCall) -> ToolCall:
        kept = {key: it for key, it in call.arguments.items() if key not in names.get(call.id, ())}
        return call.model_copy(update={"arguments": kept})

    return AssistantMessage(text=reply.text, calls=tuple(map(shortened, reply.calls)))


def without_calls(
    messages: Sequence[Message], arguments: Mapping[str, Collection[str]]
) -> Iterator[Message]:
    """What stays once these calls have lost their results and the given arguments."""
    for message in messages:
        if isinstance(message, AssistantMessage):
            yield without_arguments(message, arguments)
        else:
            results = tuple(it for it in message.results if it.call_id not in arguments)
            yield UserMessage(results=results, content=message.content)


def is_worth_clearing(characters: int, gauge: Gauge) -> bool:
    return characters >= gauge.characters(_SMALLEST_BATCH)


def fitted_briefings(briefings: Mapping[str, str], gauge: Gauge) -> dict[str, str]:
    """Shortens the briefings that would crowd the window.

    The smallest get their full size first.
    """
    room = gauge.characters(_BRIEFINGS)
    fitted = {}
    for place, key in enumerate(sorted(briefings, key=lambda key: len(briefings[key]))):
        share = max(room // (len(briefings) - place), _SMALLEST_BRIEFING)
        if len(briefings[key]) > share * 1.1:
            fitted[key] = middle_cut(briefings[key], share)
        room -= len(fitted.get(key, briefings[key]))
    return fitted


def messages_to_keep(messages: Sequence[Message], gauge: Gauge, overhead: int) -> int:
    """How many messages a summary leaves, as `History.summarise` counts them.

    `overhead` is the size of what stays in any case.
    """
    most = min(gauge.characters(_KEPT_TAIL * 1.5), gauge.characters(0.82) - overhead)
    budget = min(gauge.characters(_KEPT_TAIL), most // 2)
    last = messages[-1]
    assert isinstance(last, UserMessage)
    kept = 1 if content_size(last.content) <= most else 0
    # At least one reply is summarised, or there would be nothing to gain.
    for count in range(2, min(len(messages) - 2, _MOST_KEPT_MESSAGES + 1), 2):
        # The latest results are what the model is waiting for, so they get more room.
        if sum(map(message_size, messages[-count:])) > (most if count == 2 else budget):
            break
        kept = count
    return kept


def allowance(gauge: Gauge, results_to_come: int, batch: int) -> int:
    """The most characters for one result, so that a batch cannot overflow a small window."""
    room = gauge.characters(0.75 - (0 if gauge.is_assumed else gauge.share))
    room //= max(results_to_come, 1)
    return max(room, gauge.characters(_ONE_BATCH) // max(batch, 1), _SMALLEST_ALLOWANCE)


def middle_cut(text: str, limit: int, advice: str = "") -> str:
    if len(text) <= limit:
        return text
    head, tail = text[: limit * 2 // 3], text[len(text) - limit // 3 :]
    head, tail = head.rpartition("\n")[0] or head, tail.partition("\n")[2] or tail
    return f"{head}\n[{len(text) - len(head) - len(tail):,} characters left out.{advice}]\n{tail}"


def text_of(content: Sequence[Content]) -> str:
    return "\n".join(part.text if isinstance(part, TextPart) else "[an image]" for part in content)


def passages(messages: Sequence[Message]) -> Iterator[tuple[str, str]]:
    """A history as plain text: who speaks, and what they say."""
    for message in messages:
        if isinstance(message, AssistantMessage):
            if message.text.strip():
                yield "Agent", message.text
            for call in message.calls:
                yield "Call", f"{call.name} {json.dumps(call.arguments, ensure_ascii=False)}"
        else:
            yield from (("Result", text_of(result.content)) for result in message.results)
            for part in message.content:
                is_note = part.type == "text" and part.is_note
                yield "Engine" if is_note else "User", text_of([part])
