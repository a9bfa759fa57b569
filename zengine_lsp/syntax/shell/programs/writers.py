"""The programs whose operands say which files they change."""

import re
from collections.abc import Callable, Sequence
from functools import partial

from zengine_lsp.syntax.shell.options import parse_arguments
from zengine_lsp.syntax.shell.programs.effects import (
    HERE,
    Effects,
    Operand,
    dynamic,
    mentioned,
    operands,
)
from zengine_lsp.syntax.shell.words import Word, texts

_RECURSIVE = "-r -R --recursive"
_TARGET = "-t --target-directory"
_COMPRESSORS = (("gzip", "gunzip", ".gz"), ("bzip2", "bunzip2", ".bz2"), ("xz", "unxz", ".xz"))


def _changes(words: Sequence[Word], valued: str = "", recursive: str = "") -> Effects:
    arguments = parse_arguments(words, valued)
    deep = arguments.has(recursive) or arguments.abbreviates(recursive)
    return Effects(only_writes=True, writes=(*operands(arguments.operands, deep), *dynamic(words)))


def _changes_attributes(words: Sequence[Word]) -> Effects:
    arguments = parse_arguments(words)
    # A mode such as `-x` reads as an option, and then every operand is a file.
    has_setting = arguments.has_only("-R -f -v -c -h -H -L -P --recursive --verbose")
    files = arguments.operands[1:] if has_setting else arguments.operands
    changed = operands(files, arguments.has("-R --recursive"))
    return Effects(only_writes=True, writes=(*changed, *dynamic(words)))


def transfer_effects(name: str, words: Sequence[Word]) -> Effects:
    """`cp`, `mv` and their kin: sources, and then a file or a folder."""
    valued = {"install": f"{_TARGET} -m -o -g", "rsync": "-e --exclude --include"}
    arguments = parse_arguments(words, valued.get(name, f"{_TARGET} -S --suffix"))
    paths = (*arguments.operands, *arguments.values(_TARGET))
    if name == "install" and arguments.has("-d"):
        return Effects(writes=operands(paths))
    if len(paths) < 2 and name != "ln":
        return Effects(writes=operands(paths))
    *sources, target = paths if len(paths) > 1 else (*paths, HERE)
    copies_folders = f"{_RECURSIVE} -a --archive"
    deep = name in ("mv", "ln") or arguments.has(copies_folders)
    deep = deep or arguments.abbreviates(copies_folders)
    follows = deep and arguments.has("-L --dereference --copy-links")
    exact = name == "rsync" or arguments.has("-T --no-target-directory --parents")
    writes = [Operand(target, deep, sources=() if exact else tuple(sources))]
    # A hard link is a second way to change the file, and no later check could see through it.
    is_hard_link = name == "ln" and not arguments.has("-s --symbolic")
    moves = name == "mv" or arguments.has("--remove-source-files")
    if moves or is_hard_link or (name == "cp" and arguments.has("-l --link")):
        writes += operands(sources, deep)
    reads = tuple(Operand(source, deep, follows) for source in sources)
    # `install` and `rsync` can be told to run a program.
    # A backup's suffix can turn a plain name into a protected one.
    names_backup = arguments.has("-S --suffix") or arguments.abbreviates("--suffix")
    only_writes = name in ("cp", "mv", "ln") and not names_backup
    return Effects(only_writes=only_writes, reads=reads, writes=(*writes, *dynamic(words)))


def _dd(words: Sequence[Word]) -> Effects:
    def files(prefix: str) -> tuple[Operand, ...]:
        chosen = (word for word in words if word.text.startswith(prefix))
        return operands(word.with_text(word.text.removeprefix(prefix)) for word in chosen)

    return Effects(reads=files("if="), writes=(*files("of="), *dynamic(words)))


def _tar(words: Sequence[Word]) -> Effects:
    if words and not words[0].text.startswith("-"):
        words = [words[0].with_text(f"-{words[0].text}"), *words[1:]]
    arguments = parse_arguments(words, "-f -C --file --directory --exclude")
    archives = operands(arguments.values("-f --file"))
    folders = arguments.values("-C --directory")
    if arguments.has("-x --extract --get"):
        return Effects(reads=archives, writes=operands(folders or [HERE], recursive=True))
    if arguments.has("-c -r -u --create --append --update"):
        packed = operands(folders or arguments.operands, True)
        # After `-C`, which of the folder's files go is not followed.
        removed = packed if arguments.has("--remove-files") and not folders else ()
        return Effects(reads=packed, writes=(*archives, *removed))
    return Effects(reads=archives)


