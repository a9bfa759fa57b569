"""What the user does in a review: keeps changes, reverts them, and sends comments."""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from anyio import to_thread

from zengine_lsp.engine.changes.restore import carry_out, files_of, troubles_of
from zengine_lsp.engine.record.file_history import Restoration
from zengine_lsp.engine.record.recorder import new_id
from zengine_lsp.engine.rewind.review import OpenReview, open_review, review_of
from zengine_lsp.engine.rewind.rewind import Rewindable, announce, note_for_model
from zengine_lsp.engine.scopes.chat import ChatContext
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
from zengine_lsp.system.paths import path_from_uri
from zengine_lsp.text.lines import split_lines, without_ending
from zengine_lsp.text.wording import clipped, listed
from zengine_lsp.workspace.checkpoints.undoing import FileRestore

STALE = "The files have changed since this review was drawn. Open it again."
_LINES_AROUND = 20
_MOST_QUOTED_LINES = 20
_LONGEST_QUOTED_LINE = 200
_REVERTED = "The user reverted some or all of your changes, and does not want them back, in"


async def decide(actor: Rewindable, decision: DecideReview) -> ChangeReview:
    chat, ids = actor.chat, frozenset(decision.ids)
    async with chat.project.checkpoints.restoring:
        review = await open_review(chat, decision.turn_id)
        known = {review.shown.id, *(it for file in review.shown.files for it in _ids_of(file))}
        if not ids <= known:
            raise UserError(STALE)
        if decision.action == "revert":
            await _revert(actor, review, ids)
        elif kept := tuple(_kept_by(review.shown, ids)):
            chat.recorder.record(ChangesKept(ids=kept))
    return await review_of(chat, decision.turn_id)


async def comments_as_message(chat: ChatContext, sent: SendComments) -> Submit:
    review = await review_of(chat, sent.turn_id)
    comments = [_worded(chat, review, each) for each in sent.comments if each.text.strip()]
    blocks = [*filter(None, [(sent.text or "").strip()]), *comments]
    if not blocks:
        raise UserError("There is no comment to send. Write one on a line first.")
    text = "\n\n".join(["My review of your changes:", *blocks])
    return Submit(chat_id=sent.chat_id, text=text, attachments=_surroundings(review, sent))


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


async def _revert(actor: Rewindable, review: OpenReview, ids: Collection[str]) -> None:
    chat, restore_plan = actor.chat, review.restore_plan
    wanted = await to_thread.run_sync(lambda: list(_reverting(review, ids)))
    if uncopied := [each.path for each in wanted if not each.is_possible]:
        if review.shown.id not in ids:
            raise UserError(
                f"There is no copy of {listed(uncopied, chat.workspace.display)} to revert to."
            )
        wanted = [each for each in wanted if each.is_possible]
    above = {os.fspath(folder) for each in wanted for folder in Path(each.path).parents}
    folders = (each for each in restore_plan.file_restores if each.is_of_folder)
    wanted += (each for each in folders if each.path in above or review.shown.id in ids)
    if not wanted:
        return
    # Later turns' changes rest on these, so the ledger must keep them and their revert.
    is_to_the_end = review.turn_ids[-1:] == chat.state.file_history.turns_from(None)[-1:]
    whole = set(restore_plan.file_restores) if is_to_the_end else set()
    settles = [each.path for each in wanted if each in whole and not each.is_of_folder]
    restoration = Restoration(new_id("revert"), review.turn_ids)
    restored = await carry_out(chat.files, restoration, restore_plan, wanted, settles)
    files, troubles = files_of(restored), troubles_of(chat.files, restored)
    if not restored.changes and troubles:
        raise UserError(" ".join(troubles))
    if not files:
        return
    actor.tell_model(note_for_model(chat, _REVERTED, files))
    sentence = f"Reverted changes in {listed(files, chat.workspace.display)}."
    announce(chat, restoration.id, [sentence], troubles)


def _reverting(review: OpenReview, ids: Collection[str]) -> Iterator[FileRestore]:
    """It blocks. What was kept is reverted only by its own id."""
    for comparison in review.comparisons:
        file = comparison.shown
        is_whole = file.id in ids or (review.shown.id in ids and not file.kept)
        hunks = {it.id for it in file.hunks if it.id in ids or (is_whole and not it.kept)}
        if is_whole and (file.kept or len(hunks) == len(file.hunks)):
            yield comparison.undoing
        elif hunks:
            yield comparison.without(hunks, review.restore_plan.contents)


def _worded(chat: ChatContext, review: ChangeReview, comment: ReviewComment) -> str:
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
    heading = f"{chat.workspace.display(path)}{side}, {place}:"
    return "\n".join([heading, *quoted, *([""] if quoted else []), comment.text.strip()])
