"""The withheld files that a git command would take from the repository.

A hash or a revision does not say which files it stands for, so git itself is asked. That happens
only where a `Read` rule could match a file of the repository.
"""

import os
import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse
from pathlib import Path

from msgspec import Struct

from zengine_lsp.syntax.shell.options import parse_arguments
from zengine_lsp.syntax.shell.programs.git import (
    HISTORY,
    NAMES_ONLY,
    leading_arguments,
    revision_of,
)
from zengine_lsp.syntax.shell.words import Word, texts
from zengine_lsp.system.git import GitError, git_output, run_git
from zengine_lsp.text.regex import Regex
from zengine_lsp.workspace.git.ignoring import repository_of

_SECONDS = 1.5
_TAKES_ANY_OBJECT = (
    *(*HISTORY, "cat-file", "grep", "archive", "difftool", "unpack-file", "update-index"),
    *("read-tree", "checkout", "restore", "notes", "commit-tree", "merge-file", "merge-tree"),
    *("tag", "update-ref", "replace"),
)
_COPIES_HISTORY = ("bundle", "pack-objects", "range-diff", "merge-tree", "request-pull", "difftool")
_PICKS_HUNKS = ("add", "checkout", "commit", "reset", "restore", "stash")
_OWN_COMMANDS = (*_TAKES_ANY_OBJECT, *_PICKS_HUNKS, *NAMES_ONLY, "branch", "push", "pull", "fetch")
"""The common ones. No alias can take the place of a command of git's own."""
_CANNOT_BE_LISTED = """-L --no-index --relative --line-prefix --stdin --remerge-diff --diff-merges
    --alternate-refs -s --no-patch --quiet"""
"""With these, a listing may miss files that the patch has, or git may start a program."""
_MOVES_THE_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
_RANGE = Regex(r"\.{2,3}")
_STATUS = Regex(r"[ACDMRTUXB]\d*\Z")
_STATUS_OF_TWO = Regex(r"[CR]\d+\Z")
_HASH = Regex(r"(?<![0-9a-f])[0-9a-f]{40,64}")
_RAW_CHANGE = Regex(r":\d+ \d+ ([0-9a-f]+) ([0-9a-f]+) \w+\0([^\0]+)\0")
_EMPTY_FILE = ("e69de29bb2d1d6434b8b29ae775ad8c2e48c5391", "473a0f4c3be8a93681a267e3b1e9a7dcda11")


class StoredReads(Struct, frozen=True):
    files: tuple[Path, ...] = ()
    """The withheld files whose text it would show."""
    is_complete: bool = False
    """It shows no other withheld file, as long as the repository stays as it is."""
    may_reach_any: bool = False
    """It may also copy or show a withheld file that cannot be named."""


@dataclass(frozen=True)
class StoredFiles:
    """It blocks while git answers."""

    may_read: Callable[[Path], bool]
    may_withhold_below: Callable[[Path], bool]
    environment: Mapping[str, str]

    def without_alias(self, arguments: Sequence[Word], folder: Path) -> list[Word] | None:
        """What git's arguments stand for, if they use an alias for another of its commands."""
        name, *rest = leading_arguments(arguments).operands or (Word("version"),)
        top = repository_of(folder)
        if name.text in _OWN_COMMANDS or top is None or not self.may_withhold_below(top):
            return None
        written = run_git(["config", "--get", f"alias.{name.text}"], folder, self.environment)
        try:
            words = shlex.split(os.fsdecode(written or b""))
        except ValueError:
            return None
        return [*map(Word, words), *rest] if words and not words[0].startswith("!") else None

    def read_by(self, arguments: Sequence[Word], folder: Path, is_shown: bool) -> StoredReads:
        """`arguments` are git's. `is_shown` says that it only reads, and prints files' text."""
        leading = leading_arguments(arguments)
        for own_folder in texts(leading.values("--git-dir")):
            folder = Path(os.path.normpath(folder / own_folder)).parent
        top = repository_of(folder)
        if top is None or not leading.operands or not self.may_withhold_below(top):
            return StoredReads()
        name, *words = leading.operands
        if name.text in NAMES_ONLY and not is_shown:
            return StoredReads()
        try:
            return _Inquiry(self, top, folder, name.text, words).answer(is_shown)
        except GitError:
            return StoredReads(
                may_reach_any=is_shown or name.text not in ("checkout", "restore", "tag")
            )


