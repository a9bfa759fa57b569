"""Finds values that are known to be secret in a text: whole, in part, escaped or encoded."""

import base64
import binascii
import html
import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import takewhile
from operator import eq
from urllib.parse import quote, quote_plus, unquote

from zengine_lsp.secrets.redactor import places_of
from zengine_lsp.secrets.secret import Secret
from zengine_lsp.secrets.values import is_mixed, is_random, is_word
from zengine_lsp.text.regex import Regex

SHORTEST_PART = 12
_GRAM = 8
_STRIDE = SHORTEST_PART - _GRAM + 1
"""Looking at every fifth place of a text meets a gram of each part that is long enough."""
_BASE64 = Regex(r"[A-Za-z0-9+/]{4,}={1,2}|[A-Za-z0-9+/]{8,}|(?<=\n)[A-Za-z0-9+/=]{4}$", re.M)
_HEX = Regex(r"\b[0-9a-fA-F]{2}(?: ?[0-9a-fA-F]{2}){3,}\b")
_IS_NEVER_ESCAPED = Regex(r"[\w.-]*")
_WRAPPED_LINE = 60
_LONGEST_INDEXED = 4096


class ValueIndex:
    """Its searches take about as long for thousands of values as for one."""

    def __init__(self, secrets: Iterable[Secret] = ()) -> None:
        self._owners: dict[str, tuple[Secret, str]] = {}
        """For each spelling, its secret and the piece that it spells."""
        self._short: list[str] = []
        self._grams: dict[str, list[tuple[str, int]]] = {}
        self.add(secrets)

    def add(self, secrets: Iterable[Secret]) -> None:
        for secret in secrets:
            for piece in secret.pieces:
                if piece not in self._owners:
                    for spelling in _spellings(piece):
                        self._index(spelling, secret, piece)

    def find(self, text: str) -> list[Secret]:
        """Each secret that the text holds, with only the pieces that stand in it."""
        found: dict[Secret, dict[str, str]] = defaultdict(dict)
        for seen, spelling in self._matches(text):
            secret, piece = self._owners[spelling]
            found[secret][seen] = piece
        return [
            Secret(secret.kind, tuple(seen), tuple(dict.fromkeys(seen.values())))
            for secret, seen in found.items()
        ]

    def _index(self, spelling: str, secret: Secret, piece: str) -> None:
        if spelling in self._owners:
            return
        self._owners[spelling] = (secret, piece)
        if len(spelling) < SHORTEST_PART or is_word(spelling):
            self._short.append(spelling)
            return
        # Only a generated value is given away by a part. The parts of another are ordinary words.
        last = min(len(spelling), _LONGEST_INDEXED) - _GRAM if is_random(spelling) else _STRIDE - 1
        for offset in range(last + 1):
            self._grams.setdefault(spelling[offset : offset + _GRAM], []).append((spelling, offset))

    def _matches(self, text: str) -> Iterator[tuple[str, str]]:
        """What the text holds, with the spelling that it is the whole or a part of."""
        for spelling in self._short:
            if next(places_of(spelling, text), None) is not None:
                yield spelling, spelling
        if not self._grams:
            return
        reached = 0
        for place in range(0, len(text) - _GRAM + 1, _STRIDE):
            candidates = self._grams.get(text[place : place + _GRAM])
            if candidates is None or place + _GRAM <= reached:
                continue
            whole = [each for each in candidates if text.startswith(each[0], place - each[1])]
            for spelling, _ in whole:
                yield spelling, spelling
            spans = [(*_shared(text, place, *each), each[0]) for each in whole or candidates]
            start, end, spelling = max(spans, key=lambda span: span[1] - span[0])
            if whole:
                reached = end
            elif is_random(spelling) and _gives_away(text[start:end]):
                reached = end
                yield text[start:end], spelling


