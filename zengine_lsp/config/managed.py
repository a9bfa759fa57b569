"""Claude Code's managed settings, which an organisation puts on each of its computers."""

import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from zengine_lsp.config.checking import Values
from zengine_lsp.config.layers import Layer, read_layer
from zengine_lsp.config.problems import Problem
from zengine_lsp.protocol.copying import replace

_VARIABLE = "ZENGINE_MANAGED_DIR"
_FOLDERS = {
    "darwin": "/Library/Application Support/ClaudeCode",
    "win32": "C:/Program Files/ClaudeCode",
}
_ENFORCED = (("permissions", "allow_bypass"), ("sandbox", "enabled"), ("sandbox", "auto_allow"))
"""Claude Code's files can set these only to their stricter value."""
_WAY_OUT = f"Ask whoever manages this computer, or set {_VARIABLE} to a corrected copy's folder."


def managed_folder(environment: Mapping[str, str]) -> Path:
    usual = _FOLDERS.get(sys.platform, "/etc/claude-code")
    return Path(environment.get(_VARIABLE, "").strip() or usual).expanduser()


def managed_files(environment: Mapping[str, str]) -> list[Path]:
    """Each overrides those before it."""
    folder = managed_folder(environment)
    main, additions = folder / "managed-settings.json", folder / "managed-settings.d"
    try:
        names = sorted(path.name for path in additions.iterdir())
    except OSError:
        # A folder that cannot be listed is then reported as a file that cannot be read.
        return [main, additions] if os.path.isdir(additions) else [main]  # noqa: PTH112
    wanted = (name for name in names if name.endswith(".json") and not name.startswith("."))
    return [main, *(additions / name for name in wanted)]


def managed_layers(environment: Mapping[str, str]) -> list[Layer]:
    layers = map(read_layer, managed_files(environment))
    return [replace(it, problems=tuple(map(_with_way_out, it.problems))) for it in layers]


def enforced_by(layers: Iterable[Layer]) -> Values:
    """What no other file may loosen. Rules and hooks add up, so none can take those away."""
    return {key: it.values[key] for it in layers for key in _ENFORCED if key in it.values}


def _with_way_out(problem: Problem) -> Problem:
    """The user cannot change these files."""
    return (
        replace(problem, message=f"{problem.message} {_WAY_OUT}") if problem.blocking else problem
    )
