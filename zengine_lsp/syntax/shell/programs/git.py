"""`git`: which subcommands only look, which show file contents, and which rewrite named paths."""

import re
from collections.abc import Sequence

from zengine_lsp.protocol.copying import replace
from zengine_lsp.syntax.shell.options import ParsedArguments, parse_arguments
from zengine_lsp.syntax.shell.programs.effects import (
    HERE,
    Effects,
    Operand,
    dynamic,
    mentioned,
    operands,
)
from zengine_lsp.syntax.shell.programs.writers import transfer_effects
from zengine_lsp.syntax.shell.words import Word, texts
from zengine_lsp.text.regex import Regex

_GLOBAL_VALUED = "-C -c --git-dir --work-tree --namespace --config-env"
_GLOBAL_SAFE = "-C -P --no-pager --no-optional-locks --literal-pathspecs --version"
HISTORY = ("diff", "show", "log", "whatchanged", "diff-tree", "diff-index", "diff-files")
NAMES_ONLY = (
    *("status", "ls-files", "ls-tree", "rev-parse", "rev-list", "describe", "shortlog"),
    *("merge-base", "name-rev", "show-ref", "for-each-ref", "count-objects", "check-ignore"),
    *("check-attr", "cherry", "version", "check-ref-format", "show-branch"),
)
_UNSAFE = """-O --output --ext-diff --textconv --filters --open-files-in-pager --contents --help
    --show-signature --exclude-from --ignore-revs-file --pathspec-from-file --file --orderfile"""
_WHOLE = "--text --filter --exclude --ignore-rev"
_SUMMARIES = "-s --stat --shortstat --numstat --name-only --name-status --no-patch --quiet --raw"
_PATCHES = """-p -u -U -L -c -m -W --patch --unified --cc --dd --patch-with-stat --patch-with-raw
    --word-diff --color-words --binary --check --diff-merges --remerge-diff --function-context"""
_LOG_VALUED = "-n -S -G -L -I --grep --author --committer --since --until --after --before"
_GREP_VALUED = "-e -f -A -B -C -m --max-depth --max-count --threads --context"
_FILTERS = "--contains --no-contains --merged --no-merged --points-at --sort --format"
_REVISION_PREFIX = Regex(r"^(:\d|[^:{]*(\{[^}]*\}[^:{]*)*):(?![/(!^])")
_PATHSPEC_PATTERN = Regex(r"[*?\[\\]|^:")
_EXCLUDES = Regex(r":/?[!^]|:\([^)]*exclude")
_LISTS = {
    "branch": "-a -r -v -l --all --remotes --verbose --list --show-current --color --no-color",
    "tag": "-l -n --list",
}
_LOOKING_ACTIONS = {
    "stash": ("list", "show"),
    "remote": ("", "get-url"),
    "worktree": ("list",),
    "submodule": ("status",),
    "reflog": ("", "show"),
}


def git_effects(words: Sequence[Word]) -> Effects:
    leading = leading_arguments(words)
    if not leading.operands:
        return Effects(read_only=leading.has_only(_GLOBAL_SAFE) and not dynamic(words))
    subcommand, *rest = leading.operands
    effects = _subcommand_effects(subcommand.text, rest)
    settings = texts(leading.values("-c"))
    return replace(
        effects,
        read_only=effects.read_only and leading.has_only(_GLOBAL_SAFE) and not dynamic(words),
        reads=(*effects.reads, Operand(HERE), *operands(leading.values("--git-dir --work-tree"))),
        folders=tuple(leading.values("-C")),
        spelling=" ".join(("git", *texts(leading.operands))),
        hides_commands=not subcommand.is_literal
        or any(setting.lower().startswith("alias.") for setting in settings),
    )


def git_subcommand(arguments: Sequence[str]) -> tuple[str, ...]:
    """Git's arguments from the subcommand on."""
    return texts(leading_arguments([Word(text) for text in arguments]).operands)


def leading_arguments(words: Sequence[Word]) -> ParsedArguments:
    """Git's own options. The subcommand and all after it are the operands."""
    return parse_arguments(words, _GLOBAL_VALUED, in_order=True)


def revision_of(word: str) -> str | None:
    """That of `revision:path`, which is empty for the index. None for any other word."""
    prefix = _REVISION_PREFIX.match(word)
    return prefix and ("" if word.startswith(":") else prefix[1])


def _subcommand_effects(name: str, words: list[Word]) -> Effects:
    if name in (*HISTORY, *NAMES_ONLY, "grep", "blame", "annotate", "cat-file"):
        return _looking(name, words)
    arguments = parse_arguments(words, f"{_FILTERS} -b -B -m -s --source --message")
    given = texts(arguments.operands)
    if name in _LISTS:
        listing = parse_arguments(words, _FILTERS)
        creates = listing.operands and not listing.has("-l --list")
        return Effects(read_only=not creates and listing.has_only(f"{_LISTS[name]} {_FILTERS}"))
    action = words[0].text if words and not words[0].text.startswith("-") else ""
    if action in _LOOKING_ACTIONS.get(name, ()) and (action or not given):
        return _looking("log", words[1:] if action else words)
    if name == "symbolic-ref":
        return Effects(read_only=len(given) == 1 and arguments.has_only("-q --quiet --short"))
    if name == "config":
        return _config(arguments)
    return _changing(name, words, arguments)


