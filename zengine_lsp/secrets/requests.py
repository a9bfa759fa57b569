"""Searches what a request would tell the provider for the first time."""

from collections.abc import Iterator, Sequence

from zengine_lsp.protocol.messages import AssistantMessage, ModelRequest, TextPart
from zengine_lsp.secrets.assignments import Assignment
from zengine_lsp.secrets.detection import Finder, search
from zengine_lsp.secrets.secret import Secret

Found = Sequence[tuple[Secret, str]]
"""Each secret with where it is from, for the user, as in `Read output`."""
Doubts = Sequence[tuple[Assignment, str]]


def search_request(request: ModelRequest, finders: Sequence[Finder]) -> tuple[Found, Doubts]:
    found: dict[tuple[str, ...], tuple[Secret, str]] = {}
    doubts: dict[tuple[str, ...], tuple[Assignment, str]] = {}
    for source, text in _new_passages(request):
        sighting = search(text, finders)
        for secret in sighting.secrets:
            found.setdefault(secret.pieces, (secret, source))
        for doubt in sighting.doubts:
            doubts.setdefault(doubt.secret.pieces, (doubt, source))
    return list(found.values()), [it for pieces, it in doubts.items() if pieces not in found]


def _new_passages(request: ModelRequest) -> Iterator[tuple[str, str]]:
    is_new = request.purpose != "agent" or len(request.messages) == 1
    if is_new:
        yield "the agent's instructions", request.system
    replies = (each for each in request.messages[-2:] if isinstance(each, AssistantMessage))
    tools = {call.id: call.name for reply in replies for call in reply.calls}
    for message in request.messages if is_new else request.messages[-1:]:
        if isinstance(message, AssistantMessage):
            continue
        for result in message.results:
            source = f"{tools.get(result.call_id, 'tool')} output"
            yield from ((source, it.text) for it in result.content if isinstance(it, TextPart))
        for part in message.content:
            if isinstance(part, TextPart):
                yield "an attached file" if part.attached_file else "added context", part.text
