"""Checks a settings document value by value, so that one mistake costs only that value."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, Literal, get_args, get_origin

from pydantic import ValidationError

from zengine_lsp.config.problems import Key, dotted
from zengine_lsp.config.rules import RULE_LEVELS
from zengine_lsp.config.salvage import looks_like_a_rule, resembles_deny
from zengine_lsp.config.settings import FORMAT_VERSION, UNUSED_KEYS, Settings, Table
from zengine_lsp.syntax.permission_rules import KNOWN_TOOLS, RuleError, parse_rule

Values = dict[tuple[str, str], Any]
"""Valid values, by table and key."""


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
    unused: tuple[str, ...]
    """The keys that this version accepts and does nothing with."""
    findings: tuple[Finding, ...]


def check_document(document: dict[str, Any]) -> Checked:
    checker = _Checker()
    for name, content in document.items():
        checker.check_table(name, content)
    return Checked(checker.values, tuple(checker.unused), tuple(checker.findings))


class _Checker:
    def __init__(self) -> None:
        self.values: Values = {}
        self.unused: list[str] = []
        self.findings: list[Finding] = []

    def check_table(self, name: str, content: object) -> None:
        table = _table_in(Settings, name)
        if name == "version":
            self._check_version(content)
        elif table is None:
            self._unknown((name,), content, Settings)
        elif not isinstance(content, dict):
            cause = f"{name} must be a table. Put its keys below a line [{name}]."
            self.findings.append(Finding((name,), cause, blocking=name == "permissions"))
        else:
            for key, value in content.items():
                if key not in table.model_fields:
                    self._unknown((name, key), value, table)
                elif name == "permissions" and key in RULE_LEVELS:
                    self.values[name, key] = self._rules(key, value)
                else:
                    self._check_value(table, name, key, value)

    def _check_version(self, version: object) -> None:
        if str(version).strip() != str(FORMAT_VERSION):
            message = (
                f"This Z Engine reads settings of version {FORMAT_VERSION} only, and could miss "
                "rules in this file. Upgrade Z Engine, or correct version."
            )
            self.findings.append(Finding(("version",), message, blocking=True))

    def _unknown(self, key: Key, value: object, table: type[Table]) -> None:
        name = dotted(key)
        blocking = _may_hold_deny_rules(str(key[-1]), value)
        if name in UNUSED_KEYS:
            self.unused.append(name)
            message = f"{name} is not used by this version of Z Engine."
            # A hook's matcher may look like a rule, so here only the name counts.
            blocking = isinstance(value, dict) and "deny" in value
        else:
            message = f"{name} is not a setting. {_nearest(key, table)}"
        if blocking:
            message += " Deny rules belong in permissions.deny."
        self.findings.append(Finding(key, message, blocking))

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

    def _check_value(self, table: type[Table], name: str, key: str, value: object) -> None:
        is_list = any(get_origin(kind) is tuple for kind in _types_in(table, key))
        if not is_list:
            tidy = self._tidied(table, (name, key), value)
            if self._is_valid(table, (name, key), tidy):
                self.values[name, key] = tidy
            return
        items = []
        for index, item in enumerate(value if isinstance(value, list) else [value]):
            tidy = self._tidied(table, (name, key, index), item)
            if self._is_valid(table, (name, key, index), [tidy]):
                items.append(tidy)
        self.values[name, key] = tuple(items)

    def _tidied(self, table: type[Table], key: Key, value: object) -> object:
        """The value without stray spaces or unknown keys, and a choice in its proper spelling."""
        field = next(part for part in reversed(key) if isinstance(part, str))
        inner = _table_in(table, field)
        if isinstance(value, dict) and inner is not None:
            known = {}
            for name, content in value.items():
                if name in inner.model_fields:
                    known[name] = self._tidied(inner, (*key, name), content)
                else:
                    self._unknown((*key, name), content, inner)
            return known
        if isinstance(value, bool) and bool not in _types_in(table, field):
            # Left as it is, `true` would pass for the number 1.
            return [value]
        if not isinstance(value, str):
            return value
        for kind in _types_in(table, field):
            for choice in get_args(kind) if get_origin(kind) is Literal else ():
                if _squashed(choice) == _squashed(value):
                    return choice
        return value.strip()

    def _is_valid(self, table: type[Table], key: Key, value: object) -> bool:
        try:
            table.model_validate({key[1]: value})
        except ValidationError as error:
            first = error.errors()[0]
            place = (*key, *first["loc"][len(key) - 1 :])
            expected = re.sub(r"^Input should", "should", first["msg"])
            expected = re.sub(r"valid dictionary.*", "table", expected).partition(", unable")[0]
            if first["type"] == "missing":
                expected = "is missing"
            message = f"{dotted(place)} {expected}. It is ignored until you correct it."
            self.findings.append(Finding(place, message))
            return False
        return True


def _types_in(table: type[Table], name: str) -> Iterator[Any]:
    """A field's type, and every type that is part of it."""
    pending: list[Any] = [table.model_fields[name].annotation] if name in table.model_fields else []
    while pending:
        kind = pending.pop()
        yield kind
        pending += get_args(kind)


def _table_in(table: type[Table], name: str) -> type[Table] | None:
    for kind in _types_in(table, name):
        if isinstance(kind, type) and issubclass(kind, Table):
            return kind
    return None


def _squashed(text: str) -> str:
    return re.sub(r"[\s_-]", "", text).casefold()


def _nearest(key: Key, table: type[Table]) -> str:
    name = str(key[-1]).casefold()
    for other in Settings.model_fields:
        other_table = _table_in(Settings, other)
        if other_table is not None and name in other_table.model_fields:
            return f"Did you mean {other}.{name}?"
    if near := get_close_matches(name, table.model_fields, n=1):
        return f"Did you mean {dotted((*key[:-1], near[0]))}?"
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
