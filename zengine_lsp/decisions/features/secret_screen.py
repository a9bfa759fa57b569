"""Adds to what secret screening found, by asking the model about the assignments left in doubt."""

from zengine_lsp.decisions.feature import DecisionModel, Feature, at
from zengine_lsp.decisions.questions import IS_SECRET
from zengine_lsp.decisions.seams.request import BEFORE_REQUEST, Outgoing, Suspicion
from zengine_lsp.secrets.values import is_mixed, is_random

_MOST_ASKED = 8


class SecretScreen(Feature):
    @at(BEFORE_REQUEST)
    async def screen(self, view: Outgoing, oracle: DecisionModel) -> Suspicion | None:
        added = []
        # Asking a model elsewhere whether a line is secret would be the leak itself.
        if view.doubts and oracle.is_local and not oracle.settings.allow_remote:
            doubts = sorted(
                view.doubts, key=lambda it: -(is_random(it[0].value) + is_mixed(it[0].value))
            )[:_MOST_ASKED]
            answers = await oracle.ask_each(IS_SECRET, [{"line": it.line} for it, _ in doubts])
            for (assignment, source), answer in zip(doubts, answers, strict=True):
                if answer.is_yes:
                    added.append((assignment.secret, source))
        if not (found := [*view.found, *added]):
            return None
        kinds = ", ".join(sorted({secret.kind for secret, _ in found}))
        return Suspicion(summary=f"ask before sending {len(found)} ({kinds})", added=tuple(added))
