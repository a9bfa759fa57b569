"""The withheld files whose text a line would print in a form that cannot be sifted afterwards.

`grep -r x .` begins each line with its file, so `ProtectedLines` can take those lines out. Behind
`| cut -d: -f2` nothing can, so such a line counts as reading each of these files by name.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path

from zengine_lsp.protocol.access import Access, CommandUse, PathUse
from zengine_lsp.protocol.copying import replace
from zengine_lsp.syntax.braces import expand_braces
from zengine_lsp.syntax.shell.options import ParsedArguments, parse_arguments
from zengine_lsp.syntax.shell.programs.git import git_subcommand
from zengine_lsp.syntax.shell.programs.readers import READERS
from zengine_lsp.syntax.shell.runners import program_name
from zengine_lsp.syntax.shell.words import Word, texts
from zengine_lsp.text.regex import Regex
from zengine_lsp.tools.shell.protected_lines import MOST_TEXT, files_below, text_of

_SEARCHES = ("grep", "egrep", "fgrep", "rg")
_PRINTS_NO_TEXT = Regex(r"ls|stat|file|wc|du|cmp|cksum|md5|\w+sum|echo|test|\w+name|\w+link")
_ONLY_NAMES = "-l -c -q --files-with-matches --files-without-match --count --quiet"
_RESHAPING = "-Z -z -0 --null --null-data --json --color --colour --field-match-separator"
_KEEP_LINES = {
    **dict.fromkeys(("head", "tail"), "-c --bytes"),
    **dict.fromkeys(_SEARCHES, "-o -n -b -H --only-matching --line-number --replace"),
    **dict.fromkeys(("sort", "wc", "echo", "ls", "cd", "pwd", "true", "find", "git"), ""),
    "uniq": "-c --count",
    "cat": "-n -b --number",
}
"""The programs that pass lines on whole or not at all, unless they have one of these options."""
_HANDS_ON = Regex(r"(?<![|\\])\|(?!\|)")
_SUBSTITUTES = Regex(r"[$<]\(|`")
_PLAIN_WORDS = Regex(r"[\w -]+(?:\\?\|[\w -]+)*", re.ASCII)
_LOGIN = Regex(r"https?://[^/\s]+@|extraheader|password|token", re.IGNORECASE)
_MOST_FILES = 20


def with_exposed_files(access: Access, is_withheld: Callable[[Path], bool]) -> Access:
    """It looks through folders only for a line whose output cannot be sifted."""
    exposed: list[PathUse] = []
    for place, command in enumerate(access.commands):
        reader = _Reader(command, access.commands[:place])
        if not reader.prints_text or _can_be_sifted(reader, access, place):
            continue
        for folder in command.reads_below:
            files = (path for path in files_below(folder) if is_withheld(path))
            exposed += (PathUse(it, it) for it in files if reader.may_print(it, folder.real))
    return replace(access, reads=(*access.reads, *exposed[:_MOST_FILES]))


def printed_folders(access: Access) -> Iterator[PathUse]:
    """The folders from which a line may print the text of any file."""
    for place, command in enumerate(access.commands):
        if _Reader(command, access.commands[:place]).prints_text:
            yield from command.reads_below


def _can_be_sifted(reader: "_Reader", access: Access, place: int) -> bool:
    line = access.subject or ""
    if not reader.prints_plain_lines or access.writes or _SUBSTITUTES.search(line):
        return False
    later = (_parsed(each.words) for each in access.commands[place + 1 :])
    return not _HANDS_ON.search(line) or all(
        name in _KEEP_LINES and not arguments.has(_KEEP_LINES[name]) for name, arguments in later
    )


def _parsed(words: Sequence[str]) -> tuple[str, ParsedArguments]:
    name = program_name(words[0])
    valued = READERS[name].with_values if name in READERS else ""
    return name, parse_arguments([Word(text) for text in words[1:]], valued)


class _Reader:
    """A command that may read through folders. Where its options leave doubt, it prints a file."""

    def __init__(self, command: CommandUse, earlier: Sequence[CommandUse]) -> None:
        words = command.words
        self._is_git = program_name(words[0]) == "git"
        self._name, self._arguments = _parsed(
            (git_subcommand(words[1:]) or words) if self._is_git else words
        )
        self._is_search = self._name in _SEARCHES
        finds = [it.words for it in earlier if program_name(it.words[0]) == "find"]
        is_recursive = self._is_git or self._name == "rg" or self._arguments.has("-r -R")
        self._find = finds[-1] if finds and "{}" in finds[-1] and not is_recursive else ()
        self.prints_text = (
            command.read_only
            and bool(command.reads_below)
            and (self._is_search or not self._is_git)
            and not _PRINTS_NO_TEXT.fullmatch(self._name)
            and not (self._is_search and self._arguments.has(_ONLY_NAMES))
            and not (self._name == "diff" and self._arguments.has("-q --brief"))
        )

    @property
    def prints_plain_lines(self) -> bool:
        """Each line is whole, or begins with its file's path."""
        has = self._arguments.has
        is_nameless = bool(self._find) or has("-h --no-filename --heading")
        is_nameless |= self._name == "rg" and has("-I -p --pretty")
        is_cut = has("-o --only-matching --replace") or (self._name == "rg" and has("-r"))
        return self._is_search and not (has(_RESHAPING) or self._find or (is_nameless and is_cut))

    def may_print(self, path: Path, folder: Path) -> bool:
        parts = path.relative_to(folder).parts
        if ".git" in parts and (self._is_git or not _LOGIN.search(text_of(path))):
            # Every project has these files, and they matter only if they hold a login.
            return False
        return not self._passes_over(parts) and self._may_match(path)

    def _passes_over(self, parts: tuple[str, ...]) -> bool:
        arguments, name = self._arguments, parts[-1]
        wanted = list(_names_sought(self._find))
        if self._name == "rg":
            globs = texts(arguments.values("-g --glob"))
            shows_hidden = arguments.has("-. -u --hidden --unrestricted --iglob -t --type")
            wanted += (glob.rpartition("/")[2] for glob in globs if not glob.startswith("!"))
            if not (shows_hidden or wanted) and any(part.startswith(".") for part in parts):
                return True
        elif self._is_search:
            folders = texts(arguments.values("--exclude-dir"))
            if any(_matches(part, folders) for part in parts[:-1]):
                return True
            wanted += texts(arguments.values("--include"))
            if arguments.has("--exclude"):
                # With both options, their order decides.
                return not wanted and _matches(name, texts(arguments.values("--exclude")))
        return bool(wanted) and not _matches(name.lower(), [each.lower() for each in wanted])

    def _may_match(self, path: Path) -> bool:
        """A search for plain words prints nothing of a file that has none of them."""
        arguments = self._arguments
        if not self._is_search or arguments.has("-v -f --invert-match --file --passthru"):
            return True
        patterns = texts(arguments.values("-e --regexp") or arguments.operands[:1])
        if not all(map(_PLAIN_WORDS.fullmatch, patterns)):
            return True
        text = text_of(path).lower()
        if not 0 < len(text) < MOST_TEXT:
            # It was not read, or not to its end.
            return True
        return any(word.lower() in text for it in patterns for word in re.split(r"\\?\|", it))


def _names_sought(find: Sequence[str]) -> Iterator[str]:
    """The patterns of a `find` whose every match must have such a name."""
    if {"-o", "-or", ","}.isdisjoint(find):
        tests = find[: find.index("-exec")] if "-exec" in find else ()
        for before, test, pattern in zip(tests, tests[1:], tests[2:], strict=False):
            if test in ("-name", "-iname") and before not in ("!", "-not", "("):
                yield pattern


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatch(name, it) for each in patterns for it in expand_braces(each) or [each])
