"""Puts the settings files and the environment together, under each project's trust."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from zengine_lsp.config.checking import Values, check_document
from zengine_lsp.config.extension_settings import HOOK_EVENTS, Hook
from zengine_lsp.config.folders import claude_folder, find_folders
from zengine_lsp.config.layers import (
    Layer,
    grants_file,
    project_files,
    read_layer,
    user_file,
)
from zengine_lsp.config.problems import Problem, dotted
from zengine_lsp.config.rules import RULE_LEVELS, SourcedRule
from zengine_lsp.config.settings import Settings
from zengine_lsp.config.shapes import nested
from zengine_lsp.config.tightening import only_tightens
from zengine_lsp.config.trust import is_trusted
from zengine_lsp.protocol.base import UserError

__all__ = ["Configuration", "Problem", "SourcedRule", "Withheld", "load_configuration"]

_VARIABLES = {
    "ZENGINE_PROVIDER": ("provider", "kind"),
    "ZENGINE_BASE_URL": ("provider", "base_url"),
    "ZENGINE_API_KEY": ("provider", "api_key"),
    "ZENGINE_MODEL": ("model", "main"),
}
_ADDING_UP = {
    *(("permissions", level) for level in RULE_LEVELS),
    *(("hooks", event) for event in HOOK_EVENTS),
    ("decisions", "rules"),
}


@dataclass(frozen=True)
class Withheld:
    """What an untrusted root set that was ignored."""

    root: Path
    keys: tuple[str, ...]


@dataclass(frozen=True)
class Configuration:
    settings: Settings
    rules: tuple[SourcedRule, ...]
    problems: tuple[Problem, ...]
    trusted: bool
    """Whether the first root is."""
    withheld: tuple[Withheld, ...]
    hook_files: Mapping[Hook, Path]
    """Where each hook is written."""

    def require_readable(self) -> None:
        """Raises `UserError` if a deny rule may have been lost."""
        if blocking := "\n".join(str(each) for each in self.problems if each.blocking):
            raise UserError(f"Nothing runs until these settings can be read:\n{blocking}")


def load_configuration(
    roots: tuple[Path, ...], environment: Mapping[str, str], restricted: bool = False
) -> Configuration:
    """The first root gives the settings, and every root its rules. `restricted` trusts none."""
    folders = find_folders(environment)
    own_files = (claude_folder(environment) / "settings.json", user_file(folders))
    read = [read_layer(path) for path in own_files]
    user, _ = _overlaid({}, read, trusted=True)
    rules = [] if roots else _rules_in(user, folders.config)
    withheld = []
    chosen, first_is_trusted = user, False
    for index, root in enumerate(roots):
        trusted = not restricted and is_trusted(root, folders)
        layers = [read_layer(path) for path in project_files(root) if path not in own_files]
        grants = read_layer(grants_file(root, folders))
        read += [*layers, grants]
        values, ignored = _overlaid(user, layers, trusted)
        values = _merged(values, grants.values)
        rules += _rules_in(values, root.resolve())
        if ignored:
            withheld.append(Withheld(root, ignored))
        if index == 0:
            chosen, first_is_trusted = values, trusted
    variables = _environment_layer(environment)
    problems = [problem for layer in (*read, variables) for problem in layer.problems]
    return Configuration(
        settings=_settings(_merged(chosen, variables.values)),
        rules=tuple(dict.fromkeys(rules)),
        problems=tuple(dict.fromkeys(problems)),
        trusted=first_is_trusted,
        withheld=tuple(withheld),
        hook_files=_hook_files(read),
    )


def _overlaid(values: Values, layers: list[Layer], trusted: bool) -> tuple[Values, tuple[str, ...]]:
    """`values` with a project's layers on top, and the keys that were withheld."""
    ignored: list[str] = []
    for layer in layers:
        accepted = layer.values
        if not trusted:
            current = _settings(values)
            accepted = {
                key: value for key, value in accepted.items() if only_tightens(key, value, current)
            }
            ignored += [dotted(key) for key in layer.values if key not in accepted]
        values = _merged(values, accepted)
    return values, tuple(dict.fromkeys(ignored))


def _merged(lower: Values, upper: Values) -> Values:
    merged = {**lower, **upper}
    for key in upper.keys() & _ADDING_UP:
        items = (*lower.get(key, ()), *upper[key])
        merged[key] = tuple({repr(item): item for item in items}.values())
    return merged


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


def _settings(values: Values) -> Settings:
    return Settings.model_validate(nested(values))


def _environment_layer(environment: Mapping[str, str]) -> Layer:
    values: Values = {}
    problems = []
    for variable, (table, key) in _VARIABLES.items():
        if text := environment.get(variable, "").strip():
            checked = check_document({table: {key: text}})
            values |= checked.values
            for finding in checked.findings:
                cause = finding.message.replace(dotted(finding.key), variable).partition(". ")[0]
                # Going on would send the project to a provider that the user did not choose.
                problems.append(Problem(None, None, f"{cause}. Correct or unset it.", True))
    if (servers := environment.get("ZENGINE_LOCAL_SERVERS")) is not None:
        urls = (url.strip() for url in servers.split(","))
        values["provider", "local_servers"] = tuple(url for url in urls if url)
    if environment.get("ZENGINE_DECISIONS", "").strip().lower() in ("off", "false", "no", "0"):
        values["decisions", "enabled"] = False
    return Layer(values, problems=tuple(problems))
