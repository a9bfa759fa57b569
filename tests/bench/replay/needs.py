"""Tells when a recorded reply drew on something that is out of the replayed model's view.

The recorded agent saw everything. A reply needs an earlier piece of the chat again if it uses a
line or a name that the piece has, and that is nowhere in view. The lines are those that an Edit
replaces. The names are those that look like code, as `parse_args`, `parseArgs` or a commit's hash,
anywhere in the reply's text or calls. Left out are names that the agent wrote in two chats of the
project without having seen them, as it knows those from a library or from its instructions.
"""

import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

_SHORTEST_LINE = 16
_WORD = re.compile(r"\w{6,}")
_CODE = re.compile(r"[a-z][A-Z]|[A-Za-z0-9]_[A-Za-z0-9]|[a-f]\d+[a-f]+\d")
_PLACE = re.compile(r"^(?:\S*?[:-])?\d+[\t:-]|^[+-]", re.MULTILINE)


@dataclass(frozen=True)
class Need:
    text: str
    """Of the latest piece that would do. All of it is fetched."""
    is_quoted: bool
    """An Edit replaces lines of it."""


class Sight:
    def __init__(self, known):
        self._known = known
        self._sources = {}
        self._in_view = set()

    def recorded(self, text):
        """The recorded agent saw this piece."""
        self._sources |= dict.fromkeys(_keys(text), text)

    def shown(self, texts, afresh):
        if afresh:
            self._in_view.clear()
        self._in_view.update(*map(_keys, texts))

    def needs(self, round_):
        arguments = [call.arguments for call in round_.calls]
        listed = (each["edits"] for each in arguments if isinstance(each.get("edits"), list))
        replaced = [*arguments, *(it for each in listed for it in each if isinstance(it, dict))]
        quoted = _lines("\n".join(str(each.get("old_string", "")) for each in replaced))
        named = _names_written(round_) - self._known
        found = []
        for keys in (quoted, named):
            for key in sorted(keys - self._in_view):
                if key in self._sources and not any(key in _keys(it.text) for it in found):
                    found.append(Need(self._sources[key], keys is quoted))
        return found


def known_names(stretches):
    unseen = Counter()
    for stretch in stretches:
        seen = set()
        for round_ in stretch.rounds:
            seen |= _names(round_.said)
            written = _names_written(round_)
            unseen.update(written - seen)
            seen.update(written, *(_names(call.output or "") for call in round_.calls))
    return {name for name, chats in unseen.items() if chats >= 2}


def _names_written(round_):
    return _names(f"{round_.text}\n{strings_in([call.arguments for call in round_.calls])}")


def strings_in(value):
    if isinstance(value, dict | list):
        return "\n".join(map(strings_in, value.values() if isinstance(value, dict) else value))
    return str(value)


@lru_cache(maxsize=4096)
def _keys(text):
    return _names(text) | _lines(text) | _lines(_PLACE.sub("", text))


def _names(text):
    return {word for word in set(_WORD.findall(text)) if _CODE.search(word)}


def _lines(text):
    return {line for each in text.split("\n") if len(line := each.strip()) >= _SHORTEST_LINE}
