"""Puts the settings files and the environment together, under each project's trust."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from zengine_lsp.config.checking import Values, check_document
from zengine_lsp.config.extension_settings import HOOK_EVENTS
from zengine_lsp.config.folders import find_folders
from zengine_lsp.config.layers import (
    Layer,
    grants_file,
    local_file,
    project_file,
    read_layer,
    user_file,
)
from zengine_lsp.config.problems import Problem, dotted
from zengine_lsp.config.rules import RULE_LEVELS, SourcedRule
from zengine_lsp.config.settings import Settings
from zengine_lsp.config.shapes import nested
from zengine_lsp.config.tightening import only_tightens
from zengine_lsp.config.trust import is_trusted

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


def load_configuration(
    roots: tuple[Path, ...], environment: Mapping[str, str], restricted: bool = False
) -> Configuration:
    """The first root gives the settings, and every root its rules. `restricted` trusts none."""
    folders = find_folders(environment)
    user = read_layer(user_file(folders))
    problems = list(user.problems)
    rules = [] if roots else _rules_in(user.values, folders.config)
    withheld = []
    chosen, first_is_trusted = user.values, False
    for index, root in enumerate(roots):
        trusted = not restricted and is_trusted(root, folders)
        layers = [read_layer(project_file(root)), read_layer(local_file(root))]
        grants = read_layer(grants_file(root, folders))
        problems += [problem for layer in (*layers, grants) for problem in layer.problems]
        values, ignored = _overlaid(user.values, layers, trusted)
        values = _merged(values, grants.values)
        rules += _rules_in(values, root.resolve())
        if ignored:
            withheld.append(Withheld(root, ignored))
        if index == 0:
            chosen, first_is_trusted = values, trusted
    variables = _environment_layer(environment)
    return Configuration(
        settings=_settings(_merged(chosen, variables.values)),
        rules=tuple(dict.fromkeys(rules)),
        problems=tuple(dict.fromkeys([*problems, *variables.problems])),
        trusted=first_is_trusted,
        withheld=tuple(withheld),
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
    for key in lower.keys() & upper.keys():
        if key in _ADDING_UP:
            merged[key] = (*lower[key], *(item for item in upper[key] if item not in lower[key]))
    return merged


def _rules_in(values: Values, root: Path) -> list[SourcedRule]:
    return [
        SourcedRule(level, text, root)
        for level in RULE_LEVELS
        for text in values.get(("permissions", level), ())
    ]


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
    return Layer(values, problems=tuple(problems))
