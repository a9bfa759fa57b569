"""Separates reasoning that a server left at the start of the text, inside `<think>` tags."""

from typing import Literal

from zengine_lsp.providers.encoding import well_formed
from zengine_lsp.providers.port import Progress, ReasoningChunk, TextChunk

_OPEN = "<think>"
_CLOSE = "</think>"


class ThinkTagSplitter:
    """Tags may be split across chunks. One that is not at the very start is ordinary text."""

    def __init__(self) -> None:
        self._state: Literal["start", "reasoning", "gap", "text"] = "start"
        self._held = ""
        self._text: list[str] = []

    @property
    def text(self) -> str:
        return "".join(self._text)

    def feed(self, chunk: str) -> list[Progress]:
        rest, self._held = self._held + chunk, ""
        progress: list[Progress] = []
        if self._state == "start":
            opening = rest.lstrip()
            if opening.startswith(_OPEN):
                self._state, rest = "reasoning", opening.removeprefix(_OPEN)
            elif _OPEN.startswith(opening):
                self._held = rest
                return []
            else:
                self._state = "text"
        if self._state == "reasoning":
            reasoning, closed, rest = rest.partition(_CLOSE)
            if closed:
                self._state = "gap"
            elif (start := reasoning.rfind("<")) >= 0 and _CLOSE.startswith(reasoning[start:]):
                reasoning, self._held = reasoning[:start], reasoning[start:]
            if reasoning:
                progress.append(ReasoningChunk(well_formed(reasoning)))
        if self._state == "gap" and (rest := rest.lstrip()):
            self._state = "text"
        return progress + self._as_text(rest)

    def flush(self) -> list[Progress]:
        held, self._held = self._held, ""
        if held and self._state == "reasoning":
            return [ReasoningChunk(held)]
        return self._as_text(held)

    def _as_text(self, text: str) -> list[Progress]:
        self._text.append(text)
        return [TextChunk(well_formed(text))] if text else []
