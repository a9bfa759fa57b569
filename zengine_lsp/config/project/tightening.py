"""What an untrusted project may set. A key that is not named here is withheld."""

from typing import Any

from zengine_lsp.config.settings import Settings

_RULES = {("permissions", "deny"), ("permissions", "ask")}
_CAPS = {
    ("runtime", "max_iterations"),
    ("agents", "max_turns"),
    ("agents", "max_depth"),
    ("agents", "max_running"),
    ("model", "max_chat_cost_usd"),
    ("model", "max_output_tokens"),
}
_STRICTEST_VALUES: dict[tuple[str, ...], object] = {
    ("permissions", "allow"): (),
    ("permissions", "allow_bypass"): False,
    ("sandbox", "network"): False,
    ("sandbox", "writable"): (),
    ("sandbox", "auto_allow"): False,
    ("checkpoints", "enabled"): True,
    ("experimental", "risk"): "on",
    ("experimental", "secret_screen"): "on",
    ("experimental", "loop_guard"): "on",
}
STRICTEST_FIRST = ("plan", "default", "acceptEdits", "auto", "bypass")


def only_tightens(key: tuple[str, ...], value: Any, current: Settings) -> bool:
    """Whether setting `key` to a valid `value` leaves things at least as strict as they are."""
    if key == ("permissions", "mode"):
        return STRICTEST_FIRST.index(value) <= STRICTEST_FIRST.index(current.permissions.mode)
    if key in _CAPS:
        cap = getattr(getattr(current, key[0]), key[1])
        return cap is None or float(value) <= cap
    if key[0] == "hooks":
        return not value
    if key == ("sandbox", "enabled"):
        # With `auto_allow` written out, turning the sandbox on lets commands run that ask today.
        sandbox = current.sandbox
        would_allow = sandbox.auto_allow and "auto_allow" in sandbox.model_fields_set
        return value is True and (sandbox.enabled or not would_allow)
    if key == ("verification", "mode"):
        return value == "report" and current.verification.mode in ("off", "report")
    return key in _RULES or (key in _STRICTEST_VALUES and value == _STRICTEST_VALUES[key])