def encoded_secrets(text: str, find: Callable[[str], Iterable[Secret]]) -> Iterator[Secret]:
    """The runs of Base64 or hex in a text in which `find` sees a secret once they are decoded."""
    for pattern, decode in ((_BASE64, _from_base64), (_HEX, bytes.fromhex)):
        runs, size = list[tuple[int, int, str]](), 0
        parts = []
        for run in pattern.findall(text):
            with suppress(binascii.Error, UnicodeDecodeError):
                part = decode(run).decode()
                if not "".join(part.split()).isprintable():
                    continue
                # Tools wrap their output, so a value can go on in the next run.
                part += "" if pattern is _HEX or len(run) >= _WRAPPED_LINE else "\n"
                parts.append(part)
                runs.append((size, size := size + len(part), run))
        plain = "".join(parts)
        kinds: dict[str, str] = {}
        origins: dict[str, list[str]] = defaultdict(list)
        for secret in find(plain) if plain else ():
            spans = [(at, at + len(it)) for it in secret.pieces for at in places_of(it, plain)]
            for start, end, run in runs:
                if any(start < to and at < end for at, to in spans):
                    kinds.setdefault(run, secret.kind)
                    origins[run] += secret.origin or secret.pieces
        yield from (Secret(kind, (run,), tuple(origins[run])) for run, kind in kinds.items())


def _from_base64(run: str) -> bytes:
    return base64.b64decode(run + "==")


def escaped_forms(value: str) -> set[str]:
    """The value, and the ways in which files and programs escape it."""
    if value.isascii() and _IS_NEVER_ESCAPED.fullmatch(value):
        return {value}
    forms = {it for meant in set(_unescaped(value)) for it in _escaped(meant)}
    return {value, *(each for each in forms if each.isprintable() and not is_word(each))}


def _spellings(value: str) -> set[str]:
    """As a program prints the value, after reading it as its file spells it or from Base64."""
    found = escaped_forms(value)
    with suppress(ValueError):
        plain = base64.b64decode(value, validate=True).decode("ascii").strip()
        if plain.isprintable() and not is_word(plain):
            found.add(plain)
    return found


def _unescaped(value: str) -> Iterator[str]:
    """What it stands for in a URL, XML, a shell's quotes, a Compose file, YAML or JSON."""
    yield from (value, unquote(value), html.unescape(value), re.sub(r"\\(\W)", r"\1", value))
    yield from (value.replace("$$", "$"), value.replace("''", "'"))
    with suppress(ValueError):
        yield json.loads(f'"{value}"')


def _escaped(value: str) -> Iterator[str]:
    """As the same formats spell it. Go and PHP escape more in JSON than they have to."""
    in_json = json.dumps(value)[1:-1]
    yield from (value, in_json, in_json.replace("/", "\\/"), repr(value)[1:-1])
    yield re.sub("[&<>]", lambda found: f"\\u{ord(found[0]):04x}", in_json)
    yield from (html.escape(value), html.escape(value, quote=False))
    yield from (value.replace("$", "$$"), value.replace("'", "''"), value.replace("'", "'\\''"))
    yield re.sub(r'[$"`\\]', r"\\\g<0>", value)
    yield re.sub(r"[^\w#%+./:=@~-]", r"\\\g<0>", value)
    with suppress(ValueError):
        yield from (quote(value, safe=""), quote_plus(value))


def _shared(text: str, place: int, spelling: str, offset: int) -> tuple[int, int]:
    """How far a text and a value agree, to both sides of a place where they do."""
    ahead = common_length(spelling[offset:], text[place : place + len(spelling) - offset])
    behind = common_length(spelling[:offset][::-1], text[max(place - offset, 0) : place][::-1])
    return place - behind, place + ahead


def common_length(one: str, other: str) -> int:
    """How many characters two texts share at their start."""
    return sum(takewhile(bool, map(eq, one, other)))


def _gives_away(part: str) -> bool:
    """A vendor's prefix or a run of padding is shared by all keys, and gives none away."""
    is_long = sum(each not in "-_. " for each in part) >= SHORTEST_PART
    is_varied = is_mixed(part) or part not in (part.lower(), part.upper())
    return is_long and is_varied
