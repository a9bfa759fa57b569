"""Cuts text into terms, the same way for a file and for a request."""

import re
import threading
from collections import Counter
from functools import lru_cache

import Stemmer

# Anything longer is a hash, a key or encoded data.
_LONGEST_WORD = 60
_SEPARATORS = bytes(
    byte if byte > 127 or chr(byte).isalnum() or chr(byte) == "_" else ord(" ")
    for byte in range(256)
)
_PART = re.compile(r"[A-Z]{2,}(?![a-z])\d*|[A-Za-z](?:\d+[a-z](?![a-z])|[a-z]*\d*)|\d+")
_UNICODE_WORD = re.compile(r"\w+")
# These scripts put no space between words, so each pair of characters stands for one.
_UNSPACED_PAIR = re.compile(r"(?=([\u3040-\u30ff\u3400-\u9fff]{2}))")

_stemmer = Stemmer.Stemmer("english", 0)
_stemming = threading.Lock()


def stem(word: str) -> str:
    with _stemming:
        return str(_stemmer.stemWord(word))


def split_words(text: str) -> list[bytes]:
    # Translating bytes is several times as fast as a regular expression.
    return text.encode("utf-8", "replace").translate(_SEPARATORS).split()


def count_terms(text: str) -> dict[str, int]:
    counts: dict[str, int] = {}
    for word, count in Counter(split_words(text)).items():
        for term in terms_of(word):
            counts[term] = counts.get(term, 0) + count
    return counts


@lru_cache(maxsize=40_000)
def terms_of(word: bytes) -> tuple[str, ...]:
    """The stem of each part of a word, and last, if it has several parts, of the whole."""
    if not word.isascii():
        return _unicode_terms(word.decode("utf-8", "replace"))
    if len(word) > _LONGEST_WORD or word.isdigit():
        return ()
    parts = [part.lower() for part in _PART.findall(word.decode())]
    terms = [stem(part) for part in parts if len(part) > 1]
    if len(parts) > 1:
        terms.append(stem("".join(parts)))
    return tuple(terms)


def _unicode_terms(text: str) -> tuple[str, ...]:
    terms: list[str] = []
    for word in _UNICODE_WORD.findall(text):
        if word.isascii():
            terms += terms_of(word.encode())
        elif pairs := _UNSPACED_PAIR.findall(word):
            terms += pairs
            for latin in re.findall(r"\w+", word, re.ASCII):
                terms += terms_of(latin.encode())
        elif len(word) <= _LONGEST_WORD:
            terms.append(word.casefold())
    return tuple(terms)
