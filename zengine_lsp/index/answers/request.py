"""Reads a request for what it says about which files it means."""

import math
import re
from dataclasses import dataclass
from itertools import pairwise

from zengine_lsp.index.catalog import Catalog
from zengine_lsp.index.words import count_terms, split_words, stem

_LONGEST_REQUEST = 20_000
_MOST_TERMS = 32
# The commonest terms of a long request say least and cost most, so they are the ones left out.
MOST_POSTINGS = 30_000
_FILLER = re.compile(
    "a|an|and|are|as|at|be|but|by|can|do|does|don|for|from|has|have|how|if|in|into|is|it|its|me|my"
    "|no|not|of|on|or|our|please|should|so|some|than|that|the|their|then|there|this|to|was|we|what"
    "|when|where|which|why|will|with|you|add|added|fix|fixe[ds]|use|make|remove|instead|feat|chore",
    re.IGNORECASE,
)
_ASKS_FOR = {
    "test": re.compile(r"\b(tests?|specs?)\b", re.IGNORECASE),
    "prose": re.compile(r"\b(docs?|document\w*|readme|changelog|guide|tutorial)\b", re.IGNORECASE),
}


@dataclass(frozen=True)
class RequestTerms:
    terms: dict[str, float]
    """Each with its rarity among the words of the files, the rarest first."""
    beginnings: frozenset[str]
    """Paths abbreviate: `config` stands for "configuration"."""
    names: frozenset[str]
    """The words that are written like code."""
    paths: frozenset[str]
    roles: frozenset[str]
    scope: frozenset[str]
    """The terms of a leading `parser:` or `fix(parser):`."""


def read_request(catalog: Catalog, query: str) -> RequestTerms:
    query = query[:_LONGEST_REQUEST]
    words = [word.decode() for word in split_words(query)]
    telling = [word for word in words if not _FILLER.fullmatch(word)] or words
    terms = set(count_terms(" ".join(telling)))
    beginnings = {term[:end] for term in terms for end in range(3, len(term))}
    # "type hints" also finds `typehints` and `TypeHints`.
    terms.update(stem(f"{first}{second}".lower()) for first, second in pairwise(words[:200]))
    known = sorted(
        (frequency, term)
        for term in terms
        if (frequency := catalog.frequency("words", term) or catalog.frequency("path", term))
    )
    rarities: dict[str, float] = {}
    postings = 0
    for frequency, term in known[:_MOST_TERMS]:
        postings += frequency
        if postings <= MOST_POSTINGS or not rarities:
            rarities[term] = rarity_of(catalog, frequency)

    names = {word for word in telling if "_" in word or not word[1:].islower()}
    names.update(re.findall(r"(?<=[`.])\w+|\b\w++(?=[`(])", query))
    spelled = re.findall(r"(?<![\w-])[\w-]++(?:(?:[./\\]|::)[\w-]++)+", query)
    paths = {re.sub(r"[.\\]|::", "/", f"/{path}/").lower() for path in spelled[:_MOST_TERMS]}
    roles = {role for role, pattern in _ASKS_FOR.items() if pattern.search(query)}
    label = re.match(r"(?:\w+\(([^)]{1,40})\)|([^:\n]{1,30})):(?!:)", query)
    scope = count_terms(label[1] or label[2]) if label else {}
    return RequestTerms(
        rarities,
        frozenset(beginnings - terms),
        frozenset(names),
        frozenset(paths),
        frozenset(roles),
        frozenset(scope),
    )


def rarity_of(catalog: Catalog, frequency: int) -> float:
    files = max(catalog.text_count, frequency)
    return math.log(1 + (files - frequency + 0.5) / (frequency + 0.5))