def _looking(name: str, words: list[Word]) -> Effects:
    valued = _GREP_VALUED if name == "grep" else _LOG_VALUED if name in HISTORY else ""
    before, paths = _split_at_dashes(words)
    arguments = parse_arguments(before, "-L" if name in ("blame", "annotate") else valued)
    named = list(arguments.operands)
    if name == "grep" and not arguments.has("-e -f"):
        named = named[1:]
    # Without valued options, so that an unsafe option cannot hide as the value of another.
    every = parse_arguments(words, attached="-S -G -e")
    reads_a_list = name in ("ls-files", "blame", "annotate", "grep") and arguments.has("-X -S -f")
    unsafe = every.has(_UNSAFE) or every.abbreviates(_UNSAFE, _WHOLE) or reads_a_list
    # It runs git in submodules that only the history lists, whose settings nobody has checked.
    unsafe = unsafe or "diff" in texts(every.values("--submodule"))
    shows = _shows_contents(name, arguments)
    wanted, wanted_paths = (
        [it for it in each if not _EXCLUDES.match(it.text)] for each in (named, paths)
    )
    reads = [] if name == "check-ignore" else [_object(word, name) for word in wanted]
    ranges = arguments.values("-L") if name in HISTORY else ()
    reads += (Operand(word.with_text(word.text.rpartition(":")[2])) for word in ranges)
    blobs = bool(named) and all(_is_blob(word) for word in named) and name in ("show", "cat-file")
    whole = arguments.has("--full-diff -L") or any(
        map(_PATHSPEC_PATTERN.search, texts(named + paths))
    )
    return Effects(
        read_only=not unsafe,
        reads=(*reads, *operands(wanted_paths, shows), *dynamic(words)),
        writes=operands(parse_arguments(words, "--output").values("--output")),
        shows_repository=shows and not blobs and (whole or not paths),
        narrowed_to=() if whole else _trailing_paths(before, named),
    )


def _shows_contents(name: str, arguments: ParsedArguments) -> bool:
    if name in ("diff", "show"):
        return arguments.has(_PATCHES) or not arguments.has(_SUMMARIES)
    if name == "status":
        return arguments.has("-v --verbose") or arguments.abbreviates("--verbose")
    return name in ("grep", "cat-file") or (name in HISTORY and arguments.has(_PATCHES))


def _trailing_paths(words: list[Word], named: list[Word]) -> tuple[Word, ...]:
    """The operands at the end, without a first one that could be some option's value."""
    count = 0
    while count < len(named) and words[-1 - count] is named[-1 - count]:
        count += 1
    trailing = words[len(words) - count :]
    previous = words[-1 - count].text if count < len(words) else ""
    takes_none = previous in ("-p", "-w", "--patch", "--cached", "--staged", "--no-index")
    return tuple(trailing if takes_none or not previous.startswith("-") else trailing[1:])


def _is_blob(word: Word) -> bool:
    return _REVISION_PREFIX.match(word.text) is not None


def _object(word: Word, subcommand: str) -> Operand:
    """A revision or a path, or `revision:path`. A revision does no harm if taken for a path."""
    if not _is_blob(word):
        return Operand(word)
    path = _REVISION_PREFIX.sub("", word.text) or "."
    from_top = not path.startswith(("./", "../"))
    return Operand(word.with_text(path), subcommand in ("diff", "grep"), in_repository=from_top)


def _config(arguments: ParsedArguments) -> Effects:
    """Settings can hold tokens, so only a key that is known to be harmless is read unasked."""
    given = texts(arguments.operands)
    key = r"user\.(name|email)|core\.\w+|init\.\w+|branch\..+|remote\..+\.url"
    if len(given) == 1 and re.fullmatch(key, given[0]) and arguments.has_only("--get --local"):
        return Effects(read_only=True)
    settings = (Operand(Word(".git/config")),)
    reads_only = arguments.has("-l --list --get --get-all --get-regexp")
    return Effects(reads=settings) if reads_only else Effects(writes=settings)


def _changing(name: str, words: list[Word], arguments: ParsedArguments) -> Effects:
    paths = _split_at_dashes(words)[1]
    if name == "mv":
        return transfer_effects("mv", words)
    if name == "worktree" and texts(arguments.operands[:1]) == ("remove",):
        return Effects(writes=operands(arguments.operands[1:], recursive=True))
    if name == "checkout" and not paths and not arguments.has("-b -B"):
        guesses = (
            Operand(_pathspec(word), recursive=True, if_exists=True) for word in arguments.operands
        )
        return Effects(writes=tuple(guesses))
    index_only = arguments.has("--staged --cached") and not arguments.has("-W --worktree")
    if name in ("restore", "rm") and not index_only:
        paths = list(arguments.operands)
    elif name == "clean" and not arguments.has("-n --dry-run"):
        paths = [HERE] if arguments.has("-e --exclude") else list(arguments.operands) or [HERE]
    elif name == "reset" and arguments.has("--hard"):
        paths = [HERE]
    elif name not in ("checkout", "stash"):
        return Effects(reads=() if index_only else mentioned(arguments.operands))
    return Effects(writes=operands(map(_pathspec, paths), recursive=True))


def _pathspec(word: Word) -> Word:
    """For a pattern, the folder below which it matches."""
    if word.dynamic or not _PATHSPEC_PATTERN.search(word.text):
        return word
    return Word(re.split(r"[*?\[\\:]", word.text)[0].rpartition("/")[0] or ".")


def _split_at_dashes(words: list[Word]) -> tuple[list[Word], list[Word]]:
    given = texts(words)
    index = given.index("--") if "--" in given else len(words)
    return words[:index], words[index + 1 :]
