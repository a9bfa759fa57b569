"""Leaves out the automatic checks that the changed files cannot have affected."""

from zengine_lsp.decisions.feature import DecisionModel, Feature, at
from zengine_lsp.decisions.questions import CHECK_AFFECTED, YES
from zengine_lsp.decisions.seams.checks import CHECK_SELECT, CheckChoice, Unaffected

_MOST_FILES = 20


class CheckSelect(Feature):
    @at(CHECK_SELECT)
    async def narrow(self, view: CheckChoice, oracle: DecisionModel) -> Unaffected | None:
        if len(view.files) > _MOST_FILES:
            return None
        files = "\n".join(view.files)
        states = [{"check": each.description, "files": files} for each in view.candidates]
        # One doubt shows a change that reaches past its own language, so nothing is left out.
        answers = await oracle.ask_each(CHECK_AFFECTED, states)
        if not all(answer.is_no and answer.rules_out(YES) for answer in answers):
            return None
        checks = [each.id for each in view.candidates]
        return Unaffected(summary=f"skip {', '.join(checks)}", checks=frozenset(checks))
