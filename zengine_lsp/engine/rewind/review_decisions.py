"""What the user does in a review: keeps changes, reverts them, and sends comments."""

import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from anyio import to_thread

from zengine_lsp.engine.changes.restore import carry_out, files_of, reasons_for_leaving, troubles_of
from zengine_lsp.engine.record.file_history import Restoration, stored_path
from zengine_lsp.engine.record.recorder import new_id
from zengine_lsp.engine.rewind.conflicts import withdraw_rewind_cards
from zengine_lsp.engine.rewind.probable import ask_about_rest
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
            withdraw_rewind_cards(chat)
            await ask_about_rest(chat, await _revert(actor, review, ids))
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


async def _revert(actor: Rewindable, review: OpenReview, ids: Collection[str]) -> str:
    """Returns the id of the restoration. What may be the user's is left, to be asked about."""
    chat, restore_plan, is_all = actor.chat, review.restore_plan, review.shown.id in ids
    chosen = await to_thread.run_sync(lambda: list(dict.fromkeys(_reverting(review, ids))))
    if (uncopied := [each.path for each in chosen if not each.is_possible]) and not is_all:
        raise UserError(
            f"There is no copy of {listed(uncopied, chat.workspace.display)} to revert to."
        )
    chosen = [each for each in chosen if each.is_possible]
    chosen += _going_along(restore_plan.file_restores, chosen, is_all)
    whole = set(restore_plan.file_restores)
    left = {it.path for it in chosen if is_all and it in whole and it.path in review.probable}
    conflicts = [each.path for each in chosen if each.has_conflict and each.path not in left]
    waiting = {*left, *conflicts}
    # A renamed file gets its old name back only when its new one goes.
    old_names = {each.path: each.renamed_from for each in chosen if each.renamed_from}
    left |= {old for path, old in old_names.items() if path in left}
    waiting |= {old for path, old in old_names.items() if path in waiting}
    wanted = [each for each in chosen if each.path not in waiting]
    restoration = Restoration(
        new_id("revert"),
        review.turn_ids,
        conflicts=tuple(map(stored_path, conflicts)),
        left=tuple(map(stored_path, sorted(left))),
    )
    if not chosen:
        return restoration.id
    settles = [each.path for each in wanted if each in whole and not each.is_of_folder]
    restored = await carry_out(chat.files, restoration, restore_plan, wanted, settles, "Revert")
    files, troubles = files_of(restored), troubles_of(chat.files, restored)
    if not restored.changes and troubles:
        raise UserError(" ".join(troubles))
    troubles += reasons_for_leaving(chat.files, restore_plan, conflicts, left)
    sentences = [f"Reverted changes in {listed(files, chat.workspace.display)}."] if files else []
    if files:
        actor.tell_model(note_for_model(chat, _REVERTED, files))
    if sentences or troubles:
        announce(chat, restoration.id, sentences, troubles)
    return restoration.id


def _going_along(
    restores: Sequence[FileRestore], chosen: Sequence[FileRestore], is_all: bool
) -> list[FileRestore]:
    """The folders above the chosen files. With everything, also the rest of what is not listed."""
    above = {os.fspath(folder) for each in chosen for folder in Path(each.path).parents}
    unlisted = (each for each in restores if not each.is_shown and each.is_possible)
    return [each for each in unlisted if is_all or each.path in above]


def _reverting(review: OpenReview, ids: Collection[str]) -> Iterator[FileRestore]:
    """It blocks. What was kept is reverted only by its own id."""
    for comparison in review.comparisons:
        file = comparison.shown
        is_whole = file.id in ids or (review.shown.id in ids and not file.kept)
        hunks = {it.id for it in file.hunks if it.id in ids or (is_whole and not it.kept)}
        if is_whole and (file.kept or len(hunks) == len(file.hunks)):
            undoing = comparison.undoing
        elif hunks:
            undoing = comparison.without(hunks, review.restore_plan.contents)
        else:
            continue
        yield undoing
        if comparison.old_name is not None and undoing.renamed_from is not None:
            yield comparison.old_name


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