class _Inquiry:
    """About one command. Each method raises `GitError` if git gives no answer in time."""

    def __init__(
        self, stored: StoredFiles, top: Path, folder: Path, name: str, words: list[Word]
    ) -> None:
        self._stored = stored
        self._top = top
        self._folder = folder
        self._name = name
        self._words = texts(words)
        valued = (
            "-m -b -B -F --message" if name in _PICKS_HUNKS else "-o --output --prefix --format"
        )
        self._arguments = parse_arguments(words, valued)
        self._operands = texts(self._arguments.operands)
        self._is_literal = not any(word.dynamic for word in words)

    def answer(self, is_shown: bool) -> StoredReads:
        if self._objects:
            found = self._by_content()
            if found.files or "blob" in self._objects.values() or self._name != "diff":
                return found
            # A folder is compared with a commit, as the empty one is to show a first commit.
            return StoredReads(
                self._withheld(self._listed(is_shown) or ()), False, found.may_reach_any
            )
        if (listed := self._listed(is_shown)) is not None:
            # A setting can have a submodule's changes shown, which no listing has.
            has_submodules = (self._top / ".gitmodules").exists()
            is_complete = is_shown and self._is_plain and not has_submodules
            return StoredReads(self._withheld(listed), is_complete)
        if self._name in _COPIES_HISTORY or (self._name == "unpack-file" and not self._is_literal):
            return StoredReads(may_reach_any=bool(self._withheld(self._ever_stored())))
        if self._checks_out_elsewhere():
            return StoredReads(may_reach_any=bool(self._withheld(path for _, path in self._index)))
        return StoredReads()

    @property
    def _is_plain(self) -> bool:
        """The listing came from the command itself, and so has all that it would show."""
        is_moved = any(name in self._stored.environment for name in _MOVES_THE_REPOSITORY)
        is_one = self._name == "cat-file" and not self._arguments.has("--batch --batch-command")
        return (self._name in HISTORY or is_one) and not is_moved

    def _listed(self, is_shown: bool) -> Iterable[str] | None:
        """The files that it prints, from the top of the repository. None if that is not known."""
        name, words, has = self._name, self._words, self._arguments.has
        if name == "fast-export" or (name == "cat-file" and has("--batch --batch-command")):
            return self._ever_stored()
        if name == "archive" and self._operands and not has("--remote -l --list"):
            options = ("-r", "-z", "--name-only", "--full-name")
            return self._git("ls-tree", *options, *self._operands).split("\0")
        if name == "format-patch":
            return self._changed("log", *self._patch_range())
        if (
            name in _PICKS_HUNKS and has("-p --patch") and words[:1] not in (("show",), ("list",))
        ) or (
            name in ("status", "commit") and has("-v --verbose") and (is_shown or has("--dry-run"))
        ):
            return self._changed("diff", "HEAD")
        return self._shown() if is_shown and self._can_be_listed() else None

    def _shown(self) -> Iterable[str] | None:
        name, words = self._name, self._words
        if name in HISTORY:
            return self._changed("log" if name == "whatchanged" else name, *words)
        if name == "cat-file":
            return () if len(self._commits) == 1 == len(self._operands) else None
        if name == "grep" and (self._commits or self._arguments.has("--cached")):
            found = self._git("grep", "-l", "-z", "--full-name", *words).split("\0")
            return (it.removeprefix(f"{at}:") for it in found for at in self._commits or [""])
        if name == "reflog":
            return self._changed("log", "-g", *(word for word in words if word != "show"))
        if name == "stash" and words[0] == "list":
            return self._changed("log", "-g", "--first-parent", *words[1:], "refs/stash")
        if name == "stash":
            stash = (*self._operands[1:], "0")[0]
            stash = f"stash@{{{stash}}}" if stash.isdecimal() and len(stash) < 4 else stash
            has_new = self._arguments.has("-u --include-untracked --only-untracked")
            new = (
                self._changed("log", f"{stash}^@", "--max-parents=0", "--no-walk")
                if has_new
                else ()
            )
            return [*self._changed("diff", f"{stash}^1", stash), *new]
        return None

    def _can_be_listed(self) -> bool:
        every = parse_arguments(list(map(Word, self._words)), attached="-S -G -e")
        if every.has(_CANNOT_BE_LISTED) or every.abbreviates(_CANNOT_BE_LISTED, "--all"):
            return False
        # With a path outside the repository, `git diff` compares files on disk.
        places = (Path(os.path.realpath(self._folder / word)) for word in self._operands)
        is_inside = self._name != "diff" or all(it.is_relative_to(self._top) for it in places)
        names_a_path = any(revision_of(word) is not None for word in self._revisions)
        return self._is_literal and is_inside and not names_a_path

    def _patch_range(self) -> list[str]:
        """The commits of `git format-patch`, as `git log` takes them."""
        count = [word for word in self._words if word[:1] == "-" and word[1:].isdecimal()]
        is_start = len(self._operands) == 1 and not (count or self._arguments.has("--root"))
        if is_start and self._operands[0] in self._commits:
            return [f"{self._operands[0]}..HEAD"]
        return [*count, *self._operands]

    def _checks_out_elsewhere(self) -> bool:
        if self._name == "clone":
            sources = (self._folder / word.removeprefix("file://") for word in self._operands[:1])
            return any(
                os.path.realpath(it).removesuffix("/.git") == str(self._top) for it in sources
            )
        if self._name == "worktree":
            return self._operands[:1] == ("add",)
        return self._name == "checkout-index" and self._arguments.has("--prefix --temp --stage")

    def _by_content(self) -> StoredReads:
        """A file's content has one hash under every name, so one withheld name is enough."""
        blobs = {digest for digest, kind in self._objects.items() if kind == "blob"}
        if self._name not in ("show", "cat-file"):
            for tree in self._objects.keys() - blobs:
                blobs.update(_HASH.findall(self._git("ls-tree", "-r", "--full-tree", tree)))
        blobs = {digest for digest in blobs if not digest.startswith(_EMPTY_FILE)}
        if files := self._withheld(path for digest, path in self._index if digest in blobs):
            return StoredReads(files)
        known = [each for each in self._history if each[0] in blobs] if blobs else []
        # Git keeps no name for content that was staged and never committed.
        is_nameless = bool(blobs.difference(dict(known), dict(self._index)))
        is_all = len(self._objects) == len(self._operands) and self._name in ("show", "cat-file")
        is_complete = self._is_plain and is_all and self._arguments.has_only("-p -t -s -e")
        files = self._withheld(path for _, path in known)
        return StoredReads(files, is_complete and not is_nameless, is_nameless)

    @cached_property
    def _revisions(self) -> list[str]:
        """The words that may name an object, with each range split into its ends."""
        words = self._words[: self._words.index("--")] if "--" in self._words else self._words
        named = [word for word in words if word and word[0] != "-" and "\n" not in word]
        if self._name == "update-index":
            named = [part for word in words for part in word.replace("=", ",").split(",")]
        ends = (it.removeprefix("^") for word in named for it in (word, *_RANGE.split(word)))
        sources = texts(parse_arguments(list(map(Word, words)), "-s").values("-s --source"))
        return [it for it in dict.fromkeys([*ends, *sources]) if it and "\n" not in it]

    @cached_property
    def _kinds(self) -> dict[str, tuple[str, str]]:
        """The hash and the type of each word, and of the revision in it, that names an object."""
        is_asked = self._name in (*_TAKES_ANY_OBJECT, "format-patch")
        asked = {}
        for word in self._revisions if is_asked else ():
            revision = revision_of(word)
            asked[word] = f"{word}^{{}}" if revision is None else word
            asked |= {revision: f"{revision}^{{}}"} if revision else {}
        if not asked:
            return {}
        lines = "".join(f"{name}\n" for name in asked.values())
        answers = self._git("cat-file", "--batch-check=%(objectname) %(objecttype)", given=lines)
        found = zip(asked, (line.rpartition(" ") for line in answers.split("\n")), strict=False)
        return {word: (it[0], it[2]) for word, it in found if it[2] in ("commit", "tree", "blob")}

    @cached_property
    def _commits(self) -> list[str]:
        return [word for word, (_, kind) in self._kinds.items() if kind == "commit"]

    @cached_property
    def _objects(self) -> dict[str, str]:
        """The type of each file or folder that is named with no path from the repository's top."""
        nameless = (it for it in self._revisions if revision_of(it) not in ("", *self._commits))
        found = (self._kinds[word] for word in nameless if word in self._kinds)
        return {digest: kind for digest, kind in found if kind != "commit"}

    @cached_property
    def _index(self) -> list[tuple[str, str]]:
        """The hash and the name of each file that is staged."""
        listing = self._git("ls-files", "--stage", "-z", "--full-name", ":/")
        entries = (entry.partition("\t") for entry in listing.split("\0")[:-1])
        return [(about.split()[1], name) for about, _, name in entries]

    @cached_property
    def _history(self) -> set[tuple[str, str]]:
        """Each content with each name that it has had, in stashes and dropped commits too."""
        options = ("--all", "--reflog", "--root", "-m", "--raw", "--no-abbrev", "--no-renames")
        changes = self._git("log", *options, "--no-relative", "--format=", "-z")
        return {(it, name) for *both, name in _RAW_CHANGE.findall(changes) for it in both}

    def _ever_stored(self) -> list[str]:
        now = [path for _, path in self._index]
        return now if self._withheld(now) else [path for _, path in self._history]

    def _changed(self, name: str, *words: str) -> list[str]:
        """A name follows its status, which ends whatever the command prints about a commit."""
        options = ("--name-status", "-z", "--no-relative", *(["-r"] if name == "diff-tree" else []))
        fields = ["", *self._git(name, *options, *words).split("\0")]
        return [
            field
            for earlier, last, field in zip(fields, fields[1:], fields[2:], strict=False)
            if _STATUS.search(last) or _STATUS_OF_TWO.search(earlier)
        ]

    def _withheld(self, names: Iterable[str]) -> tuple[Path, ...]:
        paths = (self._top / name for name in sorted(set(names)) if name)
        return tuple(filterfalse(self._stored.may_read, paths))

    def _git(self, *arguments: str, given: str = "") -> str:
        environment = self._stored.environment
        answer = git_output(
            arguments, self._folder, environment, _SECONDS, os.fsencode(given), has_patterns=True
        )
        return os.fsdecode(answer)
