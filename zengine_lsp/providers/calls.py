"""Turns the calls that a stream spelt out into calls that are safe to store and to run."""

import json
import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from zengine_lsp.protocol.base import JsonObject
from zengine_lsp.protocol.messages import Message, ModelRequest, ToolCall
from zengine_lsp.providers.encoding import well_formed
from zengine_lsp.providers.port import Stop
from zengine_lsp.providers.portable import wire_name
from zengine_lsp.text.json_text import parse_json


@dataclass(frozen=True)
class RawCall:
    id: str
    name: str
    arguments: str

    def __post_init__(self) -> None:
        if not all(isinstance(part, str) for part in (self.id, self.name, self.arguments)):
            raise TypeError("a call's id or name is not text")


class CallIntake:
    """Remembers each chat's ids, because a compacted history no longer shows them all."""

    def __init__(self) -> None:
        self._ids_by_chat: dict[str, set[str]] = {}

    def accept(
        self, calls: Sequence[RawCall], stop: Stop, request: ModelRequest
    ) -> tuple[ToolCall, ...]:
        chat = request.cache_key
        taken = self._ids_by_chat.setdefault(chat, set()) if chat else set()
        taken.update(_ids_not_among(taken, request.messages))
        names = {wire_name(tool.name): tool.name for tool in request.tools}
        accepted = []
        for call in calls:
            call_id = well_formed(call.id)
            if not call_id or call_id in taken:
                call_id = f"call_{secrets.token_hex(12)}"
            taken.add(call_id)
            text = well_formed(call.arguments).strip()
            # No arguments mean `{}`, unless the reply ended before they could begin.
            is_cut_short = stop == "cut" and call is calls[-1] and not text
            arguments = None if is_cut_short or stop == "refused" else _parse(text or "{}")
            accepted.append(
                ToolCall(
                    id=call_id,
                    name=names.get(call.name, well_formed(call.name)),
                    arguments=arguments or {},
                    unreadable_arguments=(text or "(nothing)") if arguments is None else None,
                )
            )
        return tuple(accepted)


def _ids_not_among(taken: set[str], messages: Sequence[Message]) -> list[str]:
    """A history grows at its end, so all before a known call is known too."""
    ids: list[str] = []
    for message in reversed(messages):
        if message.role == "assistant" and message.calls:
            if message.calls[0].id in taken:
                break
            ids += (call.id for call in message.calls)
    return ids


def _parse(text: str) -> JsonObject | None:
    try:
        arguments = parse_json(text)
        # Python reads NaN and lone surrogates, which could be neither stored nor sent back.
        json.dumps(arguments, ensure_ascii=False, allow_nan=False).encode()
    except ValueError:
        return None
    return arguments if isinstance(arguments, dict) else None
