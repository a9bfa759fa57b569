"""Completes slash commands and workspace paths."""

import heapq
import re
import time
from itertools import islice

from anyio import to_thread

from zengine_lsp.engine.slash import SLASH_COMMANDS
from zengine_lsp.protocol.queries import Completion, Completions
from zengine_lsp.workspace.walking import walk_files
from zengine_lsp.workspace.workspace import Workspace

_MOST_COMPLETIONS = 50
_MOST_FILES = 100_000
_FRESH_SECONDS = 5


class Completer:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._names: list[str] = []
        self._listed_at: float | None = None

    async def message(self, text: str) -> Completions:
        if (mention := re.search(r'(?<!\S)@"?([^\s"]*)\Z', text[-1000:])) is not None:
            found = [
                Completion(label=name, insert=f'@"{name}" ' if " " in name else f"@{name} ")
                for name in await self.paths(mention[1])
            ]
            return Completions(replace=mention[0], completions=tuple(found))
        if re.fullmatch(r"/[\w-]*(?: [\w ]*)?", text) is None:
            return Completions(replace="", completions=())
        name, space, argument = text[1:].lower().partition(" ")
        if not space:
            found = [
                Completion(label=f"/{each.name}", detail=each.summary, insert=f"/{each.name} ")
                for each in SLASH_COMMANDS
                if each.name.startswith(name)
            ]
            return Completions(replace=text, completions=tuple(found))
        found = [
            Completion(label=choice, insert=choice)
            for each in SLASH_COMMANDS
            for choice in each.arguments or ()
            if each.name == name and choice.lower().startswith(argument)
        ]
        return Completions(replace=text[len(name) + 2 :], completions=tuple(found))

    async def paths(self, typed: str) -> list[str]:
        """The files that hold the typed letters in order, the closest first."""
        return await to_thread.run_sync(self._ranked, typed.lower(), abandon_on_cancel=True)

    def _ranked(self, typed: str) -> list[str]:
        if self._listed_at is None or time.monotonic() - self._listed_at > _FRESH_SECONDS:
            files = (path for root in self._workspace.roots for path in walk_files(root))
            self._names = [self._workspace.display(path) for path in islice(files, _MOST_FILES)]
            self._listed_at = time.monotonic()
        scored = [(rank, len(name), name) for name in self._names if (rank := _rank(name, typed))]
        return [name for _, _, name in heapq.nsmallest(_MOST_COMPLETIONS, scored)]


def _rank(name: str, typed: str) -> int | None:
    path = name.lower()
    if path.rpartition("/")[2].startswith(typed) or path.startswith(typed):
        return 1
    if typed in path:
        return 2
    letters = iter(path)
    return 3 if all(letter in letters for letter in typed) else None
