"""The part of a chat's review that is marked in a file's own buffer."""

import os

from zengine_lsp.engine.record.file_history import stored_path
from zengine_lsp.engine.rewind.review import review_of
from zengine_lsp.engine.scopes.chat import ChatContext
from zengine_lsp.protocol.review import LiveFile, LiveHunk
from zengine_lsp.system.paths import path_from_uri, real_path
from zengine_lsp.text.lines import split_lines, without_ending

_NOTHING = LiveFile(hunks=())


async def live_file(chat: ChatContext, uri: str) -> LiveFile:
    """Its ids are those of the whole chat's review, so that one way of deciding serves both."""
    if (named := path_from_uri(uri)) is None:
        return _NOTHING
    path, history = real_path(named), chat.state.file_history
    stored = stored_path(os.fspath(path))
    if all(row[0] != stored for row in history.rows(history.turns_from(None))):
        return _NOTHING
    review = await review_of(chat, None)
    file = next((each for each in review.files if path_from_uri(each.uri) == path), None)
    if file is None or file.kept or file.status == "deleted":
        return _NOTHING
    before = [without_ending(line) for line in split_lines(file.before)]
    hunks = (
        LiveHunk(
            id=hunk.id,
            start=hunk.after_start,
            count=hunk.after_count,
            removed=tuple(before[hunk.before_start : hunk.before_start + hunk.before_count]),
        )
        for hunk in file.hunks
        if not hunk.kept
    )
    return LiveFile(hunks=tuple(hunks))
