"""Asks many questions without running into the deadline."""

import time
from collections.abc import Sequence

from zengine_lsp.decisions.answers import Answer
from zengine_lsp.decisions.feature import DecisionModel
from zengine_lsp.decisions.questions import DecisionQuestion, State

_BATCH = 4
_SHARE_OF_THE_DEADLINE = 0.8


class Pace:
    """Asks as many questions as fit before the deadline. Create it when a consultation begins."""

    def __init__(self, oracle: DecisionModel) -> None:
        settings = oracle.settings
        milliseconds = settings.llm_timeout_ms if settings.runtime == "llm" else settings.timeout_ms
        self._oracle = oracle
        self._end = time.monotonic() + _SHARE_OF_THE_DEADLINE * milliseconds / 1000
        self._batch_seconds: float | None = None

    async def ask(self, question: DecisionQuestion, states: Sequence[State]) -> list[Answer]:
        """Returns the answers for the first states, as many as there was time for."""
        answers: list[Answer] = []
        for start in range(0, len(states), _BATCH):
            began = time.monotonic()
            if self._batch_seconds is not None and began + self._batch_seconds > self._end:
                break
            answers += await self._oracle.ask_each(question, states[start : start + _BATCH])
            self._batch_seconds = time.monotonic() - began
        return answers
