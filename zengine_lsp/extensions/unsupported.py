"""Names the parts of a Claude Code set-up that have no effect here, for the doctor."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from zengine_lsp.config.claude.json_files import JsonFileError, read_json
from zengine_lsp.config.extension_settings import Hook, HookSettings, matcher_accepts
from zengine_lsp.config.folders import claude_folder
from zengine_lsp.config.layers import enclosing_folders
from zengine_lsp.config.loading import Configuration
from zengine_lsp.config.managed import managed_files, managed_folder
from zengine_lsp.config.plugins.installed import InstalledPlugins
from zengine_lsp.config.plugins.parts import sources_of
from zengine_lsp.config.plugins.plugin import Plugin
from zengine_lsp.config.project.guards import GUARDING_EVENTS
from zengine_lsp.extensions.hooks.events import TARGETS
from zengine_lsp.extensions.library import Skipped
from zengine_lsp.text.json_text import table_at
from zengine_lsp.workspace.search.walking import walk_files

_READ_SETTINGS = {
    *("permissions", "sandbox", "hooks", "disableAllHooks", "disabledMcpjsonServers", "env"),
    *("enabledPlugins", "pluginConfigs", "extraKnownMarketplaces", "$schema"),
}
_ONLY_WHERE_OPENED = ("env", "enabledPlugins")
_PLUGIN_PARTS = {
    "Language servers": ("lspServers", ".lsp.json"),
    "Output styles": ("outputStyles", "output-styles"),
    "Workflows": ("workflows", "workflows"),
    "Themes": ("themes", "themes"),
    "Monitors": ("monitors", "monitors"),
    "Channels": ("channels", None),
    "A plugin's own settings": ("settings", "settings.json"),
    "Programs that a plugin adds to PATH": (None, "bin"),
}
"""By their key in the manifest, and their usual place in the plugin."""
_OWN_PARTS = {
    "output-styles": "Output styles",
    "workflows": "Workflows",
    "agent-memory": "Subagents' memories",
}
_HOOK_KEYS = {
    "async": "async is ignored, so the agent waits for such a hook.",
    "asyncRewake": "asyncRewake is ignored, so the agent waits for such a hook.",
    "once": "once is ignored, so such a hook runs every time.",
}
_DEEPEST = 8


def unsupported_parts(
    root: Path, configuration: Configuration, environment: Mapping[str, str]
) -> Iterator[Skipped]:
    claude, above = claude_folder(environment), enclosing_folders(root.resolve())
    for folder in dict.fromkeys((claude, root / ".claude")):
        for name in ("settings.json", "settings.local.json")[: 1 if folder == claude else 2]:
            yield from _in_settings(folder / name)
        for name, what in _OWN_PARTS.items():
            yield from _each_in(folder / name, f"{what} are not supported.")
    for folder in above:
        yield from _above(folder, claude)
    yield from _below(root)
    yield from _managed(environment)
    yield from _matchers(configuration.settings.hooks, configuration.hook_files)
    for plugin in configuration.plugins:
        yield from _in_plugin(plugin)


def plugins_turned_off(
    root: Path, plugins: Sequence[Plugin], environment: Mapping[str, str]
) -> list[str]:
    folders = (root, *enclosing_folders(root.resolve()))
    installed = InstalledPlugins(claude_folder(environment), folders).ids
    return sorted(set(installed) - {plugin.id for plugin in plugins})


def _in_settings(path: Path) -> Iterator[Skipped]:
    settings = _document(path)
    ignored = [name for name, value in settings.items() if name not in _READ_SETTINGS and value]
    if table_at(settings, "permissions").get("additionalDirectories"):
        ignored.append("permissions.additionalDirectories")
    if ignored:
        yield Skipped(path, f"These keys have no effect here: {', '.join(ignored)}.")
    for_model = [name for name in table_at(settings, "env") if name.startswith("ANTHROPIC_")]
    if names := ", ".join(for_model):
        fix = "To choose Z Engine's model, set [provider] in settings.toml."
        yield Skipped(path, f"Its env is for commands, hooks and servers only: {names}. {fix}")
    yield from _hook_keys(path, settings.get("hooks"))


def _managed(environment: Mapping[str, str]) -> Iterator[Skipped]:
    for path in managed_files(environment):
        yield from _in_settings(path)
    folder, reason = managed_folder(environment), "Of the managed files, only settings are read."
    for name in ("CLAUDE.md", "managed-mcp.json", ".claude"):
        yield from _each_in(folder / name, reason)


def _above(folder: Path, claude: Path) -> Iterator[Skipped]:
    """Of the settings above the opened folder, only what guards it applies."""
    if (servers := folder / ".mcp.json").is_file():
        yield Skipped(servers, f"Its servers start only when you open {folder}.")
    for name in ("settings.json", "settings.local.json") if folder / ".claude" != claude else ():
        settings = _document(path := folder / ".claude" / name)
        keys = [key for key in _ONLY_WHERE_OPENED if settings.get(key)]
        events = table_at(settings, "hooks")
        keys += (f"hooks.{event}" for event in events if event not in GUARDING_EVENTS)
        if table_at(settings, "permissions").get("allow"):
            keys.append("permissions.allow")
        if keys:
            yield Skipped(path, f"These apply only when you open {folder}: {', '.join(keys)}.")


def _below(root: Path) -> Iterator[Skipped]:
    for path in walk_files(root, _DEEPEST):
        match path.relative_to(root).parts:
            case (*folders, ".claude", "skills", _, "SKILL.md") if folders:
                yield Skipped(path, f"It is loaded only when you open {root.joinpath(*folders)}.")


def _matchers(hooks: HookSettings, files: Mapping[Hook, Path]) -> Iterator[Skipped]:
    for event, targets in TARGETS.items():
        for hook in hooks.of(event):
            if hook in files and not any(matcher_accepts(hook.matcher, it) for it in targets):
                message = f"A {event} hook on {hook.matcher} never runs. It can match: "
                yield Skipped(files[hook], f"{message}{', '.join(targets)}.")


def _in_plugin(plugin: Plugin) -> Iterator[Skipped]:
    manifest = {**table_at(plugin.manifest, "experimental"), **plugin.manifest}
    for what, (key, usual) in _PLUGIN_PARTS.items():
        reason = f"{what} are not supported."
        if found := list(_each_in(plugin.folder / usual, reason) if usual else ()):
            yield from found
        elif key and manifest.get(key):
            place = plugin.manifest_file if plugin.manifest_file.exists() else plugin.folder
            yield Skipped(place, reason)
    for kind in ("commands", "skills", "agents", "hooks", "mcpServers"):
        is_settings = kind in ("hooks", "mcpServers")
        for entry in plugin.entries(kind):
            if is_settings and isinstance(entry, dict):
                continue
            if (path := plugin.path(entry)) is None:
                reason = f"An entry of its {kind} is left out. It must be a path inside the plugin."
                yield Skipped(plugin.manifest_file, reason)
            elif not path.exists():
                yield Skipped(path, f"The manifest lists it in {kind}, but it is not there.")
            elif is_settings and path.suffix != ".json":
                yield Skipped(path, f"Only a JSON file can give a plugin's {kind}.")
    for path, source in sources_of(plugin, "hooks"):
        yield from _hook_keys(path, source)
    options = table_at(plugin.manifest, "userConfig")
    if unset := ", ".join(name for name in options if name not in plugin.options):
        reason = f"These options have no value: {unset}. Claude Code's keychain is not read."
        yield Skipped(plugin.manifest_file, reason)


def _hook_keys(path: Path, hooks: object) -> Iterator[Skipped]:
    used: set[str] = set()

    def note(table: dict[str, object]) -> None:
        used.update(name for name, value in table.items() if value is True)

    if isinstance(hooks, dict):
        json.loads(json.dumps(hooks), object_hook=note)
    yield from (Skipped(path, reason) for key, reason in _HOOK_KEYS.items() if key in used)


def _each_in(place: Path, reason: str) -> Iterator[Skipped]:
    with suppress(OSError):
        paths = sorted(place.glob("[!.]*")) if place.is_dir() else [place] * place.exists()
        yield from (Skipped(path, reason) for path in paths)


def _document(path: Path) -> dict[str, Any]:
    """A file that cannot be read is reported with the settings."""
    with suppress(JsonFileError):
        return read_json(path)
    return {}
