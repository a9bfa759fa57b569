"""The status of a chat, from its state and from what is going on at this moment."""

from dataclasses import dataclass
from pathlib import Path

from zengine_lsp.config.settings import Settings
from zengine_lsp.engine.state import ChatState
from zengine_lsp.engine.wording import MODE_LABELS, money
from zengine_lsp.protocol.options import Effort, Mode
from zengine_lsp.protocol.status import Pet, Phase, Status
from zengine_lsp.providers.port import Connection

_FACES = {
    "resting": "(-_-)",
    "busy": "(o_o)",
    "curious": "(o_O)",
    "patient": "(._.)",
    "happy": "(^_^)",
    "worried": "(>_<)",
}
_MOOD_OF_PHASE = {"working": "busy", "waiting": "curious", "paused": "patient"}
_MOOD_OF_OUTCOME = {"completed": "happy", "failed": "worried", "stopped": "worried"}


@dataclass
class Moment:
    """What is true of a chat now, and is not part of its record."""

    settings: Settings
    read_only: bool = False
    connection: Connection | None = None
    activity: str | None = None
    paused_on: Path | None = None


def mode_of(state: ChatState, moment: Moment) -> Mode:
    return state.mode or moment.settings.permissions.mode


def effort_of(state: ChatState, moment: Moment) -> Effort | None:
    return state.effort or moment.settings.model.effort


def status_of(state: ChatState, moment: Moment) -> Status:
    phase = _phase(state, moment)
    mode = mode_of(state, moment)
    connection = moment.connection
    model = state.model or (connection.model if connection else moment.settings.model.main)
    document = moment.paused_on or state.draft
    mood = _MOOD_OF_PHASE.get(phase) or _MOOD_OF_OUTCOME.get(state.last_outcome or "", "resting")
    return Status(
        title=state.title or "New chat",
        phase=phase,
        activity=moment.activity if phase == "working" else None,
        mode=mode,
        mode_label=MODE_LABELS[mode],
        model=model,
        effort=effort_of(state, moment),
        context_tokens=state.context_tokens,
        context_window=connection.context_window(model) if connection and model else None,
        cost=money(state.usage.cost_usd) if state.usage.cost_usd is not None else None,
        plan_uri=document.as_uri() if document else None,
        read_only=moment.read_only,
        pet=Pet(face=_FACES[mood], mood=mood),
    )


def _phase(state: ChatState, moment: Moment) -> Phase:
    if state.turn is None or moment.read_only:
        return "idle"
    if moment.paused_on is not None:
        return "paused"
    return "waiting" if any(card.waiting for card in state.cards.values()) else "working"
