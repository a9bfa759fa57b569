"""`/apply`: merges a worktree's changes into the checkout, and asks where the two clash."""

from collections.abc import Sequence
from pathlib import Path

from anyio import to_thread

from zengine_lsp.engine.changes.files import ChatFiles
from zengine_lsp.engine.changes.restore import replace_files
from zengine_lsp.engine.record.file_history import path_from_stored, stored_changes, stored_path
from zengine_lsp.engine.record.recorder import new_id
from zengine_lsp.engine.rewind.conflicts import preview_of
from zengine_lsp.engine.scopes.chat import ChatContext
from zengine_lsp.engine.worktrees.lifecycle import attempt, remove
from zengine_lsp.engine.worktrees.readiness import announce, idle_worktree, ignored_work
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.cards import Action, Card
from zengine_lsp.protocol.copying import replace
from zengine_lsp.store.card_records import SettleApplyConflict
from zengine_lsp.store.worktree_records import WorktreeApplied
from zengine_lsp.text.wording import counted, listed
from zengine_lsp.workspace.checkpoints.comparing import content_id
from zengine_lsp.workspace.checkpoints.contents import VersionReader
from zengine_lsp.workspace.checkpoints.versions import is_a, spell
from zengine_lsp.workspace.worktrees.merging import Clash, FileMerge, file_merges, folder_writes
from zengine_lsp.workspace.worktrees.worktree import Worktree

APPLY_ARGUMENTS = ("both", "anyway")
_FAILURE = "The worktree cannot be applied"
_WHY: dict[Clash, str] = {
    "lines": "The chat and your checkout changed the same lines.",
    "file": "The chat and your checkout both changed it, in ways that cannot be merged.",
    "uncommitted": "The chat took back a change that you had not committed when it began.",
}


def checkout_files(chat: ChatContext) -> ChatFiles:
    """For writing to the user's checkout, through their editor and with copies kept."""
    checkout = chat.project.checkout
    return replace(chat.files, workspace=checkout.workspace, checkpoints=checkout.checkpoints)


async def apply_worktree(chat: ChatContext, choice: str) -> None:
    """`choice` is one of `APPLY_ARGUMENTS`, which answers every conflict, or empty."""
    worktree, files = idle_worktree(chat), checkout_files(chat)
    if not worktree.exists:
        raise UserError(_why_gone(chat, worktree))
    applying = _Applying(chat, worktree, new_id("apply"))
    async with files.checkpoints.restoring:
        merges = await applying.merges()
        if not merges:
            text = "The worktree has no changes to apply. /discard removes it."
            chat.recorder.notice(text, keep=False)
            return
        merges = [_decided(each, choice) for each in merges]
        if (clashing := [it.path for it in merges if it.clash]) and not chat.options.attended:
            raise UserError(
                f"Nothing was applied, as the chat's changes clash with yours in "
                f"{listed(clashing, files.workspace.display)}. `/apply both` keeps both sides' "
                "lines, and `/apply anyway` takes the chat's."
            )
        await applying.take([each for each in merges if each.clash is None])
    await applying.go_on()


async def answer_conflict(chat: ChatContext, conflict: SettleApplyConflict, action: str) -> None:
    worktree = idle_worktree(chat)
    applying = _Applying(
        chat, worktree, conflict.apply_id, list(map(path_from_stored, conflict.left))
    )
    async with checkout_files(chat).checkpoints.restoring:
        open_ones = await applying.open_ones()
        chosen = open_ones if action in ("restoreAll", "keepAll") else open_ones[:1]
        if conflict.files_id != _files_id(open_ones):
            chat.recorder.notice("Not applied: it changed while you were asked.", "warning")
        elif action in ("keep", "keepAll"):
            applying.left += (each.path for each in chosen)
        else:
            choice = "both" if action == "both" else "anyway"
            await applying.take([_decided(each, choice) for each in chosen])
    await applying.go_on()


