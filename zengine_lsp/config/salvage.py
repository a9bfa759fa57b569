"""Finds the deny and ask rules in a settings file that is not valid TOML.

It reads tokens and no grammar, so a missing comma, a `//` comment or pasted JSON costs no rule.
"""

import re
import tomllib
from dataclasses import dataclass
from difflib import get_close_matches

from zengine_lsp.config.rules import RULE_LEVELS

_TOKEN = re.compile(
    r"""(?P<comment>(?:\#|//)[^\n]*) | "(?:[^"\\\n]|\\.)*" | '[^'\n]*' | [\w-]+\(? | \S""",
    re.VERBOSE,
)
_LOOKS_LIKE_A_RULE = re.compile(r"\s*(?:[A-Za-z]+\s*\(|mcp__)")


@dataclass(frozen=True)
class Salvage:
    deny: list[str]
    ask: list[str]
    complete: bool
    """Nothing else in the file looks like a deny rule."""


def salvage_rules(text: str) -> Salvage:
    tokens = [found[0] for found in _TOKEN.finditer(text) if found["comment"] is None]
    rules: dict[str, list[str]] = {level: [] for level in RULE_LEVELS}
    complete = True
    position = 0
    while position < len(tokens):
        name = tokens[position].strip("\"'").casefold()
        position += 1
        if name in rules and tokens[position : position + 2] in (["=", "["], [":", "["]):
            items, position = _list_items(tokens, position + 2)
            rules[name] += items
            closed = tokens[position : position + 1] == ["]"]
            # A bracket that closes too early leaves rules stranded behind it.
            stranded = tokens[position + 1 : position + 2] == [","] and not {":"} & set(
                tokens[position + 2 : position + 4]
            )
            complete &= name != "deny" or (closed and not stranded)
        elif resembles_deny(name) or looks_like_a_rule(name):
            complete = False
    return Salvage(rules["deny"], rules["ask"], complete)


def resembles_deny(name: str) -> bool:
    name = name.casefold()
    if name.startswith(("deny", "denied", "disallow")):
        return True
    return bool(get_close_matches(name, ["deny"], cutoff=0.75))


def looks_like_a_rule(text: str) -> bool:
    return _LOOKS_LIKE_A_RULE.match(text) is not None


def _list_items(tokens: list[str], position: int) -> tuple[list[str], int]:
    """The strings from `position` on, and the position of the first token that is not one."""
    items = []
    while position < len(tokens):
        if tokens[position] != ",":
            item = _string(tokens[position])
            if item is None:
                break
            items.append(item)
        position += 1
    return items, position


def _string(token: str) -> str | None:
    if token[0] not in "\"'":
        return None
    try:
        return str(tomllib.loads(f"item = {token}")["item"])
    except tomllib.TOMLDecodeError:
        return None
