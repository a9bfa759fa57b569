"""Passes on what the system reports of changes in the indexed folders."""

from collections.abc import Callable
from contextlib import suppress

import anyio
from anyio import from_thread, to_thread

from zengine_lsp.index.updating.helper_link import HELPER_FAILURES, start_helper
from zengine_lsp.index.updating.notifications import Changes, notifications
from zengine_lsp.index.updating.scanning import Scan
from zengine_lsp.system.facts import WATCHES_WHOLE_TREES

# Placing watches holds the GIL, so many of them are placed in a helper process.
_MOST_FOLDERS_IN_A_THREAD = 150


def folders_to_watch(scan: Scan) -> list[str]:
    folders = [root for root in scan.roots if root in scan.folders]
    if not WATCHES_WHOLE_TREES:
        folders = list(scan.folders)
    # The library takes only names that are Unicode. The periodic scan covers the others.
    return [folder for folder in folders if folder.isprintable()]


async def watch_folders(folders: list[str], report: Callable[[Changes], None]) -> None:
    """Returns only if watching fails."""
    if len(folders) <= _MOST_FOLDERS_IN_A_THREAD:
        limiter = anyio.CapacityLimiter(1)
        await to_thread.run_sync(_watch_in_thread, folders, report, limiter=limiter)
        await anyio.lowlevel.checkpoint()
        return
    with suppress(*HELPER_FAILURES):
        async with start_helper("watch") as helper:
            await helper.send(folders)
            while True:
                report(await helper.receive())


def _watch_in_thread(folders: list[str], report: Callable[[Changes], None]) -> None:
    for changes in notifications(folders, _Cancellation()):
        from_thread.run_sync(report, changes)


class _Cancellation:
    def is_set(self) -> bool:
        try:
            from_thread.check_cancelled()
        except BaseException:
            return True
        return False
