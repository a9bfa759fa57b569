"""The workspace index as the rest of the program sees it: one for a workspace, shared by chats."""

import logging
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TypeVar, TypeVarTuple

import anyio
from anyio import to_thread

from zengine_lsp.index.answers.lookup import (
    Symbol,
    find_definitions,
    find_files,
    find_references,
    find_symbols,
)
from zengine_lsp.index.answers.ranking import Ranker, rank_files
from zengine_lsp.index.answers.repository_map import Surveyor, write_map
from zengine_lsp.index.answers.wanted import Reach, wanted_files
from zengine_lsp.index.catalog import Catalog
from zengine_lsp.index.screen import ReadFilter
from zengine_lsp.index.updating.commits import HistoryReader
from zengine_lsp.index.updating.contents import CatalogUpdater
from zengine_lsp.index.updating.upkeep import Upkeep
from zengine_lsp.workspace.workspace import Workspace

__all__ = ["Symbol", "WorkspaceIndex"]

_Answer = TypeVar("_Answer")
_Arguments = TypeVarTuple("_Arguments")

_LEAST_SURVEY_PAUSE = 1.0
_PAUSE_TIMES_A_SURVEY = 20
"""While files keep changing, surveys take no more than a twentieth of a core."""

_log = logging.getLogger(__name__)


class WorkspaceIndex:
    """Until it is ready, a query answers from what has been read so far."""

    def __init__(
        self,
        workspace: Workspace,
        data_folder: Path,
        may_read: Callable[[], Callable[[Path], bool]],
        copied_from: tuple[Path, ...] = (),
        environment: Mapping[str, str] = os.environ,
    ) -> None:
        """`may_read` is called on the event loop, and gives the filter of the current Read rules.

        Verdicts are remembered for as long as it gives an equal filter. A workspace whose root is
        a copy of the first of `copied_from` starts from the cache of those roots. Git is run
        in `environment`.
        """
        self.is_ready = False
        self._workspace = workspace
        self._may_read = may_read
        self._screen: ReadFilter | None = None
        self._contents = CatalogUpdater(data_folder, copied_from)
        self._commits = HistoryReader(data_folder, environment)
        self._upkeep = Upkeep(workspace, self._contents, self._current_screen)
        self._became_ready: anyio.Event | None = None
        self._surveyor = Surveyor(workspace.display)
        self._ranker = Ranker()
        self._caught_up: anyio.Event | None = None

    async def run(self, progress: Callable[[int, int], None], watch: bool = True) -> None:
        """Build or refresh, then if `watch`, keep current until cancelled.

        `progress` gets the files done and the total, for the first build and for large changes.
        """
        # In a task of its own, so that its threads also learn of a cancel that asyncio makes.
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._upkeep.run, progress, self._mark_ready, watch)
            if watch:
                tasks.start_soon(self._keep_surveyed)
        await self._read_history()

    def roots_changed(self) -> None:
        self.is_ready = False
        self._upkeep.roots_changed()

    def buffers_changed(self) -> None:
        """Schedule a comparison of all unsaved buffers with the index."""
        self._upkeep.read_buffers_soon()

    async def ready(self) -> None:
        while not self.is_ready:
            self._became_ready = self._became_ready or anyio.Event()
            await self._became_ready.wait()

    async def locate(self, query: str, limit: int) -> list[Path]:
        """The files that a request is most likely to touch, the likeliest first."""
        ranked = await self.ask(rank_files, self._commits.history, query, limit)
        return [Path(entry.path) for entry, _ in ranked]

    async def rank_among(self, paths: Iterable[Path], query: str, limit: int) -> list[Path]:
        """Rank only the given files, as `locate` would."""
        among = set(map(str, paths))
        ranked = await self.ask(rank_files, self._commits.history, query, limit, among)
        return [Path(entry.path) for entry, _ in ranked]

    async def wanted(self, request: str, reach: Reach) -> list[Path]:
        """The files that an agent would most likely begin by reading, the surest first."""
        history = self._commits.history
        found = await self.ask(wanted_files, history, self._ranker, request, reach)
        return [Path(entry.path) for entry in found]

    async def repository_map(self, request: str, budget: int) -> str:
        """At most `budget` characters. Empty if there is nothing to show."""
        history, is_cut_short = self._commits.history, self._contents.is_cut_short
        return await self.ask(
            write_map, history, self._ranker, request, budget, self._surveyor, is_cut_short
        )

    async def files(self, typed: str, limit: int) -> list[Path]:
        """The files whose paths hold the typed letters in order, the closest first."""
        return await self.ask(find_files, typed, limit)

    async def symbols(self, typed: str, limit: int) -> list[Symbol]:
        return await self.ask(find_symbols, typed, limit)

    async def definitions(self, name: str) -> list[Symbol]:
        return await self.ask(find_definitions, name)

    async def references(self, name: str) -> list[tuple[Path, int]]:
        """Each line of code that has the name, its definitions included, up to 2,000."""
        modified = self._workspace.buffers.modified()
        unsaved = {str(path): buffer.text for path, buffer in modified.items()}
        return await self.ask(find_references, name, unsaved)

    async def ask(
        self, query: Callable[[Catalog, ReadFilter, *_Arguments], _Answer], *arguments: *_Arguments
    ) -> _Answer:
        """Run a query in a thread. It must show no file that the screen does not allow."""
        catalog, screen = self._contents.catalog, self._current_screen()
        return await to_thread.run_sync(
            lambda: query(catalog, screen, *arguments), abandon_on_cancel=True
        )

    async def _keep_surveyed(self) -> None:
        """Prepare the map and the history ahead of time, so that no request waits for them."""
        await self.ready()
        pause = _LEAST_SURVEY_PAUSE
        while True:
            await anyio.sleep(pause)
            self._caught_up, began = anyio.Event(), anyio.current_time()
            try:
                await self.ask(self._surveyor.survey)
            except Exception:
                _log.exception("The repository map could not be prepared.")
            await self._read_history()
            seconds = anyio.current_time() - began
            pause = max(_LEAST_SURVEY_PAUSE, _PAUSE_TIMES_A_SURVEY * seconds)
            await self._caught_up.wait()

    async def _read_history(self) -> None:
        try:
            await self.ask(self._commits.refresh, self._workspace.roots)
        except Exception:
            _log.exception("The commits could not be read, so files are ranked without them.")

    def _current_screen(self) -> ReadFilter:
        rule = self._may_read()
        if self._screen is None or self._screen.rule != rule:
            if self._screen is not None:
                self._upkeep.rules_changed()
            self._screen = ReadFilter(rule)
        return self._screen

    def _mark_ready(self) -> None:
        if self._contents.is_cut_short and not self.is_ready:
            _log.warning(
                "The workspace is too large to index in full, so only its %d shallowest files are. "
                "Open a smaller folder, or list what you do not need in .gitignore.",
                len(self._contents.catalog.numbers),
            )
        self.is_ready = True
        if self._caught_up is not None:
            self._caught_up.set()
        if self._became_ready is not None:
            self._became_ready.set()
            self._became_ready = None
