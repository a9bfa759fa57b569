"""The review of what a turn or a chat changed. It is worked out afresh from the files each time."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from anyio import to_thread

from zengine_lsp.engine.changes.restore import RestorePlan, limits_of, plan_restore
from zengine_lsp.engine.rewind.rewind import message_of
from zengine_lsp.engine.scopes.chat import ChatContext
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.review import ChangeReview, ReviewFile
from zengine_lsp.text.markdown import fenced
from zengine_lsp.text.wording import counted, shortened
from zengine_lsp.workspace.checkpoints.comparing import Comparison, compare, content_id
from zengine_lsp.workspace.checkpoints.versions import CheckpointError

MOST_FILES = 1000
_MOST_CHARACTERS = 8_000_000


@dataclass(frozen=True)
class OpenReview:
    turn_ids: tuple[str, ...]
    restore_plan: RestorePlan
    comparisons: Sequence[Comparison]
    shown: ChangeReview


async def review_of(chat: ChatContext, turn_id: str | None) -> ChangeReview:
    return (await open_review(chat, turn_id)).shown


async def open_review(chat: ChatContext, turn_id: str | None) -> OpenReview:
    file_history = chat.state.file_history
    if turn_id is None:
        title, turn_ids = "All changes of this chat", file_history.turns_from(None)
    else:
        title = f'Changes for "{shortened(message_of(chat, turn_id).text, 60)}"'
        turn_ids = (turn_id,)
    restore_plan = await plan_restore(chat.files, file_history.rows(turn_ids))
    try:
        comparisons = await to_thread.run_sync(
            _compare, chat, restore_plan, frozenset(file_history.kept)
        )
    except CheckpointError as error:
        raise UserError(f"The copies of the files cannot be read: {error}.") from error
    files = tuple(each.shown for each in comparisons)
    notes = [*file_history.gaps(turn_ids), *limits_of(chat.files, restore_plan)]
    if unlisted := sum(not each.is_of_folder for each in restore_plan.file_restores) - len(files):
        notes.append(f"Not listed: {counted(unlisted, 'more file')}. A rewind covers them all.")
    shown = ChangeReview(
        id=content_id("review", *(file.id for file in files)),
        title=title,
        summary=_summary(files),
        notes=tuple(notes),
        files=files,
    )
    return OpenReview(turn_ids, restore_plan, comparisons, shown)


def heading_of(file: ReviewFile) -> str:
    facts = [file.status, f"+{file.added} -{file.removed}" if file.hunks else None, file.note]
    return f"{file.path} ({', '.join(filter(None, facts))})"


def review_markdown(review: ChangeReview) -> str:
    blocks = [f"**{review.title}**: {review.summary}", *review.notes]
    for file in review.files:
        blocks.append(heading_of(file))
        if diff := "".join(hunk.diff for hunk in file.hunks):
            blocks.append(fenced(diff, "diff"))
    return "\n\n".join(blocks)


def _compare(
    chat: ChatContext, restore_plan: RestorePlan, kept: frozenset[str]
) -> list[Comparison]:
    comparisons = []
    room = _MOST_CHARACTERS
    for undoing in [each for each in restore_plan.file_restores if not each.is_of_folder][
        :MOST_FILES
    ]:
        name = chat.workspace.display(Path(undoing.path))
        comparison = compare(undoing, name, kept, restore_plan.contents, room)
        room -= len(comparison.shown.before) + len(comparison.shown.after)
        comparisons.append(comparison)
    return comparisons


def _summary(files: Sequence[ReviewFile]) -> str:
    if not files:
        return "No changes"
    added, removed = sum(file.added for file in files), sum(file.removed for file in files)
    return f"{counted(len(files), 'file')}, +{added:,} -{removed:,}"
