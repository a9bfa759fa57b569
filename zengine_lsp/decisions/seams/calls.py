"""Around a call: at the gate, and once it has its result."""

from msgspec import Struct

from zengine_lsp.decisions.feature import Advice, DecisionPoint
from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.base import JsonObject
from zengine_lsp.protocol.items import ToolStatus


class CallView(Struct, frozen=True):
    turn_id: str
    agent: str
    """Tells the agents of a turn apart. Empty for the main one."""
    words: tuple[str, ...]
    """The user's own words in this turn."""
    earlier: tuple[str, ...]
    """Their last few messages before it, the latest last."""
    agent_last: str
    """The agent's last message before this turn."""
    tool: str
    title: str
    arguments: JsonObject
    access: Access
    by_engine: bool
    """The user's settings or command started it, and not the model."""
    is_own_check: bool
    """It is one of the project's own checks."""


class AtGate(Struct, frozen=True):
    """A call that neither the permission rules nor the plan forbid, before it runs."""

    call: CallView
    is_allowed: bool
    """It runs without asking, unless a caution comes."""
    removes_own_files: bool = False
    """All that it does is to remove what this turn has made."""


class Caution(Advice, frozen=True, kw_only=True):
    reasons: tuple[str, ...] = ()
    """Why the user should be asked first. In Bypass mode they are notices."""
    notices: tuple[str, ...] = ()


class AfterCall(Struct, frozen=True):
    call: CallView
    status: ToolStatus
    went_badly: bool
    """It was carried out, to no good end: a command's exit code."""
    text: str


class Remark(Advice, frozen=True, kw_only=True):
    preface: str | None = None
    """Goes in front of the result."""
    notes: tuple[str, ...] = ()
    """For the agent that made the call."""
    notices: tuple[str, ...] = ()


TOOL_GATE = DecisionPoint[AtGate, Caution]("tool gate")
AFTER_CALL = DecisionPoint[AfterCall, Remark]("after a call")
