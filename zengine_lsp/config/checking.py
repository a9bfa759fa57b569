"""Checks a settings document value by value, and tells harmless mistakes from unsafe ones."""

import re
from collections.abc import Mapping
from contextlib import suppress
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Any

from msgspec import Struct
from pydantic import ValidationError

from zengine_lsp.config.decision_settings import FEATURE_IDS, FEATURE_PREFIX, feature_id
from zengine_lsp.config.extension_settings import NAME_LIST, Hook
from zengine_lsp.config.guards import guard_within, is_guard, may_hold_rules, meant_setting
from zengine_lsp.config.problems import Key, dotted
from zengine_lsp.config.rules import RULE_LEVELS
from zengine_lsp.config.settings import FORMAT_VERSION, Settings
from zengine_lsp.config.shapes import (
    AmbiguousNumber,
    is_a,
    merges_by_key,
    nested,
    spelt_properly,
    table_in,
)
from zengine_lsp.config.table import Table
from zengine_lsp.protocol.tools import TOOL_NAMES, TOOLS
from zengine_lsp.syntax.permission_rules import NegatedRuleError, RuleError, parse_rule
from zengine_lsp.syntax.restrictions import parse_restrictions, rules_in
from zengine_lsp.text.scalars import WrittenFloat

Values = dict[tuple[str, ...], Any]
"""Valid values, by their whole key. A later file replaces one of them whole, or adds to it."""

_EXPECTED = {
    "missing": "is missing",
    "literal_error": "should be {expected}",
    "value_error": "{error}",
    "greater_than": "should be more than {gt:g}",
    "greater_than_equal": "should be {ge:g} or more",
    "less_than_equal": "should be {le:g} or less",
    "string_too_short": "should not be empty",
    "string_type": "should be text, in quotes",
    "tuple_type": "should be a list",
    "finite_number": "should be a number",
    **dict.fromkeys(("bool_type", "bool_parsing"), "should be true or false"),
    **dict.fromkeys(("float_type", "float_parsing"), "should be a number, such as 2.5"),
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "should be a whole number"),
    **dict.fromkeys(("dict_type", "model_type"), "should be a table"),
}
"""By the type of pydantic's error."""
_OTHER_TOOL_NAMES = {written: tool.name for tool in TOOLS for written in tool.rule_mistakes}


class SettingFault(Struct, frozen=True):
    key: Key
    message: str
    blocking: bool = False
    value: object = None
    """Only for finding the line."""
    settled_by: tuple[str, ...] | None = None
    """A setting of ours that makes the finding moot, once the user has set it."""
    is_misplaced: bool = False
    """What it is about belongs in another table than the one that holds it."""


class Checked(Struct, frozen=True):
    values: Values
    findings: tuple[SettingFault, ...]


def check_document(document: dict[str, Any]) -> Checked:
    checker = _Checker()
    checker.check_table(Settings, (), document)
    return Checked(checker.values, tuple(checker.findings))


def check_value(table: str, name: str, text: str | int) -> tuple[object, str | None]:
    """A setting's value from outside any file, and what it should be instead if it is not valid."""
    inner = table_in(Settings, table)
    assert inner is not None
    value = spelt_properly(inner, name, text)
    fault = _fault((table, name), value)
    return value, _expectation(fault) if fault else None


