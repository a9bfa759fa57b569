"""Literal values that are assigned to names like `token` or `password`, in any language."""

import re
from collections.abc import Iterator

from msgspec import Struct

from zengine_lsp.secrets.names import HINT, SecretName, secret_name
from zengine_lsp.secrets.secret import Secret
from zengine_lsp.secrets.values import (
    SHORTEST,
    is_example,
    is_mixed,
    is_random,
    is_stand_in,
    is_test_value,
    with_letters_unescaped,
)
from zengine_lsp.text.regex import Regex

_NAME_PART = Regex(r"[\w.-]{0,60}")
_ASSIGNED = Regex(
    r"""(?:\\?["']\]?)?
    (?:[ ]?:[ ]?[\w&'\[\]. ]{1,24}?(?=[ ]=[ ]))?          # a type
    (?:[ ]value(?==))?                                    # an XML attribute
    (?P<operator>[ \t]{0,40}(?::=|=>|<-|[:=>,])[ \t]{0,40}|[ \t]{1,40})
    (?:[bru@](?=["']))?
    (?:(?P<quote>\\?["'`])(?:(?:Bearer|Basic|token)[ ])?(?P<quoted>[^\n]{0,2048}?)(?P=quote)
      |(?:(?:Bearer|Basic|token)[ ])?(?P<bare>[^\s"'`,;<]{1,2048}))""",
    re.VERBOSE,
)
_LATER_LITERAL = Regex(r"""["']([^\s"'\\]{8,256})["']""")
_NEXT_PARAMETER = Regex(r"&\w+=.*|\\[nr].*|[)}\]\\]+$")
_EXPRESSION = Regex(
    r"[&*!@$:-]*[A-Za-z_][\w$]*(?:(?:\??\.|->|::)[A-Za-z_$][\w$]*)*(?:[(\[{].*)?|[(\[{/].*"
)
_ADDRESS = Regex(r"\w+://|\.{0,2}/[a-z]+/|~/")
_PATTERN = Regex(r"\[\^?(?:a-z|A-Z|0-9)|\\[dsw][+*{]")
_PARTS = Regex(r"[\w+/=.-]+")
_SHORTEST_CERTAIN = 16
_SHORTEST_PASSWORD = 8
_FEWEST_DIGITS = 3
_LONGEST_PHRASE = 100
_SHOWN_AROUND = 60


class Assignment(Struct, frozen=True):
    line: str
    """Without the line number that Read or Grep put before it."""
    value: str
    kind: str
    is_certain: bool
    """A generated value or a chosen password, under a name that can only mean a credential."""

    @property
    def secret(self) -> Secret:
        return Secret(self.kind, (self.value,))

    @property
    def parts(self) -> set[str]:
        """The value, and the runs within it that could be a credential of their own."""
        return {self.value, *_PARTS.findall(self.value), *re.split("[:@]", self.value)}


def assignments_in(text: str) -> Iterator[Assignment]:
    # Much faster than a search in any case. Only this letter grows when it is lowered.
    place, lowered = 0, text.replace("\N{LATIN CAPITAL LETTER I WITH DOT ABOVE}", "I").lower()
    while hint := HINT.search(lowered, place):
        if "a" <= text[hint.end() : hint.end() + 1] <= "z":
            place = hint.end()
            continue
        before = text[max(hint.start() - 60, 0) : hint.start()]
        start = hint.start() - _length(_NAME_PART, before[::-1], 0)
        end = place = hint.end() + _length(_NAME_PART, text, hint.end())
        name = secret_name(text[start:end])
        if name is None or not (assigned := _ASSIGNED.match(text, end)):
            continue
        if (value := _value_of(assigned, name.kind)) is not None:
            place = assigned.end()
            is_certain = _is_certain(name, value, assigned)
        elif (value := _later_literal(text, assigned)) is not None:
            is_certain = False
        else:
            # A long run is not read again for each name inside it.
            place = max(end, assigned.end() - _LONGEST_PHRASE)
            continue
        yield Assignment(_line_of(text, start, value), value, name.kind, is_certain)


