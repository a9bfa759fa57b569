"""One agent's state during one turn: what its parts have learned so far, and how it is to end."""

from pathlib import Path

from msgspec import Struct, field

from zengine_lsp.decisions.seams.route import Route
from zengine_lsp.engine.record.endings import Ending
from zengine_lsp.engine.scopes.agent import Agent
from zengine_lsp.engine.scopes.repeats import Repeats
from zengine_lsp.planning.plan import Lookups
from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.items import Incident


class TurnState(Struct):
    turn_id: str
    agent: Agent
    lookups: Lookups
    words: list[str] = field(default_factory=list)
    """The user's own words. Nothing that was read ever joins them."""
    requests: list[str] = field(default_factory=list)
    """Those of the words that were typed as messages."""
    notes: list[str] = field(default_factory=list)
    """For the model, with the next request."""
    incidents: list[Incident] = field(default_factory=list)
    done: list[Access] = field(default_factory=list)
    """The calls that were carried out."""
    uncredited: list[Path] = field(default_factory=list)
    """The files that commands have changed since the plan last took note of such changes."""
    repeats: Repeats = field(default_factory=Repeats)
    is_command: bool = False
    """A slash command started it."""
    is_delegated: bool = False
    """A subagent has carried that command out, and only its report is left to give."""
    is_question_invited: bool = False
    """A rule of the user's tells the agent to ask."""
    unshown_route: Route | None = None
    """Its chip waits until the server has taken the first request."""
    rounds: int = 0
    rounds_before_edit: int | None = None
    was_refused: bool = False
    """The latest change met the user's no, or a rule's."""
    was_denied: bool = False
    """The user has said no on a card, with no word on what to do, since the latest change."""
    is_background: bool = False
    """The main agent does not wait for this subagent, so neither does steering."""
    has_given_way: bool = False
    """A call was dropped, since the user had sent new words."""
    ending: Ending | None = None

    @property
    def holds_up_steering(self) -> bool:
        return not self.is_background and bool(self.agent.chat.recorder.steering)

    def ask_for(self, *messages: str) -> None:
        self.requests += messages
        self.hear(*messages)

    def hear(self, *words: str) -> None:
        self.words += words
        self.repeats.reset()

    def refuse(self, incident: str) -> None:
        self.was_refused = True
        self.incidents.append(Incident(text=incident, kind="refused"))

    def end(self, ending: Ending) -> None:
        """No further call starts. The first reason to end is the one that is reported."""
        self.ending = self.ending or ending
