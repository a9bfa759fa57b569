"""Puts the settings files and the environment together, under each project's trust."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from zengine_lsp.config.approving import (
    HooksAbove,
    approved_hooks_above,
    approved_layers,
    record_what_tightens,
    removed_guards,
)
from zengine_lsp.config.checking import Values
from zengine_lsp.config.claude_servers import added_servers
from zengine_lsp.config.extension_settings import HOOK_EVENTS, Hook
from zengine_lsp.config.folders import Folders, claude_folder, find_folders
from zengine_lsp.config.layers import (
    Layer,
    enclosing_folders,
    grants_file,
    project_files,
    read_layer,
    user_file,
)
from zengine_lsp.config.managed import enforced_by, managed_layers
from zengine_lsp.config.merging import ADDING_UP, merged, overlaid, settings_from
from zengine_lsp.config.plugins.enabled import EnabledPlugins, load_plugins, switches_in
from zengine_lsp.config.plugins.plugin import Plugin
from zengine_lsp.config.problems import Problem, dotted
from zengine_lsp.config.project.guards import holding
from zengine_lsp.config.project.programs import ALLOW_RULES, Program
from zengine_lsp.config.rules import RULE_LEVELS, SourcedRule
from zengine_lsp.config.settings import Settings
from zengine_lsp.config.trust import Approvals, approvals_of
from zengine_lsp.config.variables import environment_layer
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.copying import replace
from zengine_lsp.protocol.options import Mode

_SANDBOX = ("sandbox", "enabled")
_KEY_COMMAND = ("provider", "api_key_command")
_NEED_TRUST = ("provider", "hooks", "mcp", "decisions", "worktrees", "plugins")
"""Tables of which an untrusted project may set nothing, so a mistake in one loses nothing."""


class Withheld(Struct, frozen=True):
    """What an untrusted root set that was ignored."""

    root: Path
    keys: tuple[str, ...]


class Configuration(Struct, frozen=True):
    settings: Settings
    rules: tuple[SourcedRule, ...]
    problems: tuple[Problem, ...]
    trusted: bool
    """Whether the first root is."""
    withheld: tuple[Withheld, ...]
    hook_files: Mapping[Hook, Path]
    """Where each hook is written."""
    waiting: tuple[Program, ...] = ()
    """What is new in a trusted root, and left out until the user approves it."""
    plugins: tuple[Plugin, ...] = ()
    """Those that are installed and turned on."""
    stored_keys: tuple[str, ...] = ()
    """Each `provider.api_key` in the user's own or trusted files, even one that is overridden."""

    @property
    def is_usable(self) -> bool:
        return not any(problem.blocking for problem in self.problems)

    def require_mode(self, mode: Mode | None) -> None:
        """Raises `UserError` if the settings refuse this mode."""
        if mode == "bypass" and not self.settings.permissions.allow_bypass:
            raise UserError(
                "Bypass mode is turned off, by permissions.allow_bypass or by Claude Code's "
                "disableBypassPermissionsMode. Choose another mode, or remove that setting."
            )

    def require_readable(self) -> None:
        """Raises `UserError` if something that protects the user may have been lost."""
        if blocking := "\n".join(str(each) for each in self.problems if each.blocking):
            raise UserError(f"Nothing runs until you correct these settings:\n{blocking}")


