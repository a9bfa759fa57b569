"""Warns an agent that repeats itself, and asks the user if it goes on. It never ends a turn."""

import json
import re
from itertools import combinations
from typing import Literal

from msgspec import Struct, field

from zengine_lsp.decisions.failures import (
    FailedAttempt,
    ends_of,
    failure_of,
    gist_of,
    without_places,
    without_times,
)
from zengine_lsp.decisions.feature import DecisionModel, Feature, Memory, at
from zengine_lsp.decisions.seams.calls import (
    AFTER_CALL,
    TOOL_GATE,
    AfterCall,
    AtGate,
    CallView,
    Caution,
    Remark,
)
from zengine_lsp.protocol.tools import FILE_WRITING_TOOLS, tool_info
from zengine_lsp.text.regex import Regex

Remedy = Literal["retry", "environment", "code", "call", "wait", "move on"]

_LONGEST_TITLE = 50
_NOT_PART_OF_A_CALL = ("description", "timeout", "wait")
_PASSING = Regex(
    r"timed? ?out|temporar|try again|rate limit|too many requests|connection reset|ECONNRESET|"
    r"EAI_AGAIN|bad gateway|service unavailable|\b(?:HTTP|status|error):? (?:429|50[234])\b",
    re.IGNORECASE,
)
_ENVIRONMENT = Regex(
    r"command not found|: not found|is not recognized|no module named|cannot find module|"
    r"permission denied|EACCES|not permitted|read-only file system|no space left|not installed|"
    r"connection refused|ECONNREFUSED|could not (?:connect|resolve)|already in use|EADDRINUSE|"
    r"ERESOLVE|unauthorized|no matching distribution|is the docker daemon running",
    re.IGNORECASE,
)


class ObservedCall(Struct, frozen=True):
    name: str
    """The tool and the start of its title."""
    call: int
    result: int
    """Equal for results that differ only in times and addresses, or in a failure's line numbers."""
    is_edit: bool
    is_work: bool
    """A command or tool that does something, such as a check, as against looking."""
    failure: FailedAttempt | None
    remedy: Remedy


def step_of(view: AfterCall) -> ObservedCall:
    call, text = view.call, view.text
    is_change = call.access.effect == "change"
    ends, failure = ends_of(text), failure_of(view)
    has_failed = failure is not None
    steady = without_times(ends) if has_failed or call.access.tool == "Bash" else text
    arguments = {key: it for key, it in call.arguments.items() if key not in _NOT_PART_OF_A_CALL}
    writes = call.tool in FILE_WRITING_TOOLS or bool(call.access.writes)
    return ObservedCall(
        name=f"{call.tool} {' '.join(call.title.split())[:_LONGEST_TITLE]}".strip(),
        call=hash((call.tool, json.dumps(arguments, sort_keys=True))),
        result=hash(without_places(steady) if has_failed else steady),
        is_edit=writes and view.status == "ok" and not has_failed,
        is_work=call.tool == "Verify" or (is_change and call.tool not in FILE_WRITING_TOOLS),
        failure=failure,
        remedy=_remedy(view, ends, has_failed),
    )


def _remedy(view: AfterCall, text: str, has_failed: bool) -> Remedy:
    if not has_failed:
        return "wait" if tool_info(view.call.tool).may_repeat else "move on"
    if _ENVIRONMENT.search(text):
        return "environment"
    if _PASSING.search(gist_of(text)) or "[Timed out after" in text:
        return "retry"
    return "call" if view.status == "error" else "code"


_REPEATS = 3
_FARTHEST_REPEAT = 15
"""A call that comes back after more calls than this starts a new count."""
_FARTHEST_FAILURE = 30
_FARTHEST_GUESS = 10
"""Errors that differ in their names are one failure only this close, and with no edit between."""


class _Seen(Struct):
    """The latest time that a call gave a certain result."""

    times: int
    place: int
    edits: int
    new_edits: int


class _Failed(Struct, frozen=True):
    failure: FailedAttempt
    call: int
    place: int
    edits: int
    successes: int


