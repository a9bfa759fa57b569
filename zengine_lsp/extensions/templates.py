"""The placeholders of a command's template: arguments, `@path` and inline commands."""

import re
from collections.abc import Sequence

from msgspec import Struct

from zengine_lsp.text.regex import Regex

_PLACEHOLDER = Regex(
    r"(?P<escape>(?<!\\)\\)?\$(?:ARGUMENTS\[(?P<index>\d{1,2})\]|(?P<all>ARGUMENTS)\b"
    r"|(?P<digit>\d)(?![.,]?\d|[kKMB]\b)|(?P<name>[A-Za-z_]\w*(?:-\w+)*))"
)
_BEFORE_PRICE = Regex(
    r"\b(?:costs?|costing|pays?|paid|charges?|spends?|saves?|worth|priced at)\s+\Z",
    re.IGNORECASE,
)
_AFTER_PRICE = Regex(
    r"(?:\s+(?:an?|per)\s+|\s?/\s?)(?:mo|month|yr|year|week|day|hr|hour|seat|user|million)\b"
    r"|\s+(?:USD|dollars?)\b"
)
_SUM_OF_MONEY = Regex(r"\$\d[.,]?\d")
_BEFORE_SHELL_ZERO = Regex(r"""\b(?:print|dirname|basename|realpath|[Uu]sage:)[ (]["']?\Z""")
_CONTEXT = 20
_IN_AWK_PROGRAM = Regex(r"\b[gmn]?awk(?:[^'|&;`\n]|'[^']*')*[ \t]'[^']*\Z")
_LONGEST_AWK_PROGRAM = 500
_INLINE = Regex(r"(?<![^\s(\[*])!`([^`]+)`|^```![ \t]*\n(.*?)\n```", re.DOTALL | re.MULTILINE)
_WORD = Regex(r""""([^"]*)"(?!\S)|'([^']*)'(?!\S)|(\S+)""")
_MENTION = Regex(r'(?<![^\s(])@(?:"([^"\n]+)"|([^\s`]+))')
_AGENT = Regex(r'(?<![^\s(])@"?agent-([\w.:-]*\w)')


class Inline(Struct, frozen=True):
    """A shell command, whose output takes its place."""

    command: str


def fill(
    template: str,
    arguments: str,
    is_skill: bool = False,
    names: Sequence[str] = (),
    has_hint: bool = False,
) -> tuple[str | Inline, ...]:
    """Fills in the arguments, and splits the template into pieces.

    An argument never becomes a command. `names` are those of the arguments, in order.

    Arguments that the template has no place for follow it. In a skill or a code block, a `$1` with
    no argument is left, as there it is likely to be an example of shell or SQL.
    """
    written = _split(template)
    texts = [each if isinstance(each, str) else each.command for each in written]
    filling = _Filling(texts, arguments, names, expects_arguments=has_hint or not is_skill)
    pieces = [
        filling.text(it, is_skill)
        if isinstance(it, str)
        else Inline(filling.text(it.command).strip())
        for it in written
    ]
    if arguments and not filling.has_placed_any:
        pieces.append(f"\n\nARGUMENTS: {arguments}")
    return tuple(pieces)


def _split(template: str) -> list[str | Inline]:
    pieces: list[str | Inline] = []
    position = 0
    for found in _INLINE.finditer(template):
        pieces += (template[position : found.start()], Inline(found[1] or found[2] or ""))
        position = found.end()
    return [*pieces, template[position:]]


def as_written(pieces: tuple[str | Inline, ...]) -> str:
    """The text with its commands not run."""
    return "".join(each if isinstance(each, str) else f"!`{each.command}`" for each in pieces)


def split_arguments(arguments: str) -> list[str]:
    """Quotes hold words together. An apostrophe or a backslash is only a character."""
    return [double or single or bare for double, single, bare in _WORD.findall(arguments)]


def mentioned_paths(text: str) -> list[str]:
    found = (quoted or bare.rstrip(".,;:!?)") for quoted, bare in _MENTION.findall(text))
    return [path for path in dict.fromkeys(found) if path]


