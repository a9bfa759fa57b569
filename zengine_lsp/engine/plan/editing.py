"""The user's hand on a running plan: pauses, reviews and edits."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

import anyio

from zengine_lsp.context import notes
from zengine_lsp.engine.plan.enforcing import guard_running
from zengine_lsp.engine.plan.tracker import PlanTracker
from zengine_lsp.engine.scopes.chat import ChatContext
from zengine_lsp.engine.scopes.turn import TurnState
from zengine_lsp.planning.document import SUFFIX, PlanLine, lines_of, parse, readable_lines, render
from zengine_lsp.planning.editing import edit_lines
from zengine_lsp.planning.revising import revise
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.commands import EditPlan
from zengine_lsp.protocol.events import PlanPaused, PlanResumed
from zengine_lsp.workspace.changes import FileChange
from zengine_lsp.workspace.errors import WorkspaceError
from zengine_lsp.workspace.workspace import Workspace


class PlanEditor:
    def __init__(self, turn: TurnState, tracker: PlanTracker) -> None:
        self._turn = turn
        self._tracker = tracker
        self._agent = turn.agent
        self._live = turn.agent.recorder.live
        self._resumed = anyio.Event()
        self._is_requested = False
        self.reworded: set[int] = set()
        """Steps whose new wording the model has not seen yet."""

    @property
    def is_paused(self) -> bool:
        return self._live.paused_on is not None

    def request_pause(self) -> None:
        """While a card waits, the turn stands still anyway, so the plan opens at once."""
        self._is_requested = not self.is_paused
        if self._is_requested and any(card.waiting for card in self._agent.state.cards.values()):
            self._pause()

    def is_due(self, before_pass: bool) -> bool:
        return self._is_requested or self.is_paused or (before_pass and self._agent.state.review)

    async def boundary(self, before_pass: bool) -> None:
        """The one place where a turn stops for the user to edit its plan."""
        if not self.is_due(before_pass):
            return
        if not self.is_paused:
            self._pause()
        await self._resumed.wait()

    async def end_pause(self) -> None:
        """For a turn that ends while it is paused. What the user has removed stays removed."""
        if (path := self._live.paused_on) is None:
            return
        with suppress(WorkspaceError):
            if (document := await self._agent.workspace.read_if_present(path)) is not None:
                plan, tools = self._tracker.plan, self._turn.lookups.tools
                self._apply(readable_lines(document.text, plan, tools))
                await self._guard_running_commands()
        self._unpause()

    async def resume(self) -> None:
        path = self._live.paused_on
        if path is None:
            # Resuming before the pause has landed takes the request back.
            self._is_requested = False
            return
        _, lines = await read_plan_file(self._agent.workspace, path, self._turn.lookups.tools)
        if self._live.paused_on == path:
            self._apply(lines)
            self._unpause()
            self._resumed.set()
            await self._guard_running_commands()

    async def edit(self, command: EditPlan) -> None:
        """While paused, the document is the plan, so the edit is made to what it holds."""
        if command.version != self._agent.state.plan_version:
            raise UserError(
                "The plan has changed since you saw it, so the edit was not applied. Look at it "
                "again, and redo the edit."
            )
        lookups, workspace = self._turn.lookups, self._agent.workspace
        path = self._live.paused_on
        if path is None:
            plan = self._tracker.plan
            self._apply(edit_lines(plan, lines_of(plan), command.edits, lookups))
            await self._guard_running_commands()
            return
        text, typed = await read_plan_file(workspace, path, lookups.tools)
        lines = edit_lines(self._tracker.plan, typed, command.edits, lookups)
        revised = revise(self._tracker.plan, lines, lookups).plan
        await rewrite_plan_file(workspace, path, text, lines_of(revised))
        if self._live.paused_on == path:
            self._apply(lines)
            await self._guard_running_commands()

    async def _guard_running_commands(self) -> None:
        await guard_running(self._turn, lambda: self._tracker.plan)

    def _apply(self, lines: Sequence[PlanLine]) -> None:
        revision = revise(self._tracker.plan, lines, self._turn.lookups)
        self._tracker.update(revision.plan)
        if not revision.changes:
            return
        self.reworded |= revision.reworded
        self._turn.hear(*revision.words)
        self._turn.notes.append(notes.plan_edited(revision.changes, revision.plan.steps))
        self._agent.recorder.notice(f"Plan edited: {'; '.join(revision.changes)}.")
        self._agent.cards.withdraw_moot()

    def _pause(self) -> None:
        self._is_requested = False
        path = create_plan_file(self._agent.chat, "plan", lines_of(self._tracker.plan))
        self._resumed = anyio.Event()
        self._live.paused_on = path
        self._tracker.save()
        self._agent.recorder.show(PlanPaused(uri=path.as_uri()))

    def _unpause(self) -> None:
        path, self._live.paused_on = self._live.paused_on, None
        if path is not None:
            self._tracker.save()
            self._agent.recorder.show(PlanResumed(uri=path.as_uri()))


def create_plan_file(chat: ChatContext, name: str, lines: Sequence[PlanLine]) -> Path:
    return chat.folder.new_document(f"{name}{SUFFIX}", chat.recorder.keys.redact(render(lines)))


async def read_plan_file(
    workspace: Workspace, path: Path, tools: Collection[str]
) -> tuple[str, tuple[PlanLine, ...]]:
    """The text and the steps of the open buffer, else of the file. Errors raise `UserError`."""
    try:
        document = await workspace.read_if_present(path)
    except WorkspaceError as error:
        raise UserError(f"The plan cannot be read. {error}") from error
    if document is None:
        raise UserError(f"The plan {path} does not exist. Create it, with one step a line.")
    parsed = parse(document.text, tools)
    if parsed.errors:
        listed = "\n".join(f"{path.name} {error}" for error in parsed.errors[:5])
        raise UserError(f"The plan has errors, so nothing was applied.\n{listed}")
    return document.text, parsed.lines


async def rewrite_plan_file(
    workspace: Workspace, path: Path, before: str, lines: Sequence[PlanLine]
) -> None:
    try:
        await workspace.write(FileChange(path, before, render(lines)))
    except WorkspaceError as error:
        raise UserError(
            "The plan document could not be updated, so nothing was applied. Edit it as text, or "
            "try again."
        ) from error
