"""The text of a permission rule, `Tool` or `Tool(specifier)`, and the patterns for commands."""

import re

from msgspec import Struct

from zengine_lsp.protocol.tools import TOOL_BY_CLAUDE_NAME, TOOL_NAMES, is_mcp
from zengine_lsp.text.regex import Regex

_CANONICAL = {tool.casefold(): tool for tool in TOOL_NAMES} | {
    alias.casefold(): tool for alias, tool in TOOL_BY_CLAUDE_NAME.items()
}
_LONGEST_PATH = 4096
_RULE = Regex(r"([A-Za-z0-9_.*-]+)\s*(?:\((.*)\))?", re.DOTALL)
_WILDCARD = Regex(r"(?<!\\)\*")


class RuleError(ValueError):
    """The message gives the cause and the fix, and does not repeat the rule."""


class NegatedRuleError(RuleError):
    """The rule makes an exception to others, as `Read(!sample.env)` does."""


class Rule(Struct, frozen=True):
    tool: str
    specifier: str | None = None
    """None stands for every call of the tool."""

    def __str__(self) -> str:
        return self.tool if self.specifier is None else f"{self.tool}({self.specifier})"


def parse_rule(text: str) -> Rule:
    """Read a rule, forgiving stray spaces and the letter case of the tool's name."""
    found = _RULE.fullmatch(text.strip())
    if found is None:
        raise RuleError("is not a rule. Write Tool or Tool(pattern), such as Bash(npm test:*)")
    tool = _CANONICAL.get(found[1].casefold(), found[1])
    if found[2] is None:
        return Rule(tool)
    specifier = found[2].strip()
    if specifier.endswith("\\") and found[2][-1].isspace():
        specifier = found[2].lstrip()[: len(specifier) + 1]
    if specifier == "*":
        return Rule(tool)
    _check_specifier(tool, specifier)
    return Rule(tool, specifier)


def _check_specifier(tool: str, specifier: str) -> None:
    if not specifier:
        raise RuleError("has empty brackets. Put a pattern in them, or leave them out")
    if "\N{REPLACEMENT CHARACTER}" in specifier:
        raise RuleError("has a character that could not be decoded. Save the file as UTF-8")
    if tool != "Bash" and len(specifier) > _LONGEST_PATH:
        raise RuleError(f"is over {_LONGEST_PATH:,} characters long. Give each path its own rule")
    if tool == "WebFetch" and not re.fullmatch(r"(?i)domain\s*:\s*[^\s/]+", specifier):
        raise RuleError("does not name a domain. Write it as WebFetch(domain:example.com)")
    if is_mcp(tool.casefold()):
        raise RuleError("gives a pattern to an MCP tool. Write mcp__server or mcp__server__tool")
    if tool != "Bash" and specifier.startswith("!"):
        raise NegatedRuleError(
            "starts with !, but rules have no exceptions, so it is ignored. Narrow the other rules"
        )


def command_matches(pattern: str, command: str) -> bool:
    """`*` stands for any text, and a closing `:*` or ` *` for any further words or none."""
    # A rule that was copied from a web page may have no-break spaces in it.
    if "\xa0" in pattern and command_matches(pattern.replace("\xa0", " "), command):
        return True
    if pattern.endswith((":*", " *")):
        prefix = pattern[:-2].rstrip()
        return _wildcards_match(prefix, command) or _wildcards_match(f"{prefix} *", command)
    return _wildcards_match(pattern, command)


def exact_pattern(command: str) -> str:
    """The pattern that matches this command and no other."""
    return command.strip().replace("*", "\\*")


def _wildcards_match(pattern: str, text: str) -> bool:
    # No regular expression: a rule from an untrusted project must not be able to stall the match.
    first, *rest = (piece.replace("\\*", "*") for piece in _WILDCARD.split(pattern))
    if not rest:
        return text == first
    if not text.startswith(first):
        return False
    position = len(first)
    for piece in rest[:-1]:
        position = text.find(piece, position)
        if position < 0:
            return False
        position += len(piece)
    return text[position:].endswith(rest[-1])