def _length(pattern: Regex, text: str, place: int) -> int:
    found = pattern.match(text, place)
    return len(found[0]) if found else 0


def _is_certain(name: SecretName, value: str, assigned: re.Match[str]) -> bool:
    if not name.is_certain or is_test_value(value) or is_example(value):
        return False
    if len(value) >= _SHORTEST_CERTAIN and is_random(value):
        return True
    # Without quotes, only `NAME=value` is sure to be a literal.
    operator = assigned["operator"]
    is_literal = operator == "=" if assigned["bare"] else operator.strip() in ("=", ":", ":=", "=>")
    is_chosen = len(value) >= _SHORTEST_PASSWORD and is_mixed(value) and " " not in value
    is_code = assigned["bare"] is not None and value.isidentifier() and value.islower()
    return name.kind == "password" and is_literal and is_chosen and not is_code


def _value_of(assigned: re.Match[str], kind: str) -> str | None:
    """The value, unless it is code, prose or a placeholder."""
    is_bare = assigned["bare"] is not None
    value: str = _NEXT_PARAMETER.sub("", assigned["bare"]) if is_bare else assigned["quoted"]
    if (letters := with_letters_unescaped(value)) != value and not is_mixed(letters):
        return None
    value = value.strip('\\"')
    if len(value) < SHORTEST or is_stand_in(value) or _PATTERN.search(value):
        return None
    if is_bare and assigned["operator"].strip() == ",":
        return None
    if _ADDRESS.match(value):
        # The address of a webhook ends in its key.
        last = value.rpartition("/")[2]
        is_key = len(last) >= _SHORTEST_CERTAIN and last.isalnum() and is_random(last)
        return last if is_key and "hook" in value else None
    is_plain_assignment = assigned["operator"].strip() not in ("", ",", ">")
    if is_random(value) and not (is_bare and _is_call(value)):
        return value if is_plain_assignment or is_mixed(value) else None
    if " " in value:
        is_phrase = kind == "password" and is_plain_assignment and len(value) <= _LONGEST_PHRASE
        return value if is_phrase and not is_test_value(value) else None
    if is_bare and _EXPRESSION.fullmatch(value):
        return value if value.isidentifier() and _is_chosen(value, kind) else None
    is_word = kind == "password" and not is_bare and is_plain_assignment
    return value if _is_chosen(value, kind) or (is_word and not is_test_value(value)) else None


def _is_chosen(value: str, kind: str) -> bool:
    """Whether a person may have made it up as a password."""
    return is_mixed(value) and (kind != "key" or len(value) >= _SHORTEST_CERTAIN)


def _is_call(value: str) -> bool:
    is_member = re.fullmatch(r"[a-z_]\w+\.[A-Za-z_][\w.]*", value) is not None
    is_member = is_member and sum(map(str.isdigit, value)) < _FEWEST_DIGITS
    return is_member or re.match(r"[A-Za-z_][\w.:]*[(\[]", value) is not None


def _later_literal(text: str, assigned: re.Match[str]) -> str | None:
    """A literal further along the line, as in `token = getenv("TOKEN", "...")`."""
    if assigned["bare"] is None or "=" not in assigned["operator"]:
        return None
    start = assigned.start("bare")
    rest = text[start : start + 2 * _LONGEST_PHRASE].partition("\n")[0]
    literals = (each for each in _LATER_LITERAL.findall(rest) if not is_stand_in(each))
    return next((each for each in literals if is_random(each) and is_mixed(each)), None)


def _line_of(text: str, name_start: int, value: str) -> str:
    end = text.index(value, name_start) + len(value)
    before = text[max(name_start - _SHOWN_AROUND, 0) : name_start].rpartition("\n")[2]
    after = text[end : end + _SHOWN_AROUND].partition("\n")[0]
    before = re.sub(r"^\d+\t|^\S+?:\d+:", "", before)
    return f"{before}{text[name_start:end]}{after}".strip()