def mentioned_agents(text: str) -> list[str]:
    return list(dict.fromkeys(_AGENT.findall(text)))


class _Filling:
    """A template that uses `$0` counts from zero. Any other counts from one."""

    def __init__(
        self, texts: list[str], arguments: str, names: Sequence[str], expects_arguments: bool
    ) -> None:
        self.has_placed_any = False
        self._arguments = arguments
        self._words = split_arguments(arguments)
        self._names = list(names)
        found = [it for text in texts for it in _PLACEHOLDER.finditer(text) if not it["escape"]]
        numbered = [each for each in found if each["digit"] and not _is_a_programs_own(each)]
        numbered = [each for each in numbered if not _reads_as_price(each)]
        in_prose = {int(each["digit"]) for each in numbered if not _is_in_code_block(each)}
        has_other_kind = bool(names) or any(it["all"] or it["index"] for it in found)
        self._has_only_numbers = expects_arguments and not has_other_kind
        self._is_about_money = not expects_arguments and any(map(_SUM_OF_MONEY.search, texts))
        # Otherwise a number in a code block belongs to its script, query or pattern.
        self._fills_code = self._has_only_numbers or not in_prose.isdisjoint((0, 1))
        self._numbers = {int(each["digit"]) for each in numbered} if self._fills_code else in_prose
        self._first = 0 if 0 in self._numbers else 1

    def text(self, text: str, is_skill: bool = False) -> str:
        def value(found: re.Match[str]) -> str:
            name, rest = self._name_in(found)
            if found["name"] and name is None:
                return found[0]
            if found["escape"]:
                return found[0] if _is_in_code_block(found) else found[0][1:]
            if found["all"]:
                filled: str | None = self._arguments
            elif name is not None:
                filled = (self._word(self._names.index(name)) or "") + rest
            elif found["index"]:
                filled = self._word(int(found["index"]))
            elif self._is_argument(found):
                filled = self._word(int(found["digit"]) - self._first)
            else:
                return found[0]
            self.has_placed_any = True
            is_example = is_skill or _is_in_code_block(found)
            return filled if filled is not None else found[0] if is_example else ""

        return _PLACEHOLDER.sub(value, text)

    def _word(self, index: int) -> str | None:
        return self._words[index] if index < len(self._words) else None

    def _name_in(self, found: re.Match[str]) -> tuple[str | None, str]:
        """The longest argument name that it starts with, as in `$issue-fix`, and what follows."""
        written = found["name"] or ""
        fitting = (name for name in self._names if f"{written}-".startswith(f"{name}-"))
        name = max(fitting, key=len, default=None)
        return name, written[len(name or "") :]

    def _is_argument(self, found: re.Match[str]) -> bool:
        """A number that skips others is more likely a price, and so is one that reads as one."""
        number = int(found["digit"])
        if self._is_about_money or number < self._first or _is_a_programs_own(found):
            return False
        if not self._fills_code and _is_in_code_block(found):
            return False
        is_next = self._numbers.issuperset(range(self._first, number))
        is_given = self._word(number - self._first) is not None
        if _reads_as_price(found):
            return is_next and is_given and self._has_only_numbers
        return is_next or (is_given and self._has_only_numbers)


def _reads_as_price(found: re.Match[str]) -> bool:
    return bool(
        _BEFORE_PRICE.search(_before(found)) or _AFTER_PRICE.match(found.string, found.end())
    )


def _is_a_programs_own(found: re.Match[str]) -> bool:
    """As in `dirname "$0"` and `awk '{print $1}'`."""
    if found["digit"] == "0" and _BEFORE_SHELL_ZERO.search(_before(found)):
        return True
    return _IN_AWK_PROGRAM.search(_before(found, _LONGEST_AWK_PROGRAM)) is not None


def _before(found: re.Match[str], length: int = _CONTEXT) -> str:
    return found.string[max(found.start() - length, 0) : found.start()]


def _is_in_code_block(found: re.Match[str]) -> bool:
    return found.string.count("```", 0, found.start()) % 2 == 1
