"""Points out likely credentials in what is about to be sent. Its patterns need no model."""

from collections.abc import Sequence

from anyio import to_thread

from zengine_lsp.context.veil import Secret
from zengine_lsp.decisions.credentials import search
from zengine_lsp.decisions.credentials.assignments import Assignment
from zengine_lsp.decisions.credentials.values import is_mixed, is_random
from zengine_lsp.decisions.feature import Feature, Oracle, at
from zengine_lsp.decisions.questions import IS_SECRET
from zengine_lsp.decisions.seams.request import BEFORE_REQUEST, Outgoing, Suspicion

_MOST_ASKED = 8
_LONGEST_ON_THE_LOOP = 4000

_Found = dict[tuple[str, ...], tuple[Secret, str]]


class SecretScreen(Feature):
    @at(BEFORE_REQUEST)
    async def screen(self, view: Outgoing, oracle: Oracle) -> Suspicion | None:
        if sum(len(passage.text) for passage in view.passages) > _LONGEST_ON_THE_LOOP:
            found, doubts = await to_thread.run_sync(_look, view, abandon_on_cancel=True)
        else:
            found, doubts = _look(view)
        # Asking a model elsewhere whether a line is secret would be the leak itself.
        if doubts and oracle.is_local and not oracle.settings.allow_remote:
            states = [{"line": assignment.line} for assignment, _ in doubts]
            answers = await oracle.ask_each(IS_SECRET, states)
            for (assignment, source), answer in zip(doubts, answers, strict=True):
                if answer.is_yes:
                    found.setdefault(assignment.secret.pieces, (assignment.secret, source))
        if not found:
            return None
        kinds = ", ".join(sorted({secret.kind for secret, _ in found.values()}))
        summary = f"ask before sending {len(found)} ({kinds})"
        return Suspicion(summary=summary, found=tuple(found.values()))


def _look(view: Outgoing) -> tuple[_Found, Sequence[tuple[Assignment, str]]]:
    found: _Found = {}
    doubts: dict[tuple[str, ...], tuple[Assignment, str]] = {}
    for passage in view.passages:
        sighting = search(passage.text)
        for secret in sighting.secrets:
            if not view.is_settled(secret):
                found.setdefault(secret.pieces, (secret, passage.source))
        for assignment in sighting.doubts:
            if not view.is_settled(assignment.secret):
                doubts.setdefault(assignment.secret.pieces, (assignment, passage.source))
    left = [doubt for pieces, doubt in doubts.items() if pieces not in found]
    left.sort(key=lambda doubt: is_random(doubt[0].value) + is_mixed(doubt[0].value), reverse=True)
    return found, left[:_MOST_ASKED]
