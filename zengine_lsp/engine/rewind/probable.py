"""Asks before a rewind or a revert takes what only probably was a command's doing."""

from collections.abc import Callable, Sequence
from pathlib import Path

from zengine_lsp.engine.changes.restore import plan_restore, take_back
from zengine_lsp.engine.record.file_history import Restoration
from zengine_lsp.engine.record.recorder import new_id
from zengine_lsp.engine.rewind.conflicts import ask_about_conflicts
from zengine_lsp.engine.scopes.chat import ChatContext
from zengine_lsp.protocol.cards import Action, Card, CodePreview
from zengine_lsp.store.card_records import SettleProbable
from zengine_lsp.text.wording import counted, listed
from zengine_lsp.workspace.checkpoints.undoing import FileRestore

WHY_PROBABLE = "Changed while a command ran, so probably by it"
_MOST_LISTED = 1000


def list_of(restores: Sequence[FileRestore], display: Callable[[Path], str]) -> CodePreview:
    """A line for each file, with what taking its change back would do."""
    lines = [
        f"{'delete ' if each.wanted is None else 'restore'} {display(Path(each.path))}"
        for each in restores[:_MOST_LISTED]
    ]
    more = [f"and {len(restores) - _MOST_LISTED:,} more"] if restores[_MOST_LISTED:] else []
    return CodePreview(text="\n".join([*lines, *more]), language="text")


async def ask_about_rest(chat: ChatContext, restoration_id: str) -> None:
    """Open the card for what a rewind or a revert has left, if it has left anything."""
    history = chat.state.file_history
    restoration = history.restorations.get(restoration_id)
    if restoration is None or not chat.options.attended:
        return
    paths = set(restoration.left)
    rows = [row for row in history.rows_undone_by(restoration) if row[0] in paths]
    restores = (await plan_restore(chat.files, rows)).file_restores if rows else ()
    left = [each for each in restores if each.is_shown]
    if not left:
        await ask_about_conflicts(chat, restoration_id)
        return
    names = listed((each.path for each in left), chat.workspace.display)
    card = Card(
        id=new_id("card"),
        kind="rewindConflict",
        title=f"Also take back {counted(len(left), 'file')}?",
        text=f"{WHY_PROBABLE}: {names}. Another program could have done that too.",
        preview=list_of(left, chat.workspace.display),
        actions=(
            Action(id="restore", label="Take these back too", key="t", style="primary"),
            Action(id="keep", label="Leave them", key="l"),
        ),
        waiting=False,
    )
    chat.cards.offer(card, SettleProbable(restoration_id=restoration_id))


async def take_rest(chat: ChatContext, restoration: Restoration) -> list[str]:
    """Take back what was left as probable. Returns the files that were restored."""
    files, warnings = await take_back(chat.files, restoration, "take", restoration.left)
    text = " ".join([f"Restored {counted(len(files), 'more file')}.", *warnings])
    chat.recorder.notice(text, "warning" if warnings else "neutral")
    await ask_about_conflicts(chat, restoration.id)
    return files
