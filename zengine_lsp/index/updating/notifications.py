"""Asks the system to report changes in folders. It blocks, so it runs in a thread or a helper."""

from collections.abc import Iterator
from typing import Protocol

from zengine_lsp.system.facts import WATCHES_WHOLE_TREES

Changes = dict[str, bool]
"""Each path, with whether it came or went, and was not only modified."""

_QUIET_MILLISECONDS = 12
_LONGEST_BURST_MILLISECONDS = 500
_FIRST_REPORT_MILLISECONDS = 50


class StopSignal(Protocol):
    def is_set(self) -> bool: ...


def notifications(folders: list[str], stop: StopSignal) -> Iterator[Changes]:
    """The first report comes once the watches are in place, and may be empty.

    It ends when the system refuses, as when it has run out of watches.
    """
    from watchfiles import Change, watch
    from watchfiles._rust_notify import WatchfilesRustInternalError

    is_first = True
    try:
        for changes in watch(
            *folders,
            watch_filter=None,
            debounce=_LONGEST_BURST_MILLISECONDS,
            step=_QUIET_MILLISECONDS,
            stop_event=stop,
            rust_timeout=_FIRST_REPORT_MILLISECONDS,
            yield_on_timeout=True,
            force_polling=False,
            recursive=WATCHES_WHOLE_TREES,
        ):
            moved = {path for change, path in changes if change != Change.modified}
            if changes or is_first:
                yield {path: path in moved for _, path in changes}
            is_first = False
    except (OSError, ValueError, WatchfilesRustInternalError):
        return
