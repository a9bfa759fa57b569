"""The Decisions view: each feature's switch, and the latest of the chat's trace."""

from typing import get_args

from zengine_lsp.config.decision_settings import FeatureId, FeatureMode
from zengine_lsp.config.saving import save_feature_mode
from zengine_lsp.decisions.catalog import FEATURES, is_any_in_use, modes_of
from zengine_lsp.decisions.report import outcome_of, questions_of, title_of
from zengine_lsp.decisions.trace import read_decisions
from zengine_lsp.engine.scopes.chat import ChatContext
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.cards import Action
from zengine_lsp.protocol.queries import Row, Section

FEATURE_SWITCHES = {f"feature:{feature}": feature for feature in FEATURES}
"""The feature that each switch is for, by the id of its row."""

_MODES: tuple[FeatureMode, ...] = get_args(FeatureMode)
_LATEST = 30


def decisions_sections(chat: ChatContext) -> tuple[Section, Section]:
    settings = chat.settings
    rows = tuple(
        Row(
            id=f"decision:{place}",
            label=title_of(decision),
            value=outcome_of(decision),
            detail=questions_of(decision) or None,
        )
        for place, decision in enumerate(reversed(read_decisions(chat.advisers.trace, _LATEST)))
    )
    if not settings.decisions.enabled:
        state = (
            "Every feature is Off, by `decisions.enabled` or ZENGINE_DECISIONS. That does not stop "
            "secret screening, which needs no model."
        )
    elif is_any_in_use(settings):
        state = f"Model ({settings.decisions.runtime}): {chat.project.services.decisions.status}"
    else:
        state = "Every feature is Off, so no model is loaded."
    modes = modes_of(settings)
    switches = tuple(
        Row(
            id=row_id,
            label=FEATURES[feature].title,
            value=mode.title(),
            detail=FEATURES[feature].purpose,
            actions=tuple(
                Action(id=each, label=each.title(), style="primary" if each == mode else "normal")
                for each in _MODES
            ),
        )
        for row_id, feature in FEATURE_SWITCHES.items()
        for mode in [modes[feature]]
    )
    told = "Shadow records what a feature would have done, and changes nothing."
    return (
        Section(title="Decisions", text=state, rows=rows),
        Section(title="Decision features", text=told, rows=switches),
    )


def switch_feature(chat: ChatContext, feature: FeatureId, action: str) -> None:
    """It is saved in the user's settings, so it holds for every project."""
    mode = next((each for each in _MODES if each == action), None)
    if mode is None:
        raise UserError(f"A feature cannot be {action!r}. Use one of: {', '.join(_MODES)}.")
    save_feature_mode(feature, mode, chat.project.services.folders)
    chat.reload_settings()
    settings = chat.settings
    if (feature, mode) not in modes_of(settings).items():
        key = f"experimental.{feature}" if settings.decisions.enabled else "decisions.enabled"
        raise UserError(f"That is saved, but `{key}` overrides it. Change that setting too.")
