"""Attaches the files that a request is about, which saves the agent a round of reading.

The index picks them, so no question is asked.
"""

from pathlib import Path

from zengine_lsp.decisions.feature import DecisionModel, Feature, Memory, at
from zengine_lsp.decisions.seams.turn_end import TURN_END, Mood, TurnEnd
from zengine_lsp.decisions.seams.turn_start import TURN_START, StartAdvice, TurnStart
from zengine_lsp.decisions.text import word_count

_FEWEST_WORDS = 4
_SHARE_OF_THE_WINDOW = 0.2


class Prefetch(Feature):
    def __init__(self, memory: Memory) -> None:
        super().__init__(memory)
        self._picked = 0

    @at(TURN_START)
    async def pick(self, view: TurnStart, oracle: DecisionModel) -> StartAdvice | None:
        self._picked = 0
        limits = oracle.settings.prefetch
        room = min(limits.max_tokens, int(view.gauge.window * _SHARE_OF_THE_WINDOW))
        is_terse = word_count(view.text) < _FEWEST_WORDS and not view.is_command
        if is_terse or not limits.max_files:
            return None
        wanted: list[Path] = []
        with oracle.in_time():
            wanted = await view.files.wanted(limits.guess)
        picks: list[Path] = []
        for path in wanted:
            size = await view.files.size_if_attached(path)
            if size is not None and view.gauge.tokens_in(size) <= room:
                picks.append(path)
                room -= view.gauge.tokens_in(size)
            if len(picks) == limits.max_files:
                break
        self._picked = len(picks)
        if not picks:
            return None
        names = ", ".join(path.name for path in picks)
        return StartAdvice(summary=f"attach {names}", attach=tuple(picks))

    @at(TURN_END)
    async def measure(self, view: TurnEnd, oracle: DecisionModel) -> Mood | None:
        """In Shadow, this is the baseline to compare On against."""
        if view.rounds_before_edit is not None:
            oracle.note(
                f"tool rounds before the first edit: {view.rounds_before_edit}, "
                f"files picked for prefetch: {self._picked}"
            )
        return None
