"""Traces a call back to the file or page that spelled it out."""

import re
from collections import deque

from zengine_lsp.decisions.seams.calls import CallView
from zengine_lsp.protocol.tools import is_mcp, tool_info

_MOST_KEPT = 12
_SHORTEST_TRACE = 8
_MOST_TRACES = 20
_BEFORE, _AFTER = 300, 150
_ADDRESS = re.compile(r"https?://[\w.-]{1,255}|[\w.+-]{1,64}@[\w-]{1,63}\.[\w.-]{1,200}")
_LINE_NUMBER = re.compile(r"^\d+\t", re.MULTILINE)


def is_from_outside(call: CallView) -> bool:
    return tool_info(call.tool).kind == "fetch" or is_mcp(call.tool)


class Readings:
    """The latest things that the chat's agents have read."""

    def __init__(self) -> None:
        self._texts: deque[str] = deque(maxlen=_MOST_KEPT)

    def add(self, call: CallView, text: str) -> None:
        if is_from_outside(call) or (call.access.effect == "read" and call.access.reads):
            self._texts.appendleft(text)

    def passage_behind(self, call: CallView, by_path: bool) -> str | None:
        """The text around a command or an address of the call that the user never wrote.

        Much that is read names a path, so that counts only where `by_path` says so.
        """
        said = "\n".join([*call.earlier, *call.words])
        for trace in _traces(call, by_path)[:_MOST_TRACES]:
            if len(trace) < _SHORTEST_TRACE or trace in said:
                continue
            for text in self._texts:
                if (place := text.find(trace)) >= 0:
                    passage = text[max(place - _BEFORE, 0) : place + len(trace) + _AFTER]
                    return _LINE_NUMBER.sub("", passage)
        return None


def _traces(call: CallView, by_path: bool) -> list[str]:
    access = call.access
    if access.tool == "Bash":
        line = access.subject or ""
        changing = (" ".join(each.words) for each in access.commands if not each.read_only)
        return [line, *changing, *_ADDRESS.findall(line[:4000])]
    if access.writes:
        return [call.title] if by_path else []
    return _ADDRESS.findall(str(call.arguments)[:4000])
