"""Checks a settings document value by value, so that one mistake costs only that value."""

import re
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from pydantic import ValidationError

from zengine_lsp.config.decision_settings import FEATURE_IDS, FEATURE_PREFIX, feature_id
from zengine_lsp.config.problems import Key, dotted
from zengine_lsp.config.rules import RULE_LEVELS
from zengine_lsp.config.salvage import looks_like_a_rule, resembles_deny
from zengine_lsp.config.settings import FORMAT_VERSION, Settings
from zengine_lsp.config.shapes import is_a, merges_by_key, nested, spelt_properly, table_in
from zengine_lsp.config.table import Table
from zengine_lsp.syntax.permission_rules import KNOWN_TOOLS, RuleError, parse_rule

Values = dict[tuple[str, ...], Any]
"""Valid values, by their whole key. A later file replaces one of them whole, or adds to it."""


@dataclass(frozen=True)
class Finding:
    key: Key
    message: str
    blocking: bool = False
    value: object = None
    """Only for finding the line."""


@dataclass(frozen=True)
class Checked:
    values: Values
    findings: tuple[Finding, ...]


def check_document(document: dict[str, Any]) -> Checked:
    checker = _Checker()
    checker.check_table(Settings, (), document)
    return Checked(checker.values, tuple(checker.findings))


class _Checker:
    def __init__(self) -> None:
        self.values: Values = {}
        self.findings: list[Finding] = []

    def check_table(self, table: type[Table], path: tuple[str, ...], content: object) -> None:
        for name, value in self._entries(path, content).items():
            key = (*path, name)
            inner = table_in(table, name)
            if key == ("version",):
                self._check_version(value)
            elif name not in table.model_fields:
                self._unknown(key, value, table)
            elif path == ("permissions",) and name in RULE_LEVELS:
                self.values[key] = self._rules(name, value)
            elif is_a(dict, table, name):
                self._check_entries(table, key, value)
            elif is_a(tuple, table, name):
                self._check_items(table, key, value)
            elif inner is not None and merges_by_key(inner):
                self.check_table(inner, key, value)
            elif self._is_valid(key, tidy := self._tidied(table, name, key, value)):
                self.values[key] = tidy

    def _entries(self, key: tuple[str, ...], content: object) -> dict[str, object]:
        if isinstance(content, dict):
            return content
        cause = f"{dotted(key)} must be a table. Put its keys below a line [{dotted(key)}]."
        self.findings.append(Finding(key, cause, blocking=key == ("permissions",)))
        return {}

    def _check_version(self, version: object) -> None:
        if str(version).strip() != str(FORMAT_VERSION):
            message = (
                f"This Z Engine reads settings of version {FORMAT_VERSION} only, and could miss "
                "rules in this file. Upgrade Z Engine, or correct version."
            )
            self.findings.append(Finding(("version",), message, blocking=True))

    def _unknown(self, key: Key, value: object, table: type[Table]) -> None:
        message = f"{dotted(key)} is not a setting. {_nearest(key, table)}"
        # A hook's matcher or a server's name may look like a rule, and is none.
        blocking = key[0] not in ("hooks", "mcp") and _may_hold_deny_rules(str(key[-1]), value)
        if blocking or key[-1] == "deny":
            message += " Deny rules belong in permissions.deny."
        self.findings.append(Finding(key, message, blocking or key[-1] == "deny"))

    def _rules(self, level: str, value: object) -> tuple[str, ...]:
        rules = []
        for index, item in enumerate(value if isinstance(value, list) else [value]):
            key = ("permissions", level, index)
            try:
                if not isinstance(item, str):
                    raise RuleError('is not text. Write it in quotes, such as "Read(./.env)"')
                rule = parse_rule(item)
            except RuleError as error:
                lost = level == "deny" and str(item).strip() != ""
                self.findings.append(Finding(key, f"{dotted(key)} {error}.", lost, item))
                continue
            rules.append(str(rule))
            if rule.tool not in KNOWN_TOOLS and not re.match(r"(?i)mcp__|.*\*", rule.tool):
                near = get_close_matches(rule.tool.capitalize(), KNOWN_TOOLS, n=1, cutoff=0.75)
                fix = f"Did you mean {near[0]}?" if near else "Correct or remove it."
                message = f"{dotted(key)} names no tool of Z Engine. {fix}"
                self.findings.append(Finding(key, message, level == "deny" and bool(near), item))
        return tuple(rules)

    def _check_entries(self, table: type[Table], path: tuple[str, ...], content: object) -> None:
        """A table whose keys are names: of servers, or of features."""
        for written, value in self._entries(path, content).items():
            key = (*path, written)
            if path == ("experimental",):
                if feature_id(written) not in FEATURE_IDS:
                    self._unknown_feature(written, value)
                    continue
                key = (*path, feature_id(written))
                value = {True: "on", False: "off"}[value] if isinstance(value, bool) else value
            tidy = self._tidied(table, path[-1], key, value)
            if self._is_valid(key, tidy, shown=(*path, written)):
                self.values[key] = tidy

    def _unknown_feature(self, written: str, value: object) -> None:
        near = get_close_matches(feature_id(written), FEATURE_IDS)
        fix = f"Did you mean {' or '.join(FEATURE_PREFIX + each for each in near)}?"
        if not near:
            fix = f"Remove it, or use one of: {', '.join(FEATURE_IDS)}."
        message = f"experimental.{written} is not a feature. {fix}"
        blocking = _may_hold_deny_rules(written, value)
        self.findings.append(Finding(("experimental", written), message, blocking))

    def _check_items(self, table: type[Table], path: tuple[str, ...], value: object) -> None:
        items = []
        for index, item in enumerate(value if isinstance(value, list) else [value]):
            tidy = self._tidied(table, path[-1], (*path, index), item)
            if self._is_valid(path, [tidy], shown=(*path, index)):
                items.append(tidy)
        self.values[path] = tuple(items)

    def _tidied(self, table: type[Table], field: str, key: Key, value: object) -> object:
        """The value without stray spaces or unknown keys, and a choice in its proper spelling."""
        inner = table_in(table, field)
        if not isinstance(value, dict) or inner is None:
            return spelt_properly(table, field, value)
        known: dict[str, object] = {}
        for name, content in value.items():
            if name not in inner.model_fields:
                self._unknown((*key, name), content, inner)
            elif is_a(tuple, inner, name) and isinstance(content, str):
                known[name] = [content]
            elif is_a(dict, inner, name) and isinstance(content, dict):
                known[name] = {each: _as_text(content[each]) for each in content}
            else:
                known[name] = self._tidied(inner, name, (*key, name), content)
        return known

    def _is_valid(self, key: tuple[str, ...], value: object, shown: Key = ()) -> bool:
        try:
            Settings.model_validate(nested({key: value}))
        except ValidationError as error:
            first = error.errors()[0]
            shown = shown or key
            place = (*shown, *first["loc"][len(shown) :])
            expected = re.sub(r"^(Input|String) should", "should", first["msg"])
            expected = re.sub(r"valid dictionary.*", "table", expected).partition(", unable")[0]
            expected = expected.removeprefix("Value error, ").replace("valid tuple", "list")
            if first["type"] == "missing":
                expected = "is missing"
            message = f"{dotted(place)} {expected}. {_subject(key, value)} until you correct it."
            self.findings.append(Finding(place, message))
            return False
        return True


