"""All that a tool may know of its chat and turn, and do to them."""

from functools import partial
from pathlib import Path

from zengine_lsp.config.trust import is_trusted
from zengine_lsp.engine.advice.relevance import advised_excerpt, advised_first
from zengine_lsp.engine.calls.interaction import Interaction
from zengine_lsp.engine.plan.tracker import PlanTracker
from zengine_lsp.engine.scopes.turn import TurnState
from zengine_lsp.protocol.events import TodosUpdated
from zengine_lsp.protocol.plan import Todo
from zengine_lsp.store.records import Seen


class TurnToolHost:
    def __init__(self, course: TurnState, executor: PlanTracker) -> None:
        self._desk = course.desk
        interaction = Interaction(course, executor)
        self.index = course.desk.host.index
        self.jobs = course.desk.jobs
        self.may_read = course.desk.may_read
        self.is_protected = course.desk.is_protected
        self.new_artifact = course.desk.folder.new_artifact
        self.telling_excerpt = partial(advised_excerpt, course)
        self.useful_first = partial(advised_first, course)
        self.redraft = executor.redraft
        self.ask = interaction.ask
        self.propose = interaction.propose

    @property
    def trusted_roots(self) -> tuple[Path, ...]:
        host = self._desk.host
        roots = () if host.restricted else host.workspace.roots
        return tuple(root for root in roots if is_trusted(root, host.folders))

    def seen_digest(self, path: Path) -> str | None:
        return self._desk.state.seen.get(str(path))

    def mark_seen(self, path: Path, digest: str) -> None:
        if self.seen_digest(path) != digest:
            self._desk.recorder.record(Seen(path=str(path), digest=digest))

    def set_todos(self, todos: tuple[Todo, ...]) -> None:
        self._desk.recorder.record(TodosUpdated(todos=todos))
