"""The placeholders of a command's template: arguments, `@path` and inline commands."""

import re
from dataclasses import dataclass

_NO_PRICE = r"(?![.,]?\d|[kKMB]\b)"
_PLACEHOLDER = re.compile(rf"\$(?:ARGUMENTS\[(\d{{1,2}})\]|ARGUMENTS\b|([1-9]){_NO_PRICE})")
_INLINE = re.compile(r"(?<![^\s(\[*])!`([^`]+)`|^```![ \t]*\n(.*?)\n```", re.DOTALL | re.MULTILINE)
_WORD = re.compile(r""""([^"]*)"(?!\S)|'([^']*)'(?!\S)|(\S+)""")
_MENTION = re.compile(r'(?<![^\s(])@(?:"([^"\n]+)"|([^\s`]+))')
_AGENT = re.compile(r'(?<![^\s(])@"?agent-([\w.:-]*\w)')


@dataclass(frozen=True)
class Inline:
    """A shell command, whose output takes its place."""

    command: str


def fill(template: str, arguments: str, is_skill: bool = False) -> tuple[str | Inline, ...]:
    """Fills in the arguments, and splits the template into pieces.

    An argument never becomes a command.

    Arguments that the template has no place for follow it. In a skill or a code block, a `$1` with
    no argument is left, as there it is likely to be an example of shell or SQL.
    """
    pieces: list[str | Inline] = []
    position = 0
    for found in _INLINE.finditer(template):
        pieces.append(_substituted(template[position : found.start()], arguments, is_skill))
        pieces.append(Inline(_substituted(found[1] or found[2], arguments).strip()))
        position = found.end()
    pieces.append(_substituted(template[position:], arguments, is_skill))
    if arguments and not _PLACEHOLDER.search(template):
        pieces.append(f"\n\nARGUMENTS: {arguments}")
    return tuple(pieces)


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


def _substituted(text: str, arguments: str, is_skill: bool = False) -> str:
    words = split_arguments(arguments)

    def value(found: re.Match[str]) -> str:
        if found[1] is None and found[2] is None:
            return arguments
        index = int(found[1]) if found[1] is not None else int(found[2]) - 1
        if index < len(words):
            return words[index]
        return found[0] if is_skill or text.count("```", 0, found.start()) % 2 else ""

    return _PLACEHOLDER.sub(value, text)