class LoopWatch(Struct):
    words_heard: int
    reminders: int = 0
    unasked: str | None = None
    """What was found, once reminders have run out and until the user is asked."""
    _failures: list[_Failed] = field(default_factory=list)
    """The recent failures that no reminder has been about."""
    _seen: dict[int, dict[int, _Seen]] = field(default_factory=dict)
    _calls: int = 0
    _edits: int = 0
    _new_edits: int = 0
    _successes: int = 0

    def start_afresh(self, words_heard: int) -> None:
        """Forgets earlier repeats, since the user's new message may have asked for one."""
        self.words_heard, self.unasked = words_heard, None
        self._seen.clear()
        self._failures.clear()

    def add(self, step: ObservedCall) -> str | None:
        """Records a call, and describes the loop that it completes, if there is an obvious one."""
        self._calls += 1
        self._edits += step.is_edit
        self._new_edits += step.is_edit and step.call not in self._seen
        results = self._seen.setdefault(step.call, {})
        last = results.get(step.result)
        if last is not None and self._starts_again(step, last):
            last = None
        if step.is_work and step.failure is None:
            # Once a check has passed, an old failure of it is a new one.
            results.clear()
            self._successes += 1
            self._failures = [each for each in self._failures if each.call != step.call]
        times = last.times + 1 if last else 1
        results[step.result] = _Seen(times, self._calls, self._edits, self._new_edits)
        is_third = step.failure is not None and self._add_failure(step.failure, step.call)
        if step.failure and step.is_work and last and last.edits < self._edits:
            return f"{step.name} failed in the same way again after an edit."
        if times % _REPEATS == 0:
            return f"{step.name} gave the same result {times} times."
        if is_third:
            return f"{step.name} met the same failure as 2 calls before it."
        return None

    def _add_failure(self, failure: FailedAttempt, call: int) -> bool:
        """Whether it is the third of its kind, which starts a new count."""
        latest = _Failed(failure, call, self._calls, self._edits, self._successes)
        recent = [each for each in self._failures if self._calls - each.place <= _FARTHEST_FAILURE]
        same = [each for each in recent if _is_same_failure(each, latest)]
        # A bare count is like every named failure, but does not make two of them alike.
        is_third = any(_is_same_failure(*pair) for pair in combinations(same, 2))
        self._failures = [it for it in recent if it not in same] if is_third else [*recent, latest]
        return is_third

    def _starts_again(self, step: ObservedCall, last: _Seen) -> bool:
        """A check that still passes after a new edit has told the agent something new."""
        still_passes = step.is_work and step.failure is None and last.new_edits < self._new_edits
        return still_passes or self._calls - last.place > _FARTHEST_REPEAT


def _is_same_failure(earlier: _Failed, latest: _Failed) -> bool:
    after_edit = earlier.edits < latest.edits
    if latest.failure.repeats(earlier.failure, after_edit):
        return True
    if after_edit or latest.place - earlier.place > _FARTHEST_GUESS:
        return False
    # One command whose error changes after other work is getting further, as with each install.
    is_further = earlier.call == latest.call and earlier.successes < latest.successes
    return not (is_further or latest.failure.kinds.isdisjoint(earlier.failure.kinds))


_MOST_WATCHED = 64
_ADVICE: dict[Remedy, str] = {
    "retry": "The failure looks temporary. Wait, and retry once more. If it holds, tell the user.",
    "environment": (
        "The cause seems to be in the environment, not in the code. Fix the environment: check "
        "what is installed, running and permitted. If you cannot, tell the user what is missing."
    ),
    "code": (
        "Your changes are not reaching the cause. Read the failure and the code that it names "
        "afresh, and test your assumption, before you fix the code in another way."
    ),
    "call": "Read the error, and correct the call. Read the file again if you are quoting it.",
    "wait": "Nothing new has come. Wait longer in one call, do other work, or stop the job.",
    "move on": "It will give the same again. Use what you have, or take another way.",
}


class LoopGuard(Feature):
    def __init__(self, memory: Memory) -> None:
        super().__init__(memory)
        self._watches: dict[tuple[str, str], LoopWatch] = {}

    @at(AFTER_CALL)
    async def observe(self, view: AfterCall, oracle: DecisionModel) -> Remark | None:
        if view.call.by_engine:
            return None
        watch, step = self._watch_of(view.call), step_of(view)
        found = watch.add(step)
        if found is None:
            return None
        most = oracle.settings.loop_guard.max_reminders
        if watch.reminders + 1 >= most:
            watch.unasked = found
        if watch.reminders >= most:
            return None
        watch.reminders += 1
        count = f"({watch.reminders} of {most})"
        return Remark(
            summary=f"remind the agent {count}",
            notes=(f"You seem to be in a loop. {found} {_ADVICE[step.remedy]}",),
            notices=(f"Loop guard: {found} Reminded the agent {count}.",),
        )

    @at(TOOL_GATE)
    async def escalate(self, view: AtGate, oracle: DecisionModel) -> Caution | None:
        call = view.call
        if call.by_engine or not view.is_allowed or call.tool == "AskUserQuestion":
            return None
        watch = self._watch_of(call)
        found, watch.unasked = watch.unasked, None
        if found is None:
            return None
        reason = f"Loop guard: {found} The agent may be stuck, and has no reminders left."
        return Caution(summary="ask, as reminders have run out", reasons=(reason,))

    def _watch_of(self, call: CallView) -> LoopWatch:
        key = (call.turn_id, call.agent)
        watch = self._watches[key] = self._watches.pop(key, LoopWatch(len(call.words)))
        if len(self._watches) > _MOST_WATCHED:
            del self._watches[next(iter(self._watches))]
        if len(call.words) != watch.words_heard:
            watch.start_afresh(len(call.words))
        return watch
