"""Words the rows of the chat list."""

from zengine_lsp.engine.agent.receipt_checks import BADGE_LABELS
from zengine_lsp.protocol.status import ChatSummary, Phase, WorktreeState

_STATES: dict[WorktreeState, str] = {
    "open": "Not applied",
    "applied": "Applied",
    "discarded": "Discarded",
    "missing": "Removed by hand",
}


def chat_row(summary: ChatSummary, phase: Phase) -> ChatSummary:
    state = summary.worktree and _STATES[summary.worktree]
    parts = (summary.branch, state, summary.badge and BADGE_LABELS[summary.badge])
    detail = " \N{MIDDLE DOT} ".join(filter(None, parts))
    return summary.model_copy(update={"phase": phase, "detail": detail or None})
