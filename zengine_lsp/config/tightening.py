"""What an untrusted project may set. A key that is not named here is withheld."""

from typing import Any

from zengine_lsp.config.settings import Settings

_RULES = {("permissions", "deny"), ("permissions", "ask")}
_CAPS = {
    ("runtime", "max_iterations"),
    ("agents", "max_turns"),
    ("model", "max_chat_cost_usd"),
    ("model", "max_output_tokens"),
}
_STRICTEST_FIRST = ("plan", "default", "acceptEdits", "bypass")


def only_tightens(key: tuple[str, str], value: Any, current: Settings) -> bool:
    """Whether setting `key` to a valid `value` leaves things at least as strict as they are."""
    if key == ("permissions", "mode"):
        return _STRICTEST_FIRST.index(value) <= _STRICTEST_FIRST.index(current.permissions.mode)
    if key in _CAPS:
        cap = getattr(getattr(current, key[0]), key[1])
        return cap is None or float(value) <= cap
    return key in _RULES or (key == ("permissions", "allow") and not value)
