"""What becomes of a worktree when its chat is deleted, or was never used."""

from contextlib import closing

from zengine_lsp.engine.record.recorder import new_id
from zengine_lsp.engine.worktrees.lifecycle import attempt
from zengine_lsp.protocol.base import UserError
from zengine_lsp.store.chats import ChatFolder
from zengine_lsp.store.journal import encode
from zengine_lsp.store.records import Titled
from zengine_lsp.workspace.worktrees.worktree import Worktree

_FAILURE = "The chat's worktree cannot be removed"


async def require_no_work(worktree: Worktree) -> None:
    work = await attempt(_FAILURE, worktree.work) if worktree.exists else None
    if work:
        raise UserError(
            "This chat's worktree has work that was not applied. Send /apply or /discard in the "
            "chat, then delete it."
        )


async def retire(worktree: Worktree, keep_days: int) -> None:
    """What earlier removals kept stays until it lapses."""
    if worktree.exists or await attempt(_FAILURE, worktree.is_left_over):
        await attempt(_FAILURE, worktree.remove, new_id("deleted"), keep_days)


async def drop_unused(folder: ChatFolder, worktree: Worktree, keep_days: int) -> None:
    """The caller holds the chat's lock. If the user worked there by hand, the chat is listed."""
    try:
        await require_no_work(worktree)
        await retire(worktree, keep_days)
    except UserError:
        with closing(folder.open_journal()) as journal:
            journal.append(encode(Titled(title=f"Worktree {worktree.branch}")))
