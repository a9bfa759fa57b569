"""Z Engine's own API keys and its tokens for MCP servers. They are never stored, shown or sent."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache

from zengine_lsp.config.settings import Settings
from zengine_lsp.providers.headers import header_secrets
from zengine_lsp.providers.vendors import VENDORS
from zengine_lsp.secrets.key_search import KeySearch
from zengine_lsp.secrets.spans import replaced
from zengine_lsp.secrets.values import is_example, is_stand_in, is_word
from zengine_lsp.text.placeholders import KEY_PLACEHOLDER, TOKEN_PLACEHOLDER
from zengine_lsp.text.regex import Regex

_KEY_VARIABLES = frozenset(
    {
        "ZENGINE_API_KEY",
        "BRAVE_API_KEY",
        "TAVILY_API_KEY",
        *(name for vendor in VENDORS for name in vendor.key_variables),
    }
)
_SHORTEST_REPLACED = 8
_JSON_STRING = Regex(r'"(?:[^"\\]++|\\.)*+"')


class ApiKeys:
    """The keys that a chat has used so far, and the tokens for MCP servers."""

    def __init__(
        self, printed: Sequence[str] = (), tokens: Callable[[], frozenset[str]] = frozenset
    ) -> None:
        """`printed` grows by each key that `provider.api_key_command` prints."""
        self._tokens = tokens
        self._printed = printed
        self._printed_count = 0
        self._values: frozenset[str] = frozenset()

    @property
    def without_tokens(self) -> frozenset[str]:
        """Commands inherit none of these, but do get a token that the user has exported."""
        if len(self._printed) > self._printed_count:
            printed = tuple(self._printed)
            self.learn(printed)
            self._printed_count = len(printed)
        return self._values

    def learn(self, values: Iterable[str]) -> None:
        self._values |= _replaceable(values)

    def redact(self, text: str) -> str:
        for placeholder, search in self._searches().items():
            text = replaced(text, search.spans(text), placeholder)
        return text

    def redact_json(self, document: str) -> str:
        """String by string, as a key's span could otherwise cut an escape in two."""
        if not any(search.may_find_in_json(document) for search in self._searches().values()):
            return document
        return _JSON_STRING.sub(lambda found: self._redact_literal(found[0]), document)

    def found_in(self, text: str) -> list[str]:
        """All that `redact` would take out."""
        searches = self._searches().values()
        return [text[start:end] for search in searches for start, end in search.spans(text)]

    def _redact_literal(self, literal: str) -> str:
        return json.dumps(self.redact(json.loads(literal)), ensure_ascii=False)

    def _searches(self) -> dict[str, KeySearch]:
        kinds = {KEY_PLACEHOLDER: self.without_tokens, TOKEN_PLACEHOLDER: self._tokens()}
        return {placeholder: _search_for(values) for placeholder, values in kinds.items() if values}


def api_keys(settings: Settings, environment: Mapping[str, str]) -> frozenset[str]:
    """The keys, and the values of extra headers, to replace wherever they stand."""
    values = {environment.get(name, "").strip() for name in _key_variables(settings)}
    if settings.provider.api_key:
        values.add(settings.provider.api_key.get_secret_value().strip())
    return _replaceable(values | header_secrets(settings.provider, environment))


def _replaceable(values: Iterable[str]) -> frozenset[str]:
    """A short one or a word would garble other text."""
    real = (value for value in values if not _is_stand_in_key(value))
    return frozenset(it for it in real if len(it) >= _SHORTEST_REPLACED and not is_word(it))


@lru_cache(maxsize=8)
def _search_for(values: frozenset[str]) -> KeySearch:
    return KeySearch(_replaceable(values))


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
