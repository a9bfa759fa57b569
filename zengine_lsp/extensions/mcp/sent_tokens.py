"""The tokens that are sent to a server, which it may hand back in an echo or an error message."""

from collections.abc import Iterator, Mapping
from typing import Any

from zengine_lsp.text.placeholders import TOKEN_PLACEHOLDER
from zengine_lsp.text.regex import Regex

_SECRET_HEADER = Regex(
    r"(?i)(?!mcp-).*(authorization|auth$|token|(api|access|subscription)[-_]?key|secret|password)"
)
"""The protocol's own headers can hold a tool's arguments, which a result may well repeat."""
_SECRET_VARIABLE = Regex(r"(?i).*(token|secret|password|(api|access|secret|private)_?key|_pat)")
_SHORTEST = 12
"""A shorter one would garble other text."""


def tokens_in(headers: Mapping[str, str]) -> Iterator[str]:
    for name, value in headers.items():
        token = value.strip().rpartition(" ")[2]
        if _SECRET_HEADER.match(name) and len(token) >= _SHORTEST:
            yield token


class SentTokens:
    def __init__(self) -> None:
        self._values: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._values)

    def learn(self, headers: Mapping[str, str]) -> None:
        self._values.update(tokens_in(headers))

    def learn_variables(self, variables: Mapping[str, str]) -> None:
        values = (it.strip() for name, it in variables.items() if _SECRET_VARIABLE.fullmatch(name))
        self._values.update(value for value in values if len(value) >= _SHORTEST)

    def withheld(self, value: Any) -> Any:
        """A JSON value without the tokens."""
        match value:
            case str():
                for token in self._values:
                    value = value.replace(token, TOKEN_PLACEHOLDER)
                return value
            case list():
                return [self.withheld(each) for each in value]
            case dict():
                return {self.withheld(key): self.withheld(each) for key, each in value.items()}
            case _:
                return value
