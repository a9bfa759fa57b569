"""The base class of Write, Edit, MultiEdit and NotebookEdit, which only compute the new text."""

from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from anyio import CancelScope, to_thread

from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.copying import replace
from zengine_lsp.text.wording import clipped, counted
from zengine_lsp.tools.files.new_errors import ErrorWatch
from zengine_lsp.tools.files.placeholders import refuse_placeholders
from zengine_lsp.tools.tool import ArgumentsT, Reviewed, Tool, ToolContext, ToolError, ToolOutput
from zengine_lsp.workspace.buffers import comparable
from zengine_lsp.workspace.changes import FileChange
from zengine_lsp.workspace.documents import Document, check_new_characters, check_writable
from zengine_lsp.workspace.errors import StaleChangeError, WorkspaceError
from zengine_lsp.workspace.rebasing import rebased
from zengine_lsp.workspace.workspace import Written

_LONGEST_OTHER_CHANGE = 3_000
_LONGEST_HUNK = 600
_MOST_LISTED_HUNKS = 20
_DEEPEST_PATH = 100
_MOST_WRITES = 200
_READ_FIRST = "Read the part that you will change, then try again. Both can be in one reply."

Rewrite = Callable[[Any, Path, str | None], str]


class FileWritingTool(Tool[ArgumentsT]):
    matches_again: ClassVar[bool] = True
    """Whether the call still means the same when the file changes during approval."""
    edits_lines: ClassVar[bool] = True
    """False where the lines of the file are not the lines that the model wrote."""

    @abstractmethod
    def target(self, arguments: ArgumentsT) -> str:
        """The path, as the call spells it."""

    @abstractmethod
    def rewrite(self, arguments: ArgumentsT, path: Path, text: str | None) -> str:
        """The new text, given the present one or None for no file. It runs in a thread."""

    def title(self, arguments: ArgumentsT, context: ToolContext) -> str:
        return context.workspace.display(context.workspace.locate(self.target(arguments)).named)

    def access(self, arguments: ArgumentsT, context: ToolContext) -> Access:
        use = context.workspace.locate(self.target(arguments))
        if len(use.real.parts) > _DEEPEST_PATH:
            raise ToolError(f"The path is over {_DEEPEST_PATH} folders deep. Use a shorter one.")
        return Access(self.name, "change", writes=(use,))

    async def propose(
        self, arguments: ArgumentsT, context: ToolContext, rewrite: Rewrite | None = None
    ) -> FileChange:
        """`rewrite` stands in for the tool's own."""
        use = context.workspace.locate(self.target(arguments))
        path, name = use.real, context.workspace.display(use.named)
        document = await context.workspace.read_if_present(path)
        if document is not None:
            seen = context.chat.seen_digest(path)
            if seen is None:
                raise ToolError(
                    f"{name} is there, but you have not read it: Grep does not count. {_READ_FIRST}"
                )
            if seen != document.digest:
                if change := await self._beside_typing(arguments, context, document, rewrite):
                    return change
                raise ToolError(f"{name} has changed since you read it. {_READ_FIRST}")
        return await to_thread.run_sync(
            self._change, arguments, path, document, rewrite, abandon_on_cancel=True
        )

    async def run(self, arguments: ArgumentsT, context: ToolContext) -> ToolOutput:
        workspace = context.workspace
        named = workspace.locate(self.target(arguments)).named
        name = workspace.display(named)
        reviewed = context.reviewed or Reviewed(await self.propose(arguments, context))
        accepted = _partial_choice(reviewed)
        expected = reviewed.change
        if accepted is not None:
            expected = await to_thread.run_sync(expected.only, accepted)
        if accepted == frozenset():
            raise ToolError(
                f"The user rejected every hunk, so {name} is unchanged. Do not make the edit again."
            )
        if expected.after == expected.before:
            return ToolOutput(f"{name} already has this text.", "no change")

        # The editor is asked first, so that the user's typing meanwhile is still matched again.
        watch = await ErrorWatch.begin(workspace, expected.path)
        try:
            change, written = await self._write(arguments, context, expected, accepted is not None)
        except ToolError as error:
            # The model will try again, and must not bring back what was rejected.
            choice = "" if accepted is None else f"\n{_hunk_report(reviewed.change, accepted)}"
            raise ToolError(f"{error}{choice}") from error
        # A change that is written as it was proposed has its comparison already.
        if change is not reviewed.change:
            with CancelScope(shield=True):
                await to_thread.run_sync(change.preview, name)
        preview, first_line = change.preview(name), change.first_line

        verb = "Created" if change.before is None else "Edited"
        summary = f"+{preview.added} -{preview.removed}"
        report = [f"{verb} {name} ({summary})."]
        if accepted is not None:
            report.append(_hunk_report(reviewed.change, accepted))
        notice = None
        if not written.saved:
            notice = (
                f"The edit to {name} is in the editor but not saved yet: {written.unsaved_reason}. "
                "Commands see the old text until it is saved."
            )
            report.append(notice)
        elif written.had_typing:
            notice = f"{name} was saved with your unsaved typing, so that commands see the edit."
        report += await _catch_up(context, expected, written.document)
        report += await watch.report()
        return ToolOutput(
            "\n".join(report),
            summary,
            preview=preview,
            link=workspace.link(named, first_line),
            changed=(change.path,),
            notice=notice,
        )

    def _change(
        self,
        arguments: ArgumentsT,
        path: Path,
        document: Document | None,
        rewrite: Rewrite | None = None,
    ) -> FileChange:
        before = document.text if document else None
        after = (rewrite or self.rewrite)(arguments, path, before)
        if before is not None and rewrite is None and self.edits_lines:
            refuse_placeholders(before, after)
        change = FileChange(path, before, after, is_fixed=rewrite is not None)
        try:
            # The user is not asked about a change that cannot be written.
            check_writable(document, change.after)
            check_new_characters(document, change.after)
        except WorkspaceError as error:
            raise ToolError(str(error)) from error
        # The comparison is made here, off the event loop, and the change remembers it.
        change.preview("")
        return change

    async def _beside_typing(
        self,
        arguments: ArgumentsT,
        context: ToolContext,
        document: Document,
        rewrite: Rewrite | None,
    ) -> FileChange | None:
        """The change to the text that the model read, carried over what the user has typed since.

        None if the model must read the file again.
        """
        path, seen = document.path, context.chat.seen_text(document.path)
        # The buffer may have gained another key since the document was taken from it.
        is_typed = document.unsaved or context.workspace.buffers.is_users(path, document.text)
        if seen is None or not is_typed or not self.edits_lines:
            return None

        def carry_over() -> FileChange | None:
            if len(_diff_of_others(path, seen, document.text)) > _LONGEST_OTHER_CHANGE:
                return None
            meant = self._change(arguments, path, replace(document, text=seen), rewrite)
            after = rebased(seen, meant.after, document.text)
            if after is None or after == document.text:
                return None
            change = replace(meant, before=document.text, after=after)
            change.preview("")
            return change

        with suppress(ToolError):
            return await to_thread.run_sync(carry_over, abandon_on_cancel=True)
        return None

    async def _write(
        self, arguments: ArgumentsT, context: ToolContext, approved: FileChange, is_partial: bool
    ) -> tuple[FileChange, Written]:
        """A keystroke that crosses the change on its way refuses it, so it is sent again."""
        may_match = self.matches_again and not (is_partial or approved.is_fixed)
        may_merge = is_partial or (self.edits_lines and not approved.is_fixed)
        for _ in range(_MOST_WRITES):
            change = await self._current(arguments, context, approved, may_merge, may_match)
            with suppress(StaleChangeError):
                return change, await context.workspace.write(change)
            # An editor may have made the edit after all, and matching again could make it twice.
            approved, may_match = change, False
        name = self.title(arguments, context)
        raise ToolError(f"{name} keeps changing, so nothing was written. Try again later.")

    async def _current(
        self,
        arguments: ArgumentsT,
        context: ToolContext,
        approved: FileChange,
        may_merge: bool,
        may_match: bool,
    ) -> FileChange:
        """Returns the approved change, as it applies to the text that the file holds now."""
        use = context.workspace.locate(self.target(arguments))
        name = context.workspace.display(use.named)
        if use.real != approved.path:
            raise ToolError(f"{name} now leads to another file. Read it, then try again.")
        document = await context.workspace.read_if_present(approved.path)
        if (document.text if document else None) == approved.before:
            return approved
        changed = f"{name} changed while the edit was waiting, so nothing was written."
        if may_merge and document is not None and approved.before is not None:
            text = await to_thread.run_sync(rebased, approved.before, approved.after, document.text)
            if text is not None:
                return FileChange(approved.path, document.text, text)
        if not may_match:
            raise ToolError(f"{changed} Read it, then try again.")
        try:
            return await to_thread.run_sync(
                self._change, arguments, approved.path, document, abandon_on_cancel=True
            )
        except ToolError as error:
            raise ToolError(f"{changed} {error}") from error


