"""The status of a chat, from its state and from what is going on at this moment."""

from collections.abc import Callable
from pathlib import Path

from msgspec import Struct, field

from zengine_lsp.config.settings import Settings
from zengine_lsp.context.prompt_cache import LOCAL_CACHE, PromptCache
from zengine_lsp.context.sizes import Gauge
from zengine_lsp.engine.record.state import ChatState
from zengine_lsp.protocol.options import Effort, Mode
from zengine_lsp.protocol.status import Pet, Phase, Status
from zengine_lsp.providers.port import Connection, DirectConnection
from zengine_lsp.text.wording import money

ASSUMED_WINDOW = 128_000
"""In tokens, until the settings, the provider or an overflow says otherwise.

It sizes what is added to a chat. Nothing is cleared or summarised on its account.
"""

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


class LiveStatus(Struct):
    """What is true of a chat now, and is not part of its record."""

    read_settings: Callable[[], Settings]
    fixed_size: int = 0
    """Of the system text and the tools, in characters."""
    read_only: bool = False
    window_mode: Mode | None = None
    """A mode that holds only while the chat is open in this process."""
    connection: DirectConnection | None = None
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

    @property
    def settings(self) -> Settings:
        return self.read_settings()


def mode_of(state: ChatState, live: LiveStatus) -> Mode:
    permissions = live.settings.permissions
    mode = live.window_mode or state.mode or permissions.mode
    return "default" if mode == "bypass" and not permissions.allow_bypass else mode


def model_of(state: ChatState, live: LiveStatus, connection: Connection) -> str:
    return live.turn_model or state.model or connection.model


def gauge_of(state: ChatState, live: LiveStatus) -> Gauge:
    window = _known_window(state, live)
    size, counted_size = (
        live.fixed_size + state.history.size,
        live.fixed_size + state.counted_size,
    )
    return Gauge(window or ASSUMED_WINDOW, size, state.context_tokens, counted_size, not window)


async def prompt_cache_of(state: ChatState, live: LiveStatus) -> PromptCache:
    """With no connection yet, nothing is known to be gained by a rewrite."""
    if live.connection is None:
        return LOCAL_CACHE
    return await live.connection.prompt_cache(model_of(state, live, live.connection))


def _known_window(state: ChatState, live: LiveStatus) -> int | None:
    connection = live.connection
    if connection is None:
        return live.settings.model.context_window
    model = model_of(state, live, connection)
    limits = [connection.context_window(model), live.overflowed_at.get(model)]
    return min(filter(None, limits), default=None)


def effort_of(state: ChatState, live: LiveStatus) -> Effort | None:
    return state.effort or live.settings.model.effort


def status_of(state: ChatState, live: LiveStatus) -> Status:
    phase = _phase(state, live)
    mode = mode_of(state, live)
    connection = live.connection
    model = state.model or (connection.model if connection else live.settings.model.main)
    document = live.paused_on or state.draft
    mood = _MOOD_OF_PHASE.get(phase) or _mood_at_rest(state, live)
    return Status(
        title=state.title or UNTITLED,
        phase=phase,
        activity=live.activity if phase == "working" else None,
        mode=mode,
        mode_label=MODE_LABELS[mode],
        model=model,
        effort=effort_of(state, live),
        context_tokens=gauge_of(state, live).tokens if state.context_tokens else 0,
        context_window=_known_window(state, live),
        cost=money(state.usage.cost_usd) if state.usage.cost_usd is not None else None,
        plan_uri=document.as_uri() if document else None,
        read_only=live.read_only,
        branch=state.worktree.place.branch if state.worktree else None,
        pet=Pet(face=_FACES[mood], mood=mood),
    )


def _mood_at_rest(state: ChatState, live: LiveStatus) -> str:
    if live.mood is not None and live.mood[0] == state.last_turn_id:
        return live.mood[1]
    return _MOOD_OF_OUTCOME.get(state.last_outcome or "", "resting")


def _phase(state: ChatState, live: LiveStatus) -> Phase:
    if state.turn is None or live.read_only:
        return "idle"
    if live.paused_on is not None:
        return "paused"
    return "waiting" if any(card.waiting for card in state.cards.values()) else "working"


UNTITLED = "New chat"
MODE_LABELS: dict[Mode, str] = {
    "default": "Ask",
    "acceptEdits": "Auto-accept edits",
    "auto": "Auto",
    "plan": "Plan",
    "bypass": "Bypass",
}
