"""`/apply` and `/discard`, and the `/rewind undo` that may mean one of them."""

from zengine_lsp.engine.commands.command import ChatControls
from zengine_lsp.engine.rewind.controls import rewind_command
from zengine_lsp.engine.worktrees.applying import apply_worktree
from zengine_lsp.engine.worktrees.discarding import discard_worktree
from zengine_lsp.engine.worktrees.undoing import undo, undoable_notice


async def apply(actor: ChatControls, argument: str) -> None:
    if argument == "undo":
        await undo(actor.chat, undoable_notice(actor.chat))
    else:
        await apply_worktree(actor.chat, argument)


async def discard(actor: ChatControls, argument: str) -> None:
    if argument == "undo":
        await undo(actor.chat, undoable_notice(actor.chat))
    else:
        await discard_worktree(actor.chat, is_confirmed=argument == "anyway")


async def rewind(actor: ChatControls, argument: str) -> None:
    if argument.lower() == "undo" and (notice := undoable_notice(actor.chat)):
        await undo(actor.chat, notice)
    else:
        await rewind_command(actor, argument)
