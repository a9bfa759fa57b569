"""The panel's plan edits, as changes to the lines of the plan document."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from zengine_lsp.planning.document import PlanLine, parse
from zengine_lsp.planning.plan import Ground, Plan, Sketch
from zengine_lsp.planning.spelling import tidy
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.plan import (
    AddStep,
    MoveStep,
    PlanEdit,
    RemoveStep,
    RestoreStep,
    RetargetStep,
    RewordStep,
    SkipStep,
)


def edit_lines(
    plan: Plan, lines: Sequence[PlanLine], edits: Sequence[PlanEdit], ground: Ground
) -> list[PlanLine]:
    """Apply every edit, or raise `UserError`."""
    result = list(lines)
    for edit in edits:
        match edit:
            case AddStep():
                result.insert(_place(result, edit.before), _typed_line(edit.text, ground))
            case RewordStep():
                if not edit.label.strip():
                    raise UserError("A step needs a label. To drop the step, remove it.")
                _resketch(result, edit.step, ground, label=edit.label)
            case RetargetStep():
                _resketch(result, edit.step, ground, target=edit.target or "")
            case MoveStep():
                if edit.before != edit.step:
                    line = result.pop(_place(result, edit.step))
                    result.insert(_place(result, edit.before), line)
            case SkipStep():
                index = _place(result, edit.step)
                result[index] = replace(result[index], status="skipped")
            case RemoveStep():
                del result[_place(result, edit.step)]
            case RestoreStep():
                _restore(plan, result, edit.step)
    return result


def _place(lines: Sequence[PlanLine], step_id: int | None) -> int:
    if step_id is None:
        return len(lines)
    for index, line in enumerate(lines):
        if line.id == step_id:
            return index
    raise UserError(f"The plan has no step {step_id}. Look at the plan again, and redo the edit.")


def _typed_line(text: str, ground: Ground) -> PlanLine:
    parsed = parse(text, ground.tools)
    if parsed.errors:
        raise UserError(parsed.errors[0].message)
    if len(parsed.lines) != 1:
        raise UserError("Give one step, such as `Run the tests :: Bash pytest`.")
    return replace(parsed.lines[0], id=None)


def _resketch(lines: list[PlanLine], step_id: int, ground: Ground, **changes: Any) -> None:
    index = _place(lines, step_id)
    sketch = tidy(replace(lines[index].sketch, **changes), ground.tools)
    lines[index] = replace(lines[index], sketch=sketch)


def _restore(plan: Plan, lines: list[PlanLine], step_id: int) -> None:
    step = plan.find(step_id)
    shown = {line.id for line in lines}
    if step is None or step_id in shown:
        index = _place(lines, step_id)
        lines[index] = replace(lines[index], status="pending")
        return
    later = plan.steps[plan.steps.index(step) :]
    before = next((other.id for other in later if other.id in shown), None)
    line = PlanLine(Sketch.of(step), step.id, "pending")
    lines.insert(_place(lines, before), line)
