"""All that a tool may know of its chat and turn, and do to them."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from zengine_lsp.config.trust import is_trusted
from zengine_lsp.engine.advice.relevance import advised_excerpt, advised_first
from zengine_lsp.engine.calls.interaction import Interaction
from zengine_lsp.engine.plan.tracker import PlanTracker
from zengine_lsp.engine.scopes.turn import TurnState
from zengine_lsp.planning.plan import StepSpec
from zengine_lsp.protocol.cards import Question
from zengine_lsp.protocol.events import TodosUpdated
from zengine_lsp.protocol.plan import Todo
from zengine_lsp.store.records import Seen
from zengine_lsp.tools.tool import ToolOutput
from zengine_lsp.workspace.documents import Document

if TYPE_CHECKING:
    from zengine_lsp.index.index import WorkspaceIndex

_MOST_SEEN_TEXTS = 50


class TurnToolHost:
    def __init__(self, turn: TurnState, tracker: PlanTracker | None) -> None:
        self._agent = turn.agent
        self._interaction = Interaction(turn, tracker) if tracker else None
        self.jobs = turn.agent.chat.jobs
        self.may_read = turn.agent.chat.permissions.may_read
        self.may_withhold_below = turn.agent.chat.permissions.may_withhold_below
        self.is_protected = turn.agent.chat.permissions.is_protected
        self.new_artifact = turn.agent.chat.folder.new_artifact
        self.telling_excerpt = partial(advised_excerpt, turn)
        self.useful_first = partial(advised_first, turn)

    @property
    def index(self) -> "WorkspaceIndex":
        return self._agent.project.index

    @property
    def trusted_roots(self) -> tuple[Path, ...]:
        setup = self._agent.project.setup
        roots = () if setup.restricted else setup.roots
        return tuple(setup.in_workspace(root) for root in roots if is_trusted(root, setup.folders))

    @property
    def _with_user(self) -> Interaction:
        assert self._interaction is not None, "A subagent is not offered the tools that need this."
        return self._interaction

    async def redraft(self, specs: Sequence[StepSpec], reason: str | None) -> ToolOutput:
        return await self._with_user.tracker.redraft(specs, reason)

    async def ask(self, questions: tuple[Question, ...]) -> ToolOutput:
        return await self._with_user.ask(questions)

    async def propose(self, markdown: str) -> ToolOutput:
        return await self._with_user.propose(markdown)

    def seen_digest(self, path: Path) -> str | None:
        return self._agent.state.seen.get(str(path))

    def seen_text(self, path: Path) -> str | None:
        return self._agent.seen_texts.get(self.seen_digest(path) or "")

    def mark_seen(self, document: Document) -> None:
        texts = self._agent.seen_texts
        texts.pop(document.digest, None)
        texts[document.digest] = document.text
        if len(texts) > _MOST_SEEN_TEXTS:
            del texts[next(iter(texts))]
        if self.seen_digest(document.path) != document.digest:
            self._agent.recorder.record(Seen(path=str(document.path), digest=document.digest))

    def set_todos(self, todos: tuple[Todo, ...]) -> None:
        self._agent.recorder.record(TodosUpdated(todos=todos))