def load_configuration(
    roots: tuple[Path, ...],
    environment: Mapping[str, str],
    restricted: bool = False,
    runs_in: Path | None = None,
) -> Configuration:
    """The first root gives the settings, and every root its rules. `restricted` trusts none.

    `runs_in` is a worktree of the first root. An approval covers its scripts only while they are
    the same as those that were approved.
    """
    folders = find_folders(environment)
    own_files = _own_files(claude_folder(environment), folders)
    first = roots[0] if roots else None
    added = added_servers(first, environment)
    managed = managed_layers(environment)
    read = [added.everywhere, *_own_layers(own_files, managed)]
    user, _ = overlaid({}, read, trusted=True)
    own = list(read)
    rules = [] if roots else _rules_in(user, folders.config)
    withheld = []
    waiting: list[Program] = []
    enforced = enforced_by(managed)
    chosen, first_is_trusted = _with_safe_sandbox(user | enforced, own), False
    first_approvals = Approvals()
    for index, root in enumerate(roots):
        approvals = None if restricted else approvals_of(root, folders)
        trusted = approvals is not None
        inherited = user
        removed = removed_guards(root, approvals, runs_in if index == 0 else None)
        waiting += (it for it in removed.waiting if index == 0 or it.key.startswith("permissions."))
        for folder in enclosing_folders(root.resolve()):
            layers = _project_layers(folder, own_files, trusted=False)
            layers.append(holding(removed.held, folder))
            rules += _enclosing_rules(layers, folder, root.resolve())
            layers = [_from_above(layer) for layer in layers]
            inherited, _ = overlaid(inherited, layers, trusted=False)
            read += layers
        layers = _project_layers(root, own_files, trusted)
        if index == 0:
            layers = [replace(layer, runs_in=runs_in) for layer in layers]
        if approvals is not None:
            record_what_tightens(layers, root, approvals, folders)
            layers, new = approved_layers(layers, root, approvals)
            layers += (holding(removed.held, root.resolve()), Layer(removed.hooks))
            waiting += (it for it in new if index == 0 or it.key == dotted(ALLOW_RULES))
        above = (
            approved_hooks_above(root, None if restricted else folders)
            if index == 0
            else HooksAbove()
        )
        inherited = merged(inherited, above.running)
        waiting += above.waiting
        grants = read_layer(grants_file(root, folders))
        read += [*layers, grants]
        values, ignored = overlaid(inherited, layers, trusted)
        values = merged(values, grants.values)
        rules += _rules_in(values, root.resolve())
        if ignored := tuple(dict.fromkeys([*above.withheld, *ignored])):
            withheld.append(Withheld(root, ignored))
        if index == 0:
            chosen = _with_safe_sandbox(values | enforced, own + layers if trusted else own)
            first_is_trusted, first_approvals = trusted, approvals or Approvals()
            if trusted and any(_KEY_COMMAND in layer.values for layer in layers):
                chosen = {**chosen, ("provider", "api_key_folder"): runs_in or root}
    enabled = load_plugins(
        claude_folder(environment), switches_in(chosen), switches_in(user), first, first_approvals
    )
    chosen = merged(_with_plugins(chosen, enabled), added.here.values)
    chosen = chosen if first_is_trusted else _with_helpers_at_home(chosen)
    read += (added.here, *enabled.layers)
    waiting += first_approvals.waiting_among(enabled.programs)
    variables = environment_layer(environment)
    settled = {key for layer in read if not layer.is_claude_settings for key in layer.values}
    problems = [problem for layer in (*read, variables) for problem in layer.problems]
    problems += _changed_provider(waiting, variables)
    return Configuration(
        settings=settings_from(merged(chosen, variables.values)),
        rules=tuple(dict.fromkeys(rules)),
        problems=tuple(each for each in dict.fromkeys(problems) if each.settled_by not in settled),
        trusted=first_is_trusted,
        withheld=tuple(withheld),
        hook_files=_hook_files(read),
        waiting=tuple(waiting),
        plugins=tuple(enabled.plugins),
        stored_keys=_stored_keys(read if first_is_trusted else own),
    )


def _stored_keys(layers: Iterable[Layer]) -> tuple[str, ...]:
    keys = (layer.values.get(("provider", "api_key")) for layer in layers)
    return tuple(key.strip() for key in keys if isinstance(key, str))


def plugins_once_trusted(root: Path, environment: Mapping[str, str]) -> EnabledPlugins:
    """Those that would be on, whether or not the project is trusted yet."""
    claude = claude_folder(environment)
    own_files = _own_files(claude, find_folders(environment))
    user, _ = overlaid({}, _own_layers(own_files, managed_layers(environment)), trusted=True)
    chosen, _ = overlaid(user, _project_layers(root, own_files, trusted=True), trusted=True)
    return load_plugins(claude, switches_in(chosen), switches_in(user), root, Approvals())


