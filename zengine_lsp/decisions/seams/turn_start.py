"""The user's message has come, and nothing has been sent yet."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Literal, Protocol

from msgspec import Struct

from zengine_lsp.context.exchanges import Exchange
from zengine_lsp.context.prompt_cache import PromptCache
from zengine_lsp.context.sizes import Gauge
from zengine_lsp.decisions.feature import Advice, DecisionPoint
from zengine_lsp.decisions.seams.offers import Offer
from zengine_lsp.protocol.options import Mode


class Capability(Struct, frozen=True):
    kind: Literal["skill", "agent", "deferredTool"]
    name: str
    description: str


class Files(Protocol):
    """The workspace as this message bears on it. Wait for it inside `DecisionModel.in_time`."""

    async def wanted(self, may_guess: bool) -> list[Path]:
        """Those that the agent would most likely read first, the surest first."""

    async def size_if_attached(self, path: Path) -> int | None:
        """In characters. None for a file that is not to be attached unasked."""


class Past(Struct, frozen=True):
    """The model's history before this message."""

    exchanges: tuple[Exchange, ...]
    root: Path
    failing_turns: frozenset[str]
    """Those with a check that is still failing."""
    has_open_todos: bool
    follows_summary: bool
    is_cleared_for_cost: bool
    """Old results go when that lowers the bill, even those of the same task."""
    prompt_cache: Callable[[], Awaitable[PromptCache]]


class TurnStart(Struct, frozen=True):
    text: str
    earlier: tuple[str, ...]
    """The user's earlier messages, the latest last. Empty in a chat's first turn."""
    agent_last: str
    """The agent's latest message."""
    idle_seconds: float | None
    """Since the model's latest reply, if there was one."""
    mode: Mode
    is_command: bool
    """The text is a slash command."""
    capabilities: tuple[Capability, ...]
    instructions: tuple[str, ...]
    """The texts of the instruction files that the model is told of."""
    files: Files
    past: Past
    gauge: Gauge
    can_offer: bool = True
    """The chat stays open, so that the user can take up an offer."""


class StartAdvice(Advice, frozen=True, kw_only=True):
    notes: tuple[str, ...] = ()
    """For the agent."""
    notices: tuple[str, ...] = ()
    """For the user."""
    offers: tuple[Offer, ...] = ()
    invites_question: bool = False
    """The agent's question may pass the three rules, in this turn."""
    attach: tuple[Path, ...] = ()
    load_tools: tuple[str, ...] = ()
    aside: tuple[Exchange, ...] | None = None
    """These give way to an index, and all others are in view. The transcript keeps them."""


TURN_START = DecisionPoint[TurnStart, StartAdvice]("turn start")