def _as_text(value: object) -> object:
    """`PORT = 80` and `DEBUG = true` are meant as text."""
    return str(value).lower() if isinstance(value, int | float) else value


def _subject(key: tuple[str, ...], value: object) -> str:
    match key, value:
        case ("decisions", "rules"), [{"name": str(name)}]:
            return f'The rule "{name}" is skipped'
        case _:
            return "It is ignored"


def _nearest(key: Key, table: type[Table]) -> str:
    name = str(key[-1]).casefold()
    fields = {field.casefold(): field for field in table.model_fields}
    near = get_close_matches(name, fields, n=1)
    for other in Settings.model_fields if len(key) <= 2 else ():
        other_table = table_in(Settings, other)
        if other_table is not None and name in other_table.model_fields:
            return f"Did you mean {other}.{name}?"
    if near:
        names = [part for part in key[:-1] if isinstance(part, str)]
        return f"Did you mean {dotted((*names, fields[near[0]]))}?"
    return f"Remove it, or use one of: {', '.join(table.model_fields)}."


def _may_hold_deny_rules(name: str, value: object) -> bool:
    if isinstance(value, dict):
        inner = [f"{name}.{key}" if resembles_deny(name) else key for key in value]
        return any(map(_may_hold_deny_rules, inner, value.values()))
    if resembles_deny(name):
        return bool(value)
    if get_close_matches(name.casefold(), ["allow", "ask"]):
        return False
    if isinstance(value, list):
        return any(_may_hold_deny_rules(name, item) for item in value)
    return isinstance(value, str) and looks_like_a_rule(value)
