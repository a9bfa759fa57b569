"""What the user does in a review: keeps changes, reverts them, and sends comments."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from anyio import to_thread

from zengine_lsp.engine.changes.restore import carry_out, files_of, troubles_of
from zengine_lsp.engine.chat.actor import IN_USE, ChatActor
from zengine_lsp.engine.record.file_history import Restoration
from zengine_lsp.engine.record.recorder import new_id
from zengine_lsp.engine.rewind.review import OpenReview, open_review, review_of
from zengine_lsp.engine.rewind.rewind import announce, note_for_model, tell_model
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.commands import FileAttachment, Submit
from zengine_lsp.protocol.review import (
    ChangeReview,
    DecideReview,
    ReviewComment,
    ReviewFile,
    SendComments,
)
from zengine_lsp.store.checkpoint_records import ChangesKept
from zengine_lsp.text.lines import split_lines, without_ending
from zengine_lsp.text.wording import clipped, listed
from zengine_lsp.workspace.checkpoints.undoing import FileRestore
from zengine_lsp.workspace.paths import path_from_uri

STALE = "The files have changed since this review was drawn. Open it again."
_LINES_AROUND = 20
_MOST_QUOTED_LINES = 20
_LONGEST_QUOTED_LINE = 200
_REVERTED = "The user reverted some or all of your changes, and does not want them back, in"


async def decide(chat: ChatActor, decision: DecideReview) -> ChangeReview:
    desk, ids = chat.desk, frozenset(decision.ids)
    if desk.recorder.moment.read_only:
        raise UserError(IN_USE)
    async with desk.host.checkpoints.restoring:
        review = await open_review(desk, decision.turn_id)
        known = {review.shown.id, *(it for file in review.shown.files for it in _ids_of(file))}
        if not ids <= known:
            raise UserError(STALE)
        if decision.action == "revert":
            await _revert(chat, review, ids)
        elif kept := tuple(_kept_by(review.shown, ids)):
            desk.recorder.record(ChangesKept(ids=kept))
    return await review_of(desk, decision.turn_id)


async def send_comments(chat: ChatActor, sent: SendComments) -> None:
    review = await review_of(chat.desk, sent.turn_id)
    comments = [_worded(chat, review, each) for each in sent.comments if each.text.strip()]
    blocks = [*filter(None, [(sent.text or "").strip()]), *comments]
    if not blocks:
        raise UserError("There is no comment to send. Write one on a line first.")
    text = "\n\n".join(["My review of your changes:", *blocks])
    await chat.handle(Submit(chat_id=chat.id, text=text, attachments=_surroundings(review, sent)))


def _surroundings(review: ChangeReview, sent: SendComments) -> tuple[FileAttachment, ...]:
    """Each commented file as it is now, so that the model can edit it at once."""
    attachments = []
    for file in review.files:
        path = path_from_uri(file.uri)
        lines = [each.line for each in sent.comments if path_from_uri(each.uri) == path]
        if lines and (length := len(split_lines(file.after))):
            first = max(min(*lines, length) - _LINES_AROUND, 1)
            last = min(max(lines) + _LINES_AROUND, length)
            attachments.append(FileAttachment(uri=file.uri, start_line=first, end_line=last))
    return tuple(attachments)


def _ids_of(file: ReviewFile) -> list[str]:
    return [file.id, *(hunk.id for hunk in file.hunks)]


def _kept_by(review: ChangeReview, ids: Collection[str]) -> Iterator[str]:
    for file in review.files:
        is_whole = review.id in ids or file.id in ids
        yield from (each for each in _ids_of(file) if is_whole or each in ids)


async def _revert(chat: ChatActor, review: OpenReview, ids: Collection[str]) -> None:
    desk, prospect = chat.desk, review.prospect
    wanted = await to_thread.run_sync(lambda: list(_reverting(review, ids)))
    if uncopied := [each.path for each in wanted if not each.is_possible]:
        if review.shown.id not in ids:
            raise UserError(
                f"There is no copy of {listed(uncopied, desk.workspace.display)} to revert to."
            )
        wanted = [each for each in wanted if each.is_possible]
    above = {os.fspath(folder) for each in wanted for folder in Path(each.path).parents}
    folders = (each for each in prospect.file_restores if each.is_of_folder)
    wanted += (each for each in folders if each.path in above or review.shown.id in ids)
    if not wanted:
        return
    # Later turns' changes rest on these, so the ledger must keep them and their revert.
    is_to_the_end = review.turn_ids[-1:] == desk.state.ledger.turns_from(None)[-1:]
    whole = set(prospect.file_restores) if is_to_the_end else set()
    settles = [each.path for each in wanted if each in whole and not each.is_of_folder]
    restoration = Restoration(new_id("revert"), review.turn_ids)
    restored = await carry_out(desk, restoration, prospect, wanted, settles)
    files, troubles = files_of(restored), troubles_of(desk, restored)
    if not restored.changes and troubles:
        raise UserError(" ".join(troubles))
    if not files:
        return
    if chat.turn is not None:
        chat.turn.course.notes.append(note_for_model(desk, _REVERTED, files))
    else:
        tell_model(desk, _REVERTED, files)
    sentence = f"Reverted changes in {listed(files, desk.workspace.display)}."
    announce(desk, restoration.id, [sentence], troubles)


def _reverting(review: OpenReview, ids: Collection[str]) -> Iterator[FileRestore]:
    """It blocks. What was kept is reverted only by its own id."""
    for comparison in review.comparisons:
        file = comparison.shown
        is_whole = file.id in ids or (review.shown.id in ids and not file.kept)
        hunks = {it.id for it in file.hunks if it.id in ids or (is_whole and not it.kept)}
        if is_whole and (file.kept or len(hunks) == len(file.hunks)):
            yield comparison.undoing
        elif hunks:
            yield comparison.without(hunks, review.prospect.contents)


def _worded(chat: ChatActor, review: ChangeReview, comment: ReviewComment) -> str:
    """A comment on a file that has left the review is still sent, without its lines."""
    path = path_from_uri(comment.uri)
    first, last = comment.line, comment.end_line or comment.line
    if path is None or not 1 <= first <= last:
        raise UserError(
            f"A comment is on lines {first} to {last} of {comment.uri}. Give a file's URI, and "
            "count its lines from 1."
        )
    file = next((each for each in review.files if path_from_uri(each.uri) == path), None)
    text = "" if file is None else file.before if comment.side == "before" else file.after
    lines = split_lines(text)[first - 1 : last][:_MOST_QUOTED_LINES]
    quoted = [f"> {clipped(without_ending(line), _LONGEST_QUOTED_LINE)}" for line in lines]
    place = f"line {first}" if first == last else f"lines {first}-{last}"
    side = " as it was before" if comment.side == "before" else ""
    heading = f"{chat.desk.workspace.display(path)}{side}, {place}:"
    return "\n".join([heading, *quoted, *([""] if quoted else []), comment.text.strip()])
