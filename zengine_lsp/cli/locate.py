"""`zengine locate`: the files of the current folder, ranked for a request."""

import json
import os
import signal
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from zengine_lsp.config.folders import find_folders
from zengine_lsp.config.loading import load_configuration
from zengine_lsp.index.index import WorkspaceIndex
from zengine_lsp.policy.permissions import build_permissions, may_search
from zengine_lsp.protocol.base import UserError
from zengine_lsp.text.display import harmless
from zengine_lsp.workspace.workspace import Workspace


async def locate(query: str, limit: int, as_json: bool) -> int:
    if not query.strip():
        raise UserError('The query is empty. Say what to find, as in: zengine locate "login form"')
    workspace = Workspace((Path.cwd().resolve(),))
    rule = _read_rule(workspace)
    index = WorkspaceIndex(workspace, find_folders(os.environ).data, lambda: rule)
    await index.run(_show_progress, watch=False)

    # The event loop's own handler could not interrupt the wait for a line.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for each in _queries(query):
        names = [workspace.display(path) for path in await index.locate(each, limit)]
        if as_json:
            print(json.dumps(names), flush=True)
        elif query == "-":
            print(*map(harmless, names), "", sep="\n", flush=True)
        elif names:
            print(*map(harmless, names), sep="\n", flush=True)
        else:
            print("No file matches. Try other words.", file=sys.stderr)
    return 0


def _read_rule(workspace: Workspace) -> Callable[[Path], bool]:
    configuration = load_configuration(workspace.roots, os.environ)
    configuration.require_readable()
    permissions = build_permissions(configuration.rules, workspace.roots, Path.home().resolve())
    return partial(may_search, permissions=permissions)


def _queries(query: str) -> Iterator[str]:
    """An empty line is a query too, so that the answers line up with the input."""
    if query != "-":
        yield query
        return
    for line in sys.stdin.buffer:
        yield line.decode("utf-8", "replace")


def _show_progress(done: int, total: int) -> None:
    if sys.stderr.isatty():
        text = f"Indexing {done:,} of {total:,} files" if done < total else ""
        print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)
