"""The values that are secret because a config file or the environment holds them."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from anyio import to_thread

from zengine_lsp.config.layers import enclosing_folders
from zengine_lsp.secrets.config_files import format_of, secrets_in_environment, secrets_in_file
from zengine_lsp.secrets.matching import ValueIndex
from zengine_lsp.secrets.secret import Secret
from zengine_lsp.secrets.sources import SecretSources
from zengine_lsp.secrets.values import is_random
from zengine_lsp.workspace.workspace import Workspace


class KnownSecrets:
    """One for a workspace. A value stays known after its file has changed or gone."""

    def __init__(
        self,
        workspace: Workspace,
        environments: Callable[[], Iterable[Mapping[str, str]]],
        tokens: Callable[[], Iterable[str]] = tuple,
    ) -> None:
        """`tokens` are Z Engine's own. They are replaced anyway, but not in part or encoded."""
        self._tokens = tokens
        self._current_environments = environments
        self._workspace = workspace
        self._sources = SecretSources()
        self._index = ValueIndex()
        self._named: list[Path] = []
        self._further: list[Mapping[str, str]] = []
        self._environments: set[frozenset[tuple[str, str]]] = set()
        # A refresh goes on in its thread after a cancel, so the next one has to wait for it there.
        self._refreshing = threading.Lock()

    def watch(self, paths: Iterable[Path]) -> None:
        """Have the next refresh, and all later ones, read these too, wherever they are."""
        self._named += paths

    def watch_variables(self, variables: Mapping[str, str]) -> None:
        """Have every later refresh look at these too, as they are by then."""
        self._further.append(variables)

    async def refresh(self) -> None:
        """Catch up with the environments, the files on disk and the editor's unsaved text."""
        variables = [
            frozenset(it.items()) for it in (*self._current_environments(), *self._further)
        ]
        unsaved = {path: it.text for path, it in self._workspace.buffers.modified().items()}
        await to_thread.run_sync(self._refresh, variables, unsaved, abandon_on_cancel=True)

    async def prepare(self) -> None:
        """Do ahead of time what the first requests would have to wait for."""
        await self.refresh()
        self._sources.watch_from_now()
        await self.refresh()

    def close(self) -> None:
        """It does not wait for a refresh that a cancel has left running."""
        if self._refreshing.acquire(blocking=False):
            self._sources.close()
            self._refreshing.release()

    def find(self, text: str) -> list[Secret]:
        return self._index.find(text)

    def _refresh(
        self,
        environments: Iterable[frozenset[tuple[str, str]]],
        unsaved: Mapping[Path, str],
    ) -> None:
        with self._refreshing:
            for variables in environments:
                if variables not in self._environments:
                    self._environments.add(variables)
                    self._index.add(secrets_in_environment(dict(variables)))
            self._index.add(Secret("token", (it,)) for it in self._tokens() if is_random(it))
            for path, text in unsaved.items():
                self._index.add(secrets_in_file(text, format_of(path.name) or "other"))
            named = [self._named.pop() for _ in range(len(self._named))]
            named += (it for root in self._workspace.roots for it in _settings_above(root))
            self._index.add(self._sources.refresh(self._workspace.roots, named))


def _settings_above(root: Path) -> Iterator[Path]:
    """A package's programs load the settings of its repository, and look for `.env` further up."""
    yield from (folder / name for folder in root.parents for name in (".env", ".envrc"))
    for folder in enclosing_folders(root):
        with suppress(OSError):
            files = (it for it in folder.iterdir() if format_of(it.name) not in (None, "data"))
            yield from filter(Path.is_file, files)
