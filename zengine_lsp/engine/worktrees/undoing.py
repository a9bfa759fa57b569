"""Undoes an apply or a discard. Either way the chat's work is in its worktree again."""

from zengine_lsp.engine.changes.restore import (
    files_of,
    limits_of,
    plan_restore,
    reasons_for_leaving,
    replace_files,
    troubles_of,
)
from zengine_lsp.engine.record.item_actions import UNDO
from zengine_lsp.engine.scopes.chat import ChatContext
from zengine_lsp.engine.worktrees.applying import checkout_files
from zengine_lsp.engine.worktrees.lifecycle import attempt, reopen
from zengine_lsp.engine.worktrees.readiness import idle_worktree
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.events import ItemUpdated
from zengine_lsp.protocol.items import Item
from zengine_lsp.store.checkpoint_records import StoredChange
from zengine_lsp.text.wording import counted


def undoable_notice(chat: ChatContext, item_id: str | None = None) -> Item | None:
    """That item, or else the latest with an Undo, if it tells of an apply or a discard."""
    history = chat.state.worktree
    undoable = (each for each in reversed(chat.state.items.values()) if UNDO in each.actions)
    notice = next((each for each in undoable if item_id in (None, each.id)), None)
    return notice if notice and history and history.tells_of(notice.id) else None


async def undo(chat: ChatContext, notice: Item | None) -> None:
    worktree, history = idle_worktree(chat), chat.state.worktree
    if notice is None or history is None:
        raise UserError("The last thing that can be undone is neither an apply nor a discard.")
    rows, removed = history.applied.get(notice.id), history.removed
    kept = worktree.kept(removed.id) if removed and not worktree.exists else None
    has_copy = kept is not None and kept.facts.exists()
    if rows is None and (removed is None or removed.id != notice.id):
        raise UserError("The chat has had a new worktree since. /recover lists the older files.")
    if rows is None and not has_copy:
        raise UserError("That work is gone, as it is removed after checkpoints.keep_days.")
    sentences, warnings = await _take_out(chat, rows) if rows else ([], [])
    if has_copy:
        await reopen(chat, worktree, kept)
    if worktree.exists:
        earlier = worktree.kept(notice.id)
        await attempt("The worktree cannot be read", worktree.unmark_applied, notice.id, earlier)
        sentences.append("The chat's work is in its worktree again.")
    chat.recorder.record(ItemUpdated(item=notice.model_copy(update={"actions": ()})))
    text = " ".join(["Undone.", *sentences, *warnings])
    chat.recorder.notice(text, "warning" if warnings else "good")


async def _take_out(chat: ChatContext, rows: list[StoredChange]) -> tuple[list[str], list[str]]:
    """What was done in the checkout since stays. Returns what to say, and what to warn of."""
    files = checkout_files(chat)
    async with files.checkpoints.restoring:
        plan = await plan_restore(files, rows)
        restored = await replace_files(files, plan.clean, plan.contents, "Undo")
    conflicts = [each.path for each in plan.conflicts]
    warnings = [*limits_of(files, plan), *troubles_of(files, restored)]
    warnings += reasons_for_leaving(files, plan, conflicts, ())
    return [f"Restored {counted(len(files_of(restored)), 'file')} of your checkout."], warnings
