"""Chooses the effort and model once for each task.

Follow-ups keep them, to keep the prompt cache.
"""

import re

from zengine_lsp.decisions.feature import DecisionModel, Feature, at
from zengine_lsp.decisions.questions import COMPLEXITY
from zengine_lsp.decisions.seams.route import ROUTE, Route, Task
from zengine_lsp.decisions.tasks import starts_new_task
from zengine_lsp.protocol.options import Effort

_EFFORTS: dict[str, Effort] = {"simple": "low", "moderate": "medium", "complex": "high"}
_LARGE_CHARACTERS = 1500
_LARGE_FILES = 4
_FILE_NAME = re.compile(r"[\w/-]{2,}\.[A-Za-z]\w{0,5}\b")


class Routing(Feature):
    @at(ROUTE)
    async def route(self, task: Task, oracle: DecisionModel) -> Route | None:
        may_switch = task.has_fast_model and oracle.settings.routing.allow_model_switch
        if not (task.has_free_effort or may_switch):
            return None
        if task.is_command:
            # Its name says nothing of its size, and what follows is about its work.
            self.memory.keep("level", None)
            return None
        is_new = task.is_subagent or await starts_new_task(
            task.text, task.earlier, task.idle_seconds, oracle
        )
        level = await _level_of(task.text, oracle) if is_new else self.memory.get("level")
        if not task.is_subagent:
            self.memory.keep("level", level)
        effort = _EFFORTS.get(level) if level and task.has_free_effort else None
        is_fast = may_switch and level == "simple"
        if effort is None and not is_fast:
            return None
        chosen = filter(None, [effort and f"{effort} effort", is_fast and "the fast model"])
        return Route(
            summary=f"{'use' if is_new else 'keep'} {' and '.join(map(str, chosen))}",
            effort=effort,
            is_fast=is_fast,
            why=f"a {level} task" if is_new else None,
        )


async def _level_of(text: str, oracle: DecisionModel) -> str | None:
    answer = await oracle.ask(COMPLEXITY, text=text)
    is_large = len(text) > _LARGE_CHARACTERS or len(set(_FILE_NAME.findall(text))) >= _LARGE_FILES
    if answer.label == "simple" and (is_large or not answer.rules_out("complex")):
        return "moderate"
    return answer.label
