"""One agent's calls in one turn, and the loops in them that need no model to see."""

from collections import deque
from dataclasses import dataclass, field

from zengine_lsp.decisions.features.loop_guard.steps import ObservedCall

_REPEATS = 3
_FARTHEST_REPEAT = 15
"""A call that comes back after more calls than this starts a new count."""
_CALLS_BETWEEN_QUESTIONS = 4
_STEPS_SHOWN = 8
_FAILURES_IN_A_RUN = 3


@dataclass
class _Seen:
    """The latest time that a call gave a certain result."""

    times: int
    place: int
    edits: int
    new_edits: int


@dataclass
class LoopWatch:
    words_heard: int
    reminders: int = 0
    unasked: str | None = None
    """What was found, once reminders have run out and until the user is asked."""
    _recent: deque[ObservedCall] = field(default_factory=lambda: deque(maxlen=_STEPS_SHOWN))
    _seen: dict[int, dict[int, _Seen]] = field(default_factory=dict)
    _calls: int = 0
    _edits: int = 0
    _new_edits: int = 0
    _next_question: int = 0

    def start_afresh(self, words_heard: int) -> None:
        """Forgets earlier repeats, since the user's new message may have asked for one."""
        self.words_heard, self.unasked = words_heard, None
        self._seen.clear()
        self._recent.clear()

    def add(self, step: ObservedCall) -> str | None:
        """Records a call, and describes the loop that it completes, if there is an obvious one."""
        self._calls += 1
        self._recent.append(step)
        self._edits += step.is_edit
        self._new_edits += step.is_edit and step.call not in self._seen
        results = self._seen.setdefault(step.call, {})
        last = results.get(step.result)
        if last is not None and self._starts_again(step, last):
            last = None
        if step.is_work and not step.has_failed:
            # Once a check has passed, an old failure of it is a new one.
            results.clear()
        times = last.times + 1 if last else 1
        results[step.result] = _Seen(times, self._calls, self._edits, self._new_edits)
        if step.has_failed and step.is_work and last and last.edits < self._edits:
            found = f"{step.name} failed in the same way again after an edit."
        elif times % _REPEATS == 0:
            found = f"{step.name} gave the same result {times} times."
        else:
            return None
        self._next_question = self._calls + _CALLS_BETWEEN_QUESTIONS
        return found

    def unclear_run(self) -> str | None:
        """The latest steps, if they are a run of failures that it is time to ask about."""
        failures = sum(step.has_failed for step in self._recent)
        is_run = self._recent[-1].has_failed and failures >= _FAILURES_IN_A_RUN
        if not is_run or self._calls < self._next_question:
            return None
        self._next_question = self._calls + _CALLS_BETWEEN_QUESTIONS
        return "\n".join(step.line for step in self._recent)

    def _starts_again(self, step: ObservedCall, last: _Seen) -> bool:
        """A check that still passes after a new edit has told the agent something new."""
        still_passes = step.is_work and not step.has_failed and last.new_edits < self._new_edits
        return still_passes or self._calls - last.place > _FARTHEST_REPEAT
