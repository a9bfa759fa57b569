"""`/discard`: removes a worktree without applying it, and asks first if that would lose work."""

from collections.abc import Iterable
from pathlib import Path

from zengine_lsp.engine.changes.files import ChatFiles
from zengine_lsp.engine.record.recorder import new_id
from zengine_lsp.engine.scopes.chat import ChatContext
from zengine_lsp.engine.worktrees.applying import checkout_files
from zengine_lsp.engine.worktrees.lifecycle import attempt, remove
from zengine_lsp.engine.worktrees.readiness import announce, idle_worktree, ignored_work
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.cards import Action, Card
from zengine_lsp.store.card_records import ConfirmDiscard
from zengine_lsp.text.wording import counted, listed
from zengine_lsp.workspace.checkpoints.replaced import note_replaced
from zengine_lsp.workspace.checkpoints.versions import Change
from zengine_lsp.workspace.worktrees.worktree import Worktree

DISCARD = Action(id="discard", label="Discard", key="d", style="danger")
_KEEP = Action(id="dismiss", label="Keep the worktree", key="n", style="primary")
_FAILURE = "The worktree cannot be discarded"


async def discard_worktree(chat: ChatContext, is_confirmed: bool) -> None:
    worktree, name = idle_worktree(chat), new_id("discard")
    if not worktree.exists:
        is_by_hand = chat.state.worktree is not None and chat.state.worktree.removed is None
        sentences = await remove(chat, worktree, name, "discarded") if is_by_hand else []
        text = " ".join(["The worktree is gone, and nothing of it is left in git.", *sentences])
        chat.recorder.notice(text, keep=is_by_hand)
        return
    work = await attempt(_FAILURE, worktree.work)
    paths = [*(str(worktree.top / it) for it in work.files), *await ignored_work(chat, worktree)]
    losses = [f"changes to {listed(paths, chat.workspace.display)}"] if paths else []
    losses += [counted(len(work.commits), "commit")] if work.commits else []
    if losses and not is_confirmed:
        _ask(chat, f"The worktree has work that was not applied: {', and '.join(losses)}.")
        return
    await attempt(_FAILURE, _list_for_recovery, checkout_files(chat), worktree, paths)
    sentences = ["Discarded the worktree and its branch."]
    if paths:
        days = chat.settings.checkpoints.keep_days
        sentences.append(
            f"For {days} days, Undo brings it back, and /recover in an ordinary chat its files."
        )
    sentences += await remove(chat, worktree, name, "discarded")
    announce(chat, name, sentences, is_whole=True)


def _ask(chat: ChatContext, text: str) -> None:
    if not chat.options.attended:
        raise UserError(f"{text} Send /apply to take it, or `/discard anyway`.")
    card = Card(
        id=new_id("card"),
        kind="discard",
        title="Discard this chat's work?",
        text=f"{text} Undo brings it back for {chat.settings.checkpoints.keep_days} days.",
        actions=(DISCARD, _KEEP),
        waiting=False,
    )
    chat.cards.offer(card, ConfirmDiscard(), keep=False)


def _list_for_recovery(files: ChatFiles, worktree: Worktree, paths: Iterable[str]) -> None:
    """Blocking. `/recover` then offers each in the checkout, also once the chat is deleted."""
    contents = files.checkpoints.contents(files.settings)
    changes = [
        Change(str(worktree.outside(Path(path))), contents.on_disk(path, any_size=True), None)
        for path in paths
    ]
    contents.store(change.before for change in changes)
    note_replaced(files.checkpoints.storage, "Discard", changes)
