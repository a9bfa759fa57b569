"""Warns an agent that repeats itself, and asks the user if it goes on. It never ends a turn.

The engine itself stops the main agent's third identical call when nothing has changed in between.
This sees the rest: repeats across edits, reruns of a check, waits on a job, and subagents.
"""

from zengine_lsp.decisions.feature import DecisionModel, Feature, Memory, at
from zengine_lsp.decisions.features.loop_guard.steps import Remedy, step_of
from zengine_lsp.decisions.features.loop_guard.watch import LoopWatch
from zengine_lsp.decisions.questions import MAKING_PROGRESS
from zengine_lsp.decisions.seams.calls import (
    AFTER_CALL,
    TOOL_GATE,
    AfterCall,
    AtGate,
    CallView,
    Caution,
    Remark,
)

_MOST_WATCHED = 64
_NO_PROGRESS = "The latest calls keep failing, with no sign of progress."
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
        if found is None and (steps := watch.unclear_run()) is not None:
            found = _NO_PROGRESS if (await oracle.ask(MAKING_PROGRESS, steps=steps)).is_no else None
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