def _partial_choice(reviewed: Reviewed) -> frozenset[int] | None:
    """The accepted hunks, or None when that is all of them."""
    if reviewed.hunks is None:
        return None
    every = frozenset(range(reviewed.change.hunk_count))
    return None if every <= reviewed.hunks else reviewed.hunks & every


def _hunk_report(proposed: FileChange, accepted: frozenset[int]) -> str:
    rejected = frozenset(range(proposed.hunk_count)) - accepted
    lines = [
        f"The user accepted {len(accepted)} of {counted(proposed.hunk_count, 'hunk')}. "
        "Do not make the rejected changes again unless asked."
    ]
    for heading, indexes in (("Accepted:", sorted(accepted)), ("Rejected:", sorted(rejected))):
        lines.append(heading)
        for position, index in enumerate(indexes):
            diff = proposed.hunk_diff(index).rstrip("\n")
            is_listed = position < _MOST_LISTED_HUNKS
            lines.append(clipped(diff, _LONGEST_HUNK) if is_listed else diff.partition("\n")[0])
    return "\n".join(lines)


async def _catch_up(context: ToolContext, change: FileChange, document: Document) -> list[str]:
    """Mark the file as seen, once the model has been shown all that others did to it."""
    seen = context.chat.seen_text(document.path)

    def news() -> str:
        expected = change.after
        if seen is not None and change.before not in (None, seen):
            # The model's own picture of the file lacks what was typed since it read it.
            expected = rebased(change.before or "", change.after, seen) or seen
        return _diff_of_others(document.path, expected, document.text)

    diff = ""
    if (change.before, change.after) != (seen, document.text):
        with CancelScope(shield=True):
            diff = await to_thread.run_sync(news)
    if len(diff) > _LONGEST_OTHER_CHANGE:
        return ["The user or a formatter changed the file too. Read it before you edit it again."]
    context.chat.mark_seen(document)
    return ["The user or a formatter changed the file too:", diff.rstrip("\n")] if diff else []


def _diff_of_others(path: Path, expected: str, found: str) -> str:
    before, after = comparable(expected), comparable(found)
    return "" if before == after else FileChange(path, f"{before}\n", f"{after}\n").diff


def require_text(text: str | None) -> str:
    if text is None:
        raise ToolError("The file does not exist. Check the path, or create the file with Write.")
    return text
