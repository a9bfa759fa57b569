"""How much the rest of the project leans on a definition, and on a file."""

import math

from zengine_lsp.index.catalog import Catalog
from zengine_lsp.index.entries import Entry
from zengine_lsp.index.tags import TYPE_KINDS, SymbolDefinition

_KIND_WEIGHTS = {"function": 0.7, "macro": 0.5, "method": 0.1} | dict.fromkeys(TYPE_KINDS, 1.0)
_OTHER_KIND_WEIGHT = 0.2
_DEFINITIONS_THAT_COUNT = 5


class Importance:
    """Remembers its counts, so it serves only until the catalog changes."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._uses: dict[str, float] = {}

    def of_definition(self, definition: SymbolDefinition) -> float:
        name = definition.name
        if definition.is_local or name.startswith(("_", "#")):
            return 0.0
        weight = _KIND_WEIGHTS.get(definition.kind, _OTHER_KIND_WEIGHT)
        if name not in self._uses:
            self._uses[name] = self._count_uses(name)
        # A short plain word such as `get` is mostly a use of something else by that name.
        is_plain = name.islower() and name.isalpha()
        return weight * (1 + self._uses[name] * (0.3 if is_plain else 1))

    def of_file(self, entry: Entry) -> float:
        outer = (each for each in entry.definitions(without_kind="method") if not each.is_local)
        scores = sorted(map(self.of_definition, outer), reverse=True)
        return sum(scores[:_DEFINITIONS_THAT_COUNT]) + math.log(1 + entry.length) / 2

    def _count_uses(self, name: str) -> float:
        users = self._catalog.frequency("references", name)
        definers = self._catalog.frequency("defined names", name)
        return math.log2(1 + users / max(definers, 1))
