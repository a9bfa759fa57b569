"""Z Engine's own API keys, for models and for web search. They are never stored, shown or sent."""

from collections.abc import Iterable, Mapping

from zengine_lsp.config.settings import Settings
from zengine_lsp.providers.vendors import VENDORS
from zengine_lsp.secrets.values import is_example, is_stand_in, is_word

KEY_PLACEHOLDER = "[model key withheld]"

_KEY_VARIABLES = frozenset(
    {
        "ZENGINE_API_KEY",
        "BRAVE_API_KEY",
        "TAVILY_API_KEY",
        *(name for vendor in VENDORS for name in vendor.key_variables),
    }
)
_SHORTEST_REPLACED = 8


class ApiKeys:
    """The keys that a chat has used so far."""

    def __init__(self) -> None:
        self.values: frozenset[str] = frozenset()

    def learn(self, values: Iterable[str]) -> None:
        self.values |= set(values)

    def redact(self, text: str) -> str:
        for value in self.values:
            text = text.replace(value, KEY_PLACEHOLDER)
        return text


def api_keys(settings: Settings, environment: Mapping[str, str]) -> frozenset[str]:
    """The keys to replace wherever they stand. A short one or a word would garble other text."""
    values = {environment.get(name, "").strip() for name in _key_variables(settings)}
    if settings.provider.api_key:
        values.add(settings.provider.api_key.get_secret_value().strip())
    real = (value for value in values if not _is_stand_in_key(value))
    return frozenset(it for it in real if len(it) >= _SHORTEST_REPLACED and not is_word(it))


def without_keys(
    environment: Mapping[str, str], settings: Settings, keys: frozenset[str]
) -> dict[str, str]:
    """The environment with no variable that holds a key, under its usual name or any other."""
    names = _key_variables(settings)
    return {
        name: value
        for name, value in environment.items()
        if (name not in names or _is_stand_in_key(value.strip()))
        and not any(key in value for key in keys)
    }


def _key_variables(settings: Settings) -> frozenset[str]:
    named = (
        settings.provider.api_key_env,
        settings.decisions.api_key_env,
        settings.web.search_key_env,
    )
    return _KEY_VARIABLES.union(filter(None, named))


def _is_stand_in_key(value: str) -> bool:
    """Servers that check no key are given `anything`, `EMPTY` or another such word."""
    return is_stand_in(value) or is_example(value) or (is_word(value) and value.isalpha())
