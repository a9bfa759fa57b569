"""The checks of a workspace as they are now: found again only when a build file has changed."""

from collections.abc import Sequence
from pathlib import Path

from anyio import to_thread

from zengine_lsp.config.settings import ConfiguredCheck
from zengine_lsp.verify.checks import Check
from zengine_lsp.verify.discovery import Discovery, discover, with_configured


class KnownChecks:
    def __init__(self) -> None:
        self.checks: tuple[Check, ...] = ()
        self._discovery = Discovery()

    @property
    def problems(self) -> tuple[str, ...]:
        return self._discovery.problems

    def find(self, check_id: str) -> Check | None:
        return next((check for check in self.checks if check.id == check_id), None)

    async def refresh(
        self, roots: Sequence[Path], search_path: str, configured: Sequence[ConfiguredCheck]
    ) -> None:
        def current() -> Discovery:
            last = self._discovery
            is_same = last.search_path == search_path and all(root in last.stamps for root in roots)
            return last if is_same and last.is_current() else discover(roots, search_path)

        self._discovery = await to_thread.run_sync(current, abandon_on_cancel=True)
        self.checks = with_configured(self._discovery.checks, configured, roots[0])
