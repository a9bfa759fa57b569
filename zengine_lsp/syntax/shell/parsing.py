"""Takes a shell line apart into its simple commands and redirects, wherever they stand."""

import re
import shlex
from contextlib import suppress
from functools import lru_cache
from itertools import dropwhile

from zengine_lsp.syntax.shell.commands import RESERVED_WORDS, Collector, Flow, WrapperContext
from zengine_lsp.syntax.shell.line import Redirect, Routes, ShellLine
from zengine_lsp.syntax.shell.tree import NOT_TEXT, ShellSyntaxError, ShellTree
from zengine_lsp.syntax.shell.walk import Walk
from zengine_lsp.syntax.shell.words import Word, texts

_MOST_CHARACTERS = 100_000
_MOST_GUESSES = 200
_START: Routes = ((),)
_REDIRECT = re.compile(r"\d*(<<<|<<-?|>>?|<)\s*([^\s<>]*)")


@lru_cache(maxsize=64)
def parse_line(line: str) -> ShellLine:
    """Never raises: what cannot be analysed is named in the result's doubts."""
    collector = Collector(_read_script)
    parsed = True
    try:
        _read_script(line, collector, _START, WrapperContext())
    except ShellSyntaxError as error:
        parsed = False
        collector.doubts.clear()
        collector.doubt(str(error), hides_commands=True)
        _guess_commands(NOT_TEXT.sub("", line[:_MOST_CHARACTERS]), collector)
    return ShellLine(
        tuple(dict.fromkeys(collector.commands)),
        tuple(dict.fromkeys(collector.redirects)),
        tuple(collector.doubts),
        parsed,
    )


def command_words(line: str) -> tuple[tuple[str, ...], ...]:
    """The words of each simple command, wrapped ones included. Empty if the line is unparseable."""
    shell_line = parse_line(line)
    if not shell_line.parsed:
        return ()
    return tuple(texts(command.words) for command in shell_line.commands)


def _read_script(script: str, collector: Collector, routes: Routes, around: WrapperContext) -> Flow:
    if len(script) > _MOST_CHARACTERS:
        raise ShellSyntaxError("is too long")
    tree = ShellTree(script)
    return Walk(tree, collector, around).visit(tree.root, routes)


def _guess_commands(line: str, collector: Collector) -> None:
    """Cut the line at every operator, so that deny rules and vetoes still have their say."""
    pieces = re.split(r"[;&|()`\n]+", line.replace("\\\n", ""))
    for piece in pieces[:_MOST_GUESSES]:
        for operator, target in _REDIRECT.findall(piece[:1000]):
            if target and not operator.startswith("<<"):
                word = Word(target.strip("\"'"))
                collector.redirects.append(Redirect(word, ">" in operator, _START))
        rest = _REDIRECT.sub(" ", piece[:1000]).rstrip("\\")
        try:
            names = shlex.split(rest)
        except ValueError:
            names = re.sub(r"""["'\\]""", "", rest).split()
        names = list(dropwhile({*RESERVED_WORDS, "time"}.__contains__, names))
        with suppress(ShellSyntaxError):
            collector.add_command([Word(name) for name in names], _START, WrapperContext())