def _zip(words: Sequence[Word]) -> Effects:
    arguments = parse_arguments(words, "-x")
    archive, packed = operands(arguments.operands[:1]), operands(arguments.operands[1:], True)
    return Effects(reads=packed, writes=(*archive, *(packed if arguments.has("-m --move") else ())))


def _compresses(words: Sequence[Word], suffix: str, unpacks: bool = False) -> Effects:
    """`gzip` and its kin, which replace each file with one that has the suffix, or lacks it."""
    arguments = parse_arguments(words, "-S --suffix -T --threads")
    files = [word for word in arguments.operands if word.text != "-" and not word.dynamic]
    sources = operands(files, arguments.has("-r --recursive"))
    if arguments.has("-c --stdout --to-stdout -t --test -l --list"):
        return Effects(reads=sources)
    suffix = next(iter(texts(arguments.values("-S --suffix"))), suffix)
    if unpacks or arguments.has("-d --decompress --uncompress"):
        made = [it.with_text(it.text.removesuffix(suffix)) for it in files if suffix in it.text]
    else:
        made = [it.with_text(it.text + suffix) for it in files if not it.tree]
    removed = () if arguments.has("-k --keep") else sources
    return Effects(reads=sources, writes=(*removed, *operands(made)))


def _writes_by_option(words: Sequence[Word], outputs: str, recursive: bool = False) -> Effects:
    targets = parse_arguments(words, outputs).values(outputs)
    files = (target for target in targets if target.text != "-")
    return Effects(reads=mentioned(words), writes=operands(files, recursive))


def _rewrites(words: Sequence[Word], when: str = "", unless: str = "--check|--diff") -> Effects:
    """A formatter or the like. `when` and `unless` are patterns for one of its arguments."""
    given = texts(words)
    rewrites = not when or any(re.fullmatch(when, text) for text in given)
    if not rewrites or any(re.fullmatch(unless, text) for text in given):
        return Effects(reads=mentioned(words))
    files = parse_arguments(words, "--config --exclude --ignore-path").operands
    return Effects(reads=mentioned(words), writes=mentioned(files))


WRITERS: dict[str, Callable[[Sequence[Word]], Effects]] = {
    **dict.fromkeys(("tee", "rmdir", "unlink", "mkfifo"), _changes),
    **dict.fromkeys(("chmod", "chown", "chgrp"), _changes_attributes),
    **{name: partial(transfer_effects, name) for name in ("cp", "mv", "ln", "install", "rsync")},
    **dict.fromkeys(("black", "isort", "rustfmt", "stylua"), _rewrites),
    **{name: partial(_compresses, suffix=suffix) for name, _, suffix in _COMPRESSORS},
    **{name: partial(_compresses, suffix=suffix, unpacks=True) for _, name, suffix in _COMPRESSORS},
    "rm": partial(_changes, recursive=_RECURSIVE),
    "mkdir": partial(_changes, valued="-m --mode"),
    "touch": partial(_changes, valued="-d -t -r --date --reference"),
    "truncate": partial(_changes, valued="-s -r --size --reference"),
    "shred": partial(_changes, valued="-n -s"),
    "dd": _dd,
    "tar": _tar,
    "zip": _zip,
    "unzip": partial(_writes_by_option, outputs="-d", recursive=True),
    "curl": partial(_writes_by_option, outputs="-o --output"),
    "wget": partial(_writes_by_option, outputs="-O --output-document"),
    "patch": partial(_rewrites, unless="--dry-run"),
    "perl": partial(_rewrites, when=r"-[0-9lanpw]*i.*"),
    "ruff": partial(_rewrites, when="format|--fix"),
    "prettier": partial(_rewrites, when="-w|--write"),
    "eslint": partial(_rewrites, when="--fix"),
    "gofmt": partial(_rewrites, when="-w"),
    "clang-format": partial(_rewrites, when="-i"),
}
