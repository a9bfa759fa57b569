"""The settings of a project that protect the user, which a pull may not take away unasked.

The trust store keeps those that a trusted project has had. One that is gone from its files holds
until the user approves that.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from zengine_lsp.config.checking import Values, check_document
from zengine_lsp.config.extension_settings import Hook, HookEvent
from zengine_lsp.config.layers import (
    Layer,
    enclosing_folders,
    is_users_own,
    project_files,
    read_layer,
)

GUARDING_EVENTS: tuple[HookEvent, ...] = (
    *("UserPromptSubmit", "UserPromptExpansion"),
    *("PreToolUse", "PermissionRequest", "PostToolUse"),
)
_LISTS = (
    ("permissions", "deny"),
    ("permissions", "ask"),
    ("decisions", "rules"),
    *(("hooks", event) for event in GUARDING_EVENTS),
)
SUBAGENTS, COMMANDS = "subagents", "commands"
"""The tables of the guards in front matter, which `extensions` follows. A skill is a command."""
_CAP = ("model", "max_chat_cost_usd")
_BYPASS = ("permissions", "allow_bypass")


@dataclass(frozen=True, order=True)
class Guard:
    """One rule, hook, limit or plugin, of a settings file or of front matter."""

    folder: str
    """Whose settings hold it: the trusted folder's, or those of a folder above it."""
    table: str
    name: str
    written: str
    """Its value, as JSON."""

    @property
    def key(self) -> tuple[str, str]:
        return self.table, self.name

    @property
    def value(self) -> Any:
        return json.loads(self.written)

    def is_kept_by(self, other: "Guard") -> bool:
        if (other.folder, other.key) != (self.folder, self.key):
            return False
        if self.key == _CAP:
            return bool(other.value <= self.value)
        if self.table == "hooks" and other != self:
            # It may only have been written in another way, or moved to another file.
            mine, theirs = (essentials_of(Hook.model_validate(it.value)) for it in (self, other))
            return mine == theirs
        return other == self


def essentials_of(hook: Hook) -> dict[str, Any]:
    """What a hook runs, and when. Its time limit depends on the kind of file that it is in."""
    return hook.model_dump(mode="json", exclude_defaults=True, exclude={"timeout_secs"})


def guards_in(layer: Layer, folder: Path) -> Iterator[Guard]:
    for key, value in layer.values.items():
        is_limit = (key == _CAP and value is not None) or (key == _BYPASS and value is False)
        # A plugin brings its hooks.
        is_single = is_limit or (key[0] == "plugins" and value is True)
        for item in value if key in _LISTS else [value] if is_single else ():
            if not (isinstance(item, dict) and item.get("not_understood")):
                yield Guard(str(folder), key[0], key[1], json.dumps(item, sort_keys=True))


def shared_guards(root: Path) -> set[Guard]:
    """Those in files that a pull can change, of which the user's own local ones are not."""
    return {
        guard
        for folder, layer in _layers(root)
        if (guards := list(guards_in(layer, folder))) and not is_users_own(layer)
        for guard in guards
    }


def gone_from(root: Path, earlier: Iterable[Guard]) -> list[Guard]:
    """Nothing counts as gone while a file cannot be read, as that stops every turn."""
    layers = _layers(root)
    if any(problem.blocking for _, layer in layers for problem in layer.problems):
        return []
    present = [guard for folder, layer in layers for guard in guards_in(layer, folder)]
    of_settings = (guard for guard in earlier if guard.table not in (SUBAGENTS, COMMANDS))
    return sorted(guard for guard in of_settings if not any(map(guard.is_kept_by, present)))


def holding(guards: Sequence[Guard], folder: Path) -> Layer:
    """A layer that puts a folder's guards back in force. Of two caps, the lower holds."""
    document: dict[str, dict[str, Any]] = {}
    for guard in (each for each in guards if each.folder == str(folder)):
        table = document.setdefault(guard.table, {})
        if guard.key in _LISTS:
            table.setdefault(guard.name, []).append(guard.value)
        else:
            table[guard.name] = min(guard.value, table.get(guard.name, guard.value))
    values: Values = check_document(document).values
    return Layer(values)


def _layers(root: Path) -> list[tuple[Path, Layer]]:
    real = root.resolve()
    folders = (*enclosing_folders(real), real)
    return [(folder, read_layer(path)) for folder in folders for path in project_files(folder)]