class _Checker:
    def __init__(self) -> None:
        self.values: Values = {}
        self.findings: list[SettingFault] = []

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
        self.findings.append(SettingFault(key, cause, blocking=is_guard(key)))
        return {}

    def _check_version(self, version: object) -> None:
        if str(version).strip() != str(FORMAT_VERSION):
            message = (
                f"This Z Engine reads settings of version {FORMAT_VERSION} only, and could miss "
                "rules in this file. Upgrade Z Engine, or correct version."
            )
            self.findings.append(SettingFault(("version",), message, blocking=True))

    def _unknown(self, key: Key, value: object, table: type[Table]) -> None:
        meant = meant_setting(key, table)
        # A hook's matcher or a server's name may look like a rule, and is none.
        has_rules = key[0] not in ("hooks", "mcp") and may_hold_rules(str(key[-1]), value)
        has_rules |= key[-1] == "deny"
        blocking = is_guard(meant) if meant else len(key) > 1 and is_guard(key)
        if not blocking and (inner := guard_within(value)):
            meant, blocking = inner, True
        names = (name for name, field in table.model_fields.items() if not field.exclude)
        fix = f"Remove it, or use one of: {', '.join(names)}."
        if meant:
            fix = f"Did you mean {dotted(meant)}?"
        if has_rules:
            fix += " Rules belong in permissions.deny, permissions.ask or permissions.allow."
        message = f"{dotted(key)} is not a setting. {fix}"
        is_misplaced = has_rules or (meant is not None and meant[0] != key[0])
        self.findings.append(
            SettingFault(key, message, blocking or has_rules, is_misplaced=is_misplaced)
        )

    def _rules(self, level: str, value: object) -> tuple[str, ...]:
        rules: list[str] = []
        restricts = level != "allow"
        for index, item in enumerate(value if isinstance(value, list) else [value]):
            key = ("permissions", level, index)
            try:
                if not isinstance(item, str):
                    raise RuleError('is not text. Write it in quotes, such as "Read(./.env)"')
                parsed = parse_restrictions(item) if restricts else [parse_rule(item)]
            except RuleError as error:
                # Without its exception, a list of deny rules is only stricter.
                lost = restricts and not isinstance(error, NegatedRuleError) and str(item).strip()
                self.findings.append(SettingFault(key, f"{dotted(key)} {error}.", bool(lost), item))
                continue
            rules += map(str, parsed)
            for rule in parsed:
                self._check_tool(key, rule.tool, restricts, item)
        return tuple(rules)

    def _check_tool(self, key: Key, tool: str, restricts: bool, item: str) -> None:
        is_known = any(fnmatchcase(each.casefold(), tool.casefold()) for each in TOOL_NAMES)
        if is_known or re.fullmatch(r"(?i)mcp(__[\w*-]*[^_]|_{0,2}\*.*)|\*\w+\**", tool):
            return
        near = get_close_matches(tool.capitalize(), TOOL_NAMES, n=1, cutoff=0.75)
        meant = _OTHER_TOOL_NAMES.get(tool.capitalize(), near[0] if near else None)
        fix = "Write Bash(command:*), Read(path), Edit(path) or mcp__server__tool."
        message = f"{dotted(key)} names no tool of Z Engine. "
        message += f"Did you mean {meant}?" if meant else fix
        # A tool that only another agent has cannot be called here, so its rule has nothing to do.
        is_foreign = not meant and re.fullmatch(r"(?!Mcp|MCP)[A-Z][A-Za-z]+", tool)
        self.findings.append(SettingFault(key, message, restricts and not is_foreign, item))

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
        meant = guard_within({written: value})
        blocking = may_hold_rules(written, value) or meant is not None
        blocking |= bool(near) and is_guard(("experimental", near[0]))
        self.findings.append(SettingFault(("experimental", written), message, blocking))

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
            elif is_a(tuple, inner, name) and isinstance(content, list):
                known[name] = list(map(_as_text, content))
            elif is_a(dict, inner, name) and isinstance(content, dict):
                known[name] = {each: _as_text(content[each]) for each in content}
            else:
                known[name] = self._tidied(inner, name, (*key, name), content)
        if inner is Hook and (unknown := value.keys() - inner.model_fields.keys()):
            known["not_understood"] = sorted(unknown)
        if inner is Hook and isinstance(rule := known.get("only_if"), str):
            place = (*key, "only_if")
            # A rule that cannot be read is reported when the hook is validated.
            with suppress(RuleError):
                for each in rules_in(rule):
                    self._check_tool(place, parse_rule(each).tool, is_guard(place), rule)
        # Claude Code's hooks may well be for tools that only it has.
        if inner is Hook and key[1] == "PreToolUse" and not known.get("is_claudes"):
            self._check_matcher((*key, "matcher"), str(known.get("matcher", "")))
        return known

    def _check_matcher(self, key: Key, matcher: str) -> None:
        names = re.findall(r"[\w-]+", matcher) if NAME_LIST.fullmatch(matcher) else []
        for name in names:
            self._check_tool(key, parse_rule(name).tool if name.isascii() else name, True, matcher)

    def _is_valid(self, key: tuple[str, ...], value: object, shown: Key = ()) -> bool:
        fault = _fault(key, value)
        if fault is None:
            return True
        shown = shown or key
        place = (*shown, *fault["loc"][len(shown) :])
        has_rules = key[0] != "hooks" and isinstance(value, dict) and may_hold_rules("", value)
        blocking = has_rules or is_guard((*key, *fault["loc"][len(key) :]))
        outcome = "Correct or remove it." if blocking else "It is ignored until you correct it."
        message = f"{dotted(place)} {_expectation(fault)}. {outcome}"
        self.findings.append(SettingFault(place, message, blocking, is_misplaced=has_rules))
        return False


def _fault(key: tuple[str, ...], value: object) -> Mapping[str, Any] | None:
    try:
        Settings.model_validate(nested({key: value}))
    except ValidationError as error:
        return error.errors()[0]
    return None


def _expectation(fault: Mapping[str, Any]) -> str:
    if isinstance(fault.get("input"), AmbiguousNumber):
        return "has a dot that may separate thousands or decimals. Write it as 1500 or as 1.5"
    return _EXPECTED.get(fault["type"], "is not valid").format_map(fault.get("ctx", {}))


def _as_text(value: object) -> object:
    """`PORT = 80` and `DEBUG = true` are meant as text."""
    if isinstance(value, WrittenFloat):
        return value.written
    return str(value).lower() if isinstance(value, int | float) else value
