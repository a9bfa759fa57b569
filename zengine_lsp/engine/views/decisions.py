"""The Decisions view: each feature's switch, and the latest of the chat's trace."""

from typing import get_args

from zengine_lsp.config.decision_settings import FeatureMode
from zengine_lsp.config.saving import save_feature_mode
from zengine_lsp.decisions.catalog import FEATURES, is_any_in_use, modes_of
from zengine_lsp.decisions.report import outcome_of, questions_of, title_of
from zengine_lsp.decisions.trace import read_decisions
from zengine_lsp.engine.scopes.chat import Desk
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.cards import Action
from zengine_lsp.protocol.queries import Row, Section

SWITCH = "feature:"
"""The start of the id of a switch's row."""
_MODES: tuple[FeatureMode, ...] = get_args(FeatureMode)
_LATEST = 30


def decisions_sections(desk: Desk) -> tuple[Section, Section]:
    settings = desk.configuration.settings
    rows = tuple(
        Row(
            id=f"decision:{place}",
            label=title_of(decision),
            value=outcome_of(decision),
            detail=questions_of(decision) or None,
        )
        for place, decision in enumerate(reversed(read_decisions(desk.advisers.trace, _LATEST)))
    )
    if not settings.decisions.enabled:
        state = (
            "Every feature is Off, by `decisions.enabled` or ZENGINE_DECISIONS. That does not stop "
            "secret screening, which needs no model."
        )
    elif is_any_in_use(settings):
        state = f"Model ({settings.decisions.runtime}): {desk.host.decisions.status}"
    else:
        state = "Every feature is Off, so no model is loaded."
    switches = tuple(
        Row(
            id=SWITCH + feature,
            label=FEATURES[feature].title,
            value=mode.title(),
            detail=FEATURES[feature].purpose,
            actions=tuple(
                Action(id=each, label=each.title(), style="primary" if each == mode else "normal")
                for each in _MODES
            ),
        )
        for feature, mode in modes_of(settings).items()
    )
    told = "Shadow records what a feature would have done, and changes nothing."
    return (
        Section(title="Decisions", text=state, rows=rows),
        Section(title="Decision features", text=told, rows=switches),
    )


def switch_feature(desk: Desk, row_id: str, action: str) -> None:
    """It is saved in the user's settings, so it holds for every project."""
    feature = row_id.removeprefix(SWITCH)
    mode = next((each for each in _MODES if each == action), None)
    if mode is None:
        raise UserError(f"A feature cannot be {action!r}. Use one of: {', '.join(_MODES)}.")
    save_feature_mode(feature, mode, desk.host.folders)
    desk.reload_rules()
    settings = desk.configuration.settings
    if (feature, mode) not in modes_of(settings).items():
        key = f"experimental.{feature}" if settings.decisions.enabled else "decisions.enabled"
        raise UserError(f"That is saved, but `{key}` overrides it. Change that setting too.")
