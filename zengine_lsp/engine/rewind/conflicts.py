"""Asks about each file that a rewind left alone because somebody has changed it since.

A card's id holds all that its answer needs, so the card still works after the chat is reopened.
"""

from pathlib import Path

from anyio import to_thread

from zengine_lsp.context.compaction import middle_cut
from zengine_lsp.engine.changes.restore import (
    RestorePlan,
    carry_out,
    files_of,
    plan_restore,
    troubles_of,
)
from zengine_lsp.engine.record.file_history import Restoration
from zengine_lsp.engine.scopes.chat import Desk
from zengine_lsp.protocol.cards import Action, Card, CodePreview
from zengine_lsp.protocol.events import CardClosed, CardOpened
from zengine_lsp.text.wording import counted
from zengine_lsp.workspace.changes import FileChange
from zengine_lsp.workspace.checkpoints.comparing import LONGEST_TEXT, new_id
from zengine_lsp.workspace.checkpoints.contents import VersionReader
from zengine_lsp.workspace.checkpoints.undoing import FileRestore
from zengine_lsp.workspace.checkpoints.versions import spell

KIND = "rewindConflict"
_LONGEST_DIFF = 20_000


def withdraw_rewind_cards(desk: Desk) -> None:
    for card in list(desk.state.cards.values()):
        if card.kind.startswith("rewind"):
            desk.recorder.record(CardClosed(card_id=card.id))


async def ask_about_conflicts(desk: Desk, restoration_id: str) -> None:
    """Open the card of the next file, if there is one."""
    restoration = desk.state.ledger.restorations.get(restoration_id)
    if restoration is None or not restoration.conflicts or not desk.host.attended:
        return
    prospect, open_ones = await _open_conflicts(desk, restoration)
    if not open_ones:
        return
    first, count = open_ones[0], len(open_ones)
    name = desk.workspace.display(Path(first.path))
    actions = [Action(id="restore", label="Restore it anyway", key="r", style="danger")]
    if count > 1:
        actions += (
            Action(id="restoreAll", label=f"Restore all {count:,}", key="a", style="danger"),
            Action(id="keepAll", label=f"Leave all {count:,}", key="e"),
        )
    actions.append(Action(id="keep", label="Leave it as it is", key="l", style="primary"))
    effect = "deletes it" if first.wanted is None else "takes out the later changes that clash"
    card = Card(
        id=_card_id(restoration, open_ones),
        kind=KIND,
        title=f"{name} was changed again",
        text=f"The two changes cannot be merged. Restoring {effect}. Undo brings it all back.",
        preview=await to_thread.run_sync(_preview, first, prospect.contents),
        actions=tuple(actions),
        waiting=False,
    )
    desk.recorder.record(CardOpened(card=card))


async def answer_conflict(desk: Desk, card_id: str, action: str) -> list[str]:
    """Returns the files that were restored."""
    restoration = desk.state.ledger.restorations[card_id.partition("/")[0]]
    files: list[str] = []
    async with desk.host.checkpoints.restoring:
        prospect, open_ones = await _open_conflicts(desk, restoration)
        is_restoring = action.startswith("restore")
        if is_restoring and card_id != _card_id(restoration, open_ones):
            desk.recorder.notice("Not restored: it changed while you were asked.", "warning")
        else:
            count = len(open_ones) if action.endswith("All") else 1
            wanted = open_ones[:count] if is_restoring else []
            settles, rest = [it.path for it in wanted], [it.path for it in open_ones[count:]]
            restored = await carry_out(desk, restoration, prospect, wanted, settles, rest)
            files = files_of(restored)
            if troubles := troubles_of(desk, restored):
                desk.recorder.notice(" ".join(troubles), "warning")
            elif files:
                desk.recorder.notice(f"Restored {counted(len(files), 'file')}.")
    await ask_about_conflicts(desk, restoration.id)
    return files


async def _open_conflicts(
    desk: Desk, restoration: Restoration
) -> tuple[RestorePlan, list[FileRestore]]:
    paths = set(restoration.conflicts)
    rows = [row for row in desk.state.ledger.rows_undone_by(restoration) if row[0] in paths]
    prospect = await plan_restore(desk, rows)
    return prospect, [each for each in prospect.file_restores if each.is_possible]


def _card_id(restoration: Restoration, conflicts: list[FileRestore]) -> str:
    states = (f"{each.path} {spell(each.now)}" for each in conflicts)
    return f"{restoration.id}/{new_id('files', *states)}"


def _preview(undoing: FileRestore, contents: VersionReader) -> CodePreview | None:
    """What restoring would do."""
    now, wanted = contents.text(undoing.now), contents.text(undoing.wanted)
    if (undoing.now and not now) or (undoing.wanted and not wanted):
        return None
    before, after = now.text if now else "", wanted.text if wanted else ""
    if max(len(before), len(after)) > LONGEST_TEXT:
        return None
    diff = FileChange(Path(undoing.path), before, after).diff
    return CodePreview(text=middle_cut(diff, _LONGEST_DIFF), language="diff")
