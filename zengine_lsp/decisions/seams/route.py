"""A request, or a subagent's task, is about to get its effort and its model."""

from msgspec import Struct

from zengine_lsp.decisions.feature import Advice, DecisionPoint
from zengine_lsp.protocol.options import Effort


class Task(Struct, frozen=True):
    text: str
    has_fast_model: bool
    """The fast model could stand in: nothing has picked a model, and its window is as large."""
    is_subagent: bool = False
    is_command: bool = False
    """The text is a slash command."""
    has_free_effort: bool = False
    """The user has left the effort unset, and the model is not known to refuse one."""
    earlier: tuple[str, ...] = ()
    agent_last: str = ""
    """The agent's latest message."""
    idle_seconds: float | None = None
    """Since the model's latest reply, if there was one."""
    prompt_tokens: int = 0
    """The size of the chat so far, which a provider may have cached."""


class Route(Advice, frozen=True, kw_only=True):
    effort: Effort | None
    is_fast: bool
    why: str | None
    """Present when the route is new, and so is to be shown."""


ROUTE = DecisionPoint[Task, Route]("route")
