"""The user's message has come, and nothing has been sent yet."""

from dataclasses import dataclass
from typing import Literal

from zengine_lsp.decisions.feature import Advice, Seam
from zengine_lsp.decisions.seams.offers import Offer
from zengine_lsp.protocol.options import Mode


@dataclass(frozen=True)
class Capability:
    kind: Literal["skill", "agent", "deferredTool"]
    name: str
    description: str


@dataclass(frozen=True)
class TurnStart:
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


@dataclass(frozen=True, kw_only=True)
class StartAdvice(Advice):
    notes: tuple[str, ...] = ()
    """For the agent."""
    notices: tuple[str, ...] = ()
    """For the user."""
    offers: tuple[Offer, ...] = ()


TURN_START = Seam[TurnStart, StartAdvice]("turn start")
