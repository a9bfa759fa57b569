"""How one layer of settings goes on top of another."""

from zengine_lsp.config.checking import Values
from zengine_lsp.config.extension_settings import HOOK_EVENTS
from zengine_lsp.config.layers import (
    Layer,
)
from zengine_lsp.config.problems import dotted
from zengine_lsp.config.project.tightening import only_tightens
from zengine_lsp.config.rules import RULE_LEVELS
from zengine_lsp.config.settings import Settings
from zengine_lsp.config.shapes import nested

ADDING_UP = {
    *(("permissions", level) for level in RULE_LEVELS),
    *(("hooks", event) for event in HOOK_EVENTS),
    ("decisions", "rules"),
}
_PRICE = ("model", "price")


def overlaid(values: Values, layers: list[Layer], trusted: bool) -> tuple[Values, tuple[str, ...]]:
    """`values` with a project's layers on top, and the keys that were withheld."""
    ignored: list[str] = []
    for layer in layers:
        accepted = layer.values
        if layer.is_claude_settings and ("permissions", "mode") in accepted:
            # Its mode is taken only where it is the stricter one, so trust would change nothing.
            key = ("permissions", "mode")
            if not only_tightens(key, accepted[key], settings_from(values)):
                accepted = {each: value for each, value in accepted.items() if each != key}
        if accepted and not trusted:
            current, wanted = settings_from(values), accepted
            accepted = {
                key: value for key, value in wanted.items() if only_tightens(key, value, current)
            }
            ignored += [dotted(key) for key in wanted if key not in accepted]
        values = merged(values, accepted)
    return values, tuple(dict.fromkeys(ignored))


def merged(lower: Values, upper: Values) -> Values:
    both = {**lower, **upper}
    main = lower.get(("model", "main"))
    if main not in (None, both.get(("model", "main"))) and _PRICE in lower:
        # The price stays with the model that it was written for.
        both.setdefault(("model", "prices", str(main)), lower[_PRICE])
        if _PRICE not in upper:
            del both[_PRICE]
    for key in upper.keys() & ADDING_UP:
        items = (*lower.get(key, ()), *upper[key])
        both[key] = tuple({_identity(item): item for item in items}.values())
    return both


def settings_from(values: Values) -> Settings:
    return Settings.model_validate(nested(values))


def _identity(item: object) -> str:
    """A hook that is written twice runs once, also if one of the two is in Claude Code's form."""
    if isinstance(item, dict):
        item = {name: value for name, value in item.items() if name != "is_claudes"}
    return repr(item)