def _own_files(claude: Path, folders: Folders) -> tuple[Path, ...]:
    return claude / "settings.json", user_file(folders)


def _own_layers(own_files: tuple[Path, ...], managed: list[Layer]) -> list[Layer]:
    """The managed settings go on top of the user's for Claude Code, as they do there."""
    claudes, ours = map(read_layer, own_files)
    return [claudes, *managed, ours]


def _with_plugins(values: Values, enabled: EnabledPlugins) -> Values:
    """Their hooks run after all others, and the settings can replace or switch off a server."""
    brought: Values = {}
    for layer in enabled.layers:
        brought = merged(brought, layer.values) if layer.values else brought
    new = {key: value for key, value in brought.items() if key in ADDING_UP or key not in values}
    return merged(values, new)


def _with_helpers_at_home(values: Values) -> Values:
    """In an untrusted project's folder, a headers helper could run a script or a module of its."""
    return {
        key: {**value, "cwd": "~"} if _has_helper_and_no_folder(key, value) else value
        for key, value in values.items()
    }


def _has_helper_and_no_folder(key: tuple[str, ...], value: Any) -> bool:
    is_address = key[:2] == ("mcp", "servers") and value.get("url")
    return bool(is_address and value.get("headers_helper") and not value.get("cwd"))


def _project_layers(root: Path, own_files: tuple[Path, ...], trusted: bool) -> list[Layer]:
    layers = [read_layer(path) for path in project_files(root) if path not in own_files]
    if trusted:
        return layers
    return [replace(each, problems=tuple(map(_when_untrusted, each.problems))) for each in layers]


def _changed_provider(waiting: list[Program], variables: Layer) -> list[Problem]:
    """Going on with neither the old value nor the new could send the project to another vendor."""
    overridden = set(map(dotted, variables.values))
    fix = "Approve it with /trust or `zengine trust`, or change it back."
    return [
        Problem(None, None, f"The project has changed {each.key}. {fix}", blocking=True)
        for each in waiting
        if each.replaces and each.key.startswith("provider.") and each.key not in overridden
    ]


def _when_untrusted(problem: Problem) -> Problem:
    return replace(problem, blocking=False) if problem.table in _NEED_TRUST else problem


def _enclosing_rules(layers: list[Layer], folder: Path, root: Path) -> list[SourcedRule]:
    """The deny and ask rules of a folder above the opened one, which start from that folder."""
    rules = []
    for layer in layers:
        restrictions = [rule for rule in _rules_in(layer.values, folder) if rule.level != "allow"]
        rules += restrictions
        if layer.is_claude_settings:
            # Claude Code starts a relative path from the folder that it was opened in.
            rules += [replace(rule, root=root) for rule in restrictions]
    return rules


def _from_above(layer: Layer) -> Layer:
    """A file above the opened folder, without its rules and hooks, or its lesser problems."""
    problems = [problem for problem in layer.problems if problem.blocking]
    values = {key: value for key, value in layer.values.items() if key not in ADDING_UP}
    return Layer(values, tuple(problems), layer.path)


def _with_safe_sandbox(values: Values, trusted: list[Layer]) -> Values:
    """Lets a sandbox replace approvals only if the user turned it on in Z Engine's own settings."""
    if not values.get(_SANDBOX):
        return values
    if any(layer.values.get(_SANDBOX) and not layer.is_claude_settings for layer in trusted):
        return values
    return {("sandbox", "auto_allow"): False, **values}


def _rules_in(values: Values, root: Path) -> list[SourcedRule]:
    return [
        SourcedRule(level, text, root)
        for level in RULE_LEVELS
        for text in values.get(("permissions", level), ())
    ]


def _hook_files(layers: list[Layer]) -> dict[Hook, Path]:
    return {
        Hook.model_validate(item): layer.path
        for layer in reversed(layers)
        for event in HOOK_EVENTS
        for item in layer.values.get(("hooks", event), ())
        if layer.path is not None
    }