class _Applying:
    def __init__(
        self, chat: ChatContext, worktree: Worktree, apply_id: str, left: Sequence[str] = ()
    ) -> None:
        self.left = list(left)
        """The paths that the user left as they are, or that could not be written."""
        self._chat = chat
        self._worktree = worktree
        self._id = apply_id
        self._files = checkout_files(chat)
        self._contents: VersionReader = self._files.checkpoints.contents(self._files.settings)

    async def merges(self) -> list[FileMerge]:
        unsaved = self._files.workspace.buffers.modified()
        return await attempt(_FAILURE, file_merges, self._worktree, unsaved, self._contents)

    async def open_ones(self) -> list[FileMerge]:
        return [it for it in await self.merges() if it.clash and it.path not in self.left]

    async def take(self, merges: Sequence[FileMerge]) -> None:
        """The caller holds `Checkpoints.restoring`."""
        too_large = {each.path for each in merges if is_a("uncopied", each.wanted)}
        writes = [it.write for it in merges if it.wanted != it.now and it.path not in too_large]
        folders = folder_writes(self._worktree, writes, self._contents)
        writes = [*writes, *await attempt(_FAILURE, list, folders)]
        restored = await replace_files(self._files, writes, self._contents, "Apply")
        changes = stored_changes(restored.changes)
        self._chat.recorder.record(WorktreeApplied(id=self._id, changes=changes))
        failures = {**restored.failures, **dict.fromkeys(too_large, "Too large or not readable")}
        taken = {each.name: each.state for each in merges if each.path not in failures}
        await attempt(_FAILURE, self._worktree.mark_applied, self._id, taken)
        self.left += failures
        display = self._files.workspace.display
        warnings = [f"{display(Path(it))} was not applied: {why}." for it, why in failures.items()]
        if restored.unsaved:
            names = listed(restored.unsaved, display)
            warnings.append(f"Applied in the editor, and not saved yet: {names}.")
        if restored.disputed:
            names = listed(restored.disputed, display)
            warnings.append(f"Applied on disk, but the editor holds another text: {names}.")
        if warnings:
            self._chat.recorder.notice(" ".join(warnings), "warning")

    async def go_on(self) -> None:
        """Ask about the next conflict, or else finish."""
        chat, worktree, display = self._chat, self._worktree, self._files.workspace.display
        remaining = await self.merges()
        taken = (await attempt(_FAILURE, worktree.base)).applied.get(self._id, {})
        names = listed((str(worktree.checkout.top / name) for name in taken), display)
        sentences = [f"Applied {counted(len(taken), 'file')} to your checkout: {names}."]
        if remaining:
            rest = listed((each.path for each in remaining), display)
            sentences = sentences if taken else []
            sentences.append(f"Not applied, and still in the worktree: {rest}.")
        else:
            ignored = await ignored_work(chat, worktree)
            sentences.append("Nothing is staged or committed. The worktree is removed.")
            sentences += await remove(chat, worktree, self._id, "applied")
            if ignored:
                sentences.append(
                    f"Left out, as git ignores them: {listed(ignored, chat.workspace.display)}. "
                    f"They are kept in {worktree.kept(self._id).files}."
                )
        announce(chat, self._id, sentences, is_whole=not remaining)
        open_ones = [each for each in remaining if each.clash and each.path not in self.left]
        if open_ones and chat.options.attended:
            await self._ask(open_ones)

    async def _ask(self, open_ones: Sequence[FileMerge]) -> None:
        first, count = open_ones[0], len(open_ones)
        assert first.clash is not None
        actions = [Action(id="restore", label="Apply it anyway", key="r", style="danger")]
        if first.with_both is not None:
            detail = "Your lines, and then the chat's."
            actions.insert(0, Action(id="both", label="Keep both", key="b", detail=detail))
        if count > 1:
            actions += (
                Action(id="restoreAll", label=f"Apply all {count:,}", key="a", style="danger"),
                Action(id="keepAll", label=f"Leave all {count:,}", key="e"),
            )
        actions.append(Action(id="keep", label="Leave it as it is", key="l", style="primary"))
        effect = "deletes it" if first.wanted is None else "takes the chat's side"
        card = Card(
            id=new_id("card"),
            kind="rewindConflict",
            title=f"{self._files.workspace.display(Path(first.path))} has a conflict",
            text=f"{_WHY[first.clash]} Applying it anyway {effect}. Undo brings it all back.",
            preview=await to_thread.run_sync(preview_of, first.write, self._contents),
            actions=tuple(actions),
            waiting=False,
        )
        purpose = SettleApplyConflict(
            apply_id=self._id,
            left=tuple(map(stored_path, self.left)),
            files_id=_files_id(open_ones),
        )
        self._chat.cards.offer(card, purpose, keep=False)


def _decided(merge: FileMerge, choice: str) -> FileMerge:
    if choice == "both" and merge.with_both is not None:
        return replace(merge, wanted=merge.with_both, clash=None)
    return replace(merge, clash=None) if choice == "anyway" else merge


def _files_id(merges: Sequence[FileMerge]) -> str:
    return content_id("files", *(f"{it.path} {spell(it.now)} {spell(it.wanted)}" for it in merges))


def _why_gone(chat: ChatContext, worktree: Worktree) -> str:
    if chat.state.worktree is not None and (removed := chat.state.worktree.removed):
        return f"The worktree was {removed.state} already. A new message starts a new one."
    return (
        f"{worktree.top} was removed by hand, so there is nothing to apply. /discard clears what "
        "is left of it from git."
    )
