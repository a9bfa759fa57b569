"""The status of a chat, from its state and from what is going on at this moment."""

from dataclasses import dataclass, field
from pathlib import Path

from zengine_lsp.config.settings import Settings
from zengine_lsp.context.sizes import Gauge
from zengine_lsp.engine.record.state import ChatState
from zengine_lsp.protocol.options import Effort, Mode
from zengine_lsp.protocol.status import Pet, Phase, Status
from zengine_lsp.providers.port import Connection
from zengine_lsp.text.wording import money

ASSUMED_WINDOW = 128_000
"""In tokens, until the settings, the provider or an overflow says otherwise."""

_FACES = {
    "resting": "(-_-)",
    "busy": "(o_o)",
    "curious": "(o_O)",
    "patient": "(._.)",
    "happy": "(^_^)",
    "worried": "(>_<)",
    "proud": "(^o^)",
    "content": "(^.^)",
    "relieved": "(^_^;",
    "confused": "(?_?)",
}
_MOOD_OF_PHASE = {"working": "busy", "waiting": "curious", "paused": "patient"}
_MOOD_OF_OUTCOME = {"completed": "happy", "failed": "worried", "stopped": "worried"}


@dataclass
class LiveStatus:
    """What is true of a chat now, and is not part of its record."""

    settings: Settings
    fixed_size: int = 0
    """Of the system text and the tools, in characters."""
    read_only: bool = False
    connection: Connection | None = None
    activity: str | None = None
    paused_on: Path | None = None
    turn_model: str | None = None
    """For the running turn, as a command or a route chose it."""
    turn_effort: Effort | None = None
    """For the running turn, unless the user has set one."""
    mood: tuple[str, str] | None = None
    """A turn's id, and how the pet took that turn."""
    overflowed_at: dict[str, int] = field(default_factory=dict)
    """For a model whose server would not say how large its window is: what it refused."""


def mode_of(state: ChatState, moment: LiveStatus) -> Mode:
    permissions = moment.settings.permissions
    mode = state.mode or permissions.mode
    return "default" if mode == "bypass" and not permissions.allow_bypass else mode


def model_of(state: ChatState, moment: LiveStatus, connection: Connection) -> str:
    return moment.turn_model or state.model or connection.model


def gauge_of(state: ChatState, moment: LiveStatus) -> Gauge:
    window = _known_window(state, moment) or ASSUMED_WINDOW
    size, counted_size = (
        moment.fixed_size + state.history.size,
        moment.fixed_size + state.counted_size,
    )
    return Gauge(window, size, state.context_tokens, counted_size)


def _known_window(state: ChatState, moment: LiveStatus) -> int | None:
    connection = moment.connection
    if connection is None:
        return moment.settings.model.context_window
    model = model_of(state, moment, connection)
    limits = [connection.context_window(model), moment.overflowed_at.get(model)]
    return min(filter(None, limits), default=None)


def effort_of(state: ChatState, moment: LiveStatus) -> Effort | None:
    return state.effort or moment.settings.model.effort


def status_of(state: ChatState, moment: LiveStatus) -> Status:
    phase = _phase(state, moment)
    mode = mode_of(state, moment)
    connection = moment.connection
    model = state.model or (connection.model if connection else moment.settings.model.main)
    document = moment.paused_on or state.draft
    mood = _MOOD_OF_PHASE.get(phase) or _mood_at_rest(state, moment)
    return Status(
        title=state.title or UNTITLED,
        phase=phase,
        activity=moment.activity if phase == "working" else None,
        mode=mode,
        mode_label=MODE_LABELS[mode],
        model=model,
        effort=effort_of(state, moment),
        context_tokens=gauge_of(state, moment).tokens if state.context_tokens else 0,
        context_window=_known_window(state, moment),
        cost=money(state.usage.cost_usd) if state.usage.cost_usd is not None else None,
        plan_uri=document.as_uri() if document else None,
        read_only=moment.read_only,
        pet=Pet(face=_FACES[mood], mood=mood),
    )


def _mood_at_rest(state: ChatState, moment: LiveStatus) -> str:
    if moment.mood is not None and moment.mood[0] == state.last_turn_id:
        return moment.mood[1]
    return _MOOD_OF_OUTCOME.get(state.last_outcome or "", "resting")


def _phase(state: ChatState, moment: LiveStatus) -> Phase:
    if state.turn is None or moment.read_only:
        return "idle"
    if moment.paused_on is not None:
        return "paused"
    return "waiting" if any(card.waiting for card in state.cards.values()) else "working"


UNTITLED = "New chat"
MODE_LABELS: dict[Mode, str] = {
    "default": "Ask",
    "acceptEdits": "Auto-accept edits",
    "plan": "Plan",
    "bypass": "Bypass",
}
