"""`find`: where it starts, what it changes, and which commands it runs."""

import re
from collections.abc import Sequence
from itertools import dropwhile

from msgspec import Struct, field

from zengine_lsp.protocol.copying import replace
from zengine_lsp.syntax.shell.programs.effects import HERE, Effects, dynamic, operands
from zengine_lsp.syntax.shell.words import Word, texts
from zengine_lsp.text.regex import Regex

_FLAG = Regex(
    r"[()!,]|-(a|and|o|or|not|print0?|ls|prune|quit|empty|depth|xdev|mount|true|false|daystart"
    r"|readable|writable|executable|nouser|nogroup|noleaf|follow)"
)
_VALUED = Regex(
    r"-(i?l?name|i?path|i?wholename|i?regex|regextype|x?type|m(ax|in)depth|size|perm|printf"
    r"|[acm](time|min|newer)|newer\w{0,2}|samefile|user|group|[ug]id|links|inum|fstype)"
)
_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_PRINTS_TO_FILE = ("-fprint", "-fprint0", "-fprintf", "-fls")


class _Search(Struct):
    starts: list[Word] = field(default_factory=list)
    commands: list[list[Word]] = field(default_factory=list)
    outputs: list[Word] = field(default_factory=list)
    others: list[str] = field(default_factory=list)
    """The actions and options that are not known to be harmless."""
    strays: bool = False
    """What it finds, or where it runs commands, cannot be told from the starting points."""


def find_effects(words: Sequence[Word]) -> Effects:
    search = _read(words)
    deleted = operands(search.starts, recursive=True) if "-delete" in search.others else ()
    return Effects(
        read_only=not (search.others or search.outputs or dynamic(words)),
        reads=(*operands(search.starts), *dynamic(words)),
        writes=(*deleted, *operands(search.outputs)),
    )


def commands_of_find(words: Sequence[Word]) -> tuple[tuple[Word, ...], ...]:
    """The commands of `-exec`, with `{}` standing for all that is below a starting point."""
    search = _read(words)
    links = not _finds_only_files(words)
    commands = []
    for command in search.commands:
        filled: list[Word] = []
        for word in command:
            if word.text == "{}" and not search.strays:
                filled += (replace(start, tree=True, links=links) for start in search.starts)
            elif "{}" in word.text:
                filled.append(Word(word.text, dynamic=True))
            else:
                filled.append(word)
        commands.append(tuple(filled))
    return tuple(command for command in commands if command)


def _finds_only_files(words: Sequence[Word]) -> bool:
    """Whether the search opens with `-type f`, and no alternative gets around that."""
    given = texts(words)
    tests = tuple(dropwhile(lambda text: not text.startswith(("-", "(", "!")), given))
    outside_brackets = re.sub(r"\0\(\0[^()]*\0\)(?=\0)", "", "\0".join(tests)).split("\0")
    return tests[:2] == ("-type", "f") and not {"-o", "-or", ","} & set(outside_brackets)


def _read(words: Sequence[Word]) -> _Search:
    search = _Search()
    rest = iter(words)
    for word in rest:
        text = word.text
        search.strays |= text in ("-L", "-follow", "-execdir", "-okdir", "-files0-from")
        if text in _RUNS:
            search.others += [] if text == "-exec" else [text]
            command: list[Word] = []
            for part in rest:
                if part.text == ";" or (part.text == "+" and command[-1:] == [Word("{}")]):
                    break
                command.append(part)
            search.commands.append(command)
        elif text in _PRINTS_TO_FILE:
            search.outputs.append(next(rest, HERE))
        elif _VALUED.fullmatch(text):
            next(rest, None)
        elif _FLAG.fullmatch(text) or text in ("-H", "-L", "-P", "-E"):
            continue
        elif text.startswith("-"):
            search.others.append(text)
        else:
            search.starts.append(word)
    search.starts = search.starts or [HERE]
    return search
