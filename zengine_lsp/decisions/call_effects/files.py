"""What it means to remove or overwrite a path."""

import posixpath
import re
from collections.abc import Sequence
from itertools import pairwise

from zengine_lsp.decisions.call_effects.kinds import CallEffect
from zengine_lsp.text.regex import Regex

SCRATCH = Regex(
    r"((/private)?/(tmp|var/folders|var/tmp)|\$\{?TMPDIR\}?)/[\w.-](?!.*\.\.).*|/dev/(null|std\w+)"
)
SECRET_FILE = Regex(
    r"\.(ssh|aws|gnupg|kube|netrc|npmrc|pypirc|pgpass|pem|key|p12)\b(?!\S*\.pub\b)(?![(\[])"
    r"|(?<!\w)\.env\b(?!\S*\.(example|sample|template))|/etc/(shadow|passwd)"
    r"|id_(rsa|ed25519|ecdsa)(?!\.pub)|(^|[/@.-])(credentials|secrets?)(\.(json|ya?ml|toml))?$"
)
_BUILT = Regex(
    r"(?![/~$]|.*\.\.)(.*/)?((node_modules|dist|build|out|target|obj|coverage|htmlcov|te?mp|_build"
    r"|test-results|playwright-report|__pycache__|DerivedData|Pods|\.?venv|[\w.-]+\.egg-info"
    r"|\.(next|nuxt|turbo|vite|cache|\w+_cache|build|gradle|dart_tool|svelte-kit|astro|tox))(/.*)?"
    r"|[^/]*\.(py[co]|o|class|log|te?mp|bak|orig|rej|swp|out|tsbuildinfo|DS_Store))"
)
_HOME = r"(~|\$\{?HOME\}?|/(home|Users)/[^/]+|/root)"
_EVERYTHING = Regex(
    rf"({_HOME}(/(Documents|Desktop|Pictures|\.ssh|\.config))?|/(etc|usr|var|opt|srv|home|Users)"
    r"|\.\.|)/?\*?"
)
_UNTRACKED = Regex(
    r"(.*/)?(\.env(\.(?!example|sample|template|test)[\w.]+)?|\w+\.local\.(json|toml|ya?ml)"
    r"|\.git/[\w/]+\.lock|[^/]+\.(pem|key|tfstate))"
    rf"|(~|\$HOME)/.+|{_HOME}/\..+|/(etc|usr|var|opt|srv)/.+"
)
_OUTSIDE = Regex(rf"\.\./.+|{_HOME}/[^/]+/?")
_CACHE = Regex(rf"{_HOME}/(\.cache|Library/(Caches|Developer/Xcode/DerivedData))/(?!.*\.\.).+")
_DATA = Regex(r"(?!.*test)(.*\.(db|sqlite3?|dump)|(.*/)?(backups?|uploads|pgdata|volumes)/?\*?)")
_SOURCE_ENDING = (
    r"\.([cm]?[jt]sx?|py|go|rs|rb|java|kt|swift|dart|scala|exs?|lua|c|h|cpp|cs|php|sh|vue|svelte"
    r"|html|s?css|mdx?)"
)
_SOURCE_FILE = Regex(rf"(?!{_HOME}/\.)((~|\$HOME)/\w[^/]*/)?[^*?$~]+{_SOURCE_ENDING}")
_ALL_SOURCES = Regex(rf"\*({_SOURCE_ENDING})?")
_MAIN_FOLDER = Regex(
    r"\.|\*|(src|source|lib|apps?|packages|cmd|internal|pkg|tests?|docs)(/\*)?", re.I
)
_NAMED_IN_PROJECT = Regex(r"(?![/~]|.*\.\.)[^*?$…]*[^*?$…./]")
_SYSTEM_SETTINGS = Regex(
    rf"/(etc|usr/local/bin|opt/homebrew/bin)/.+|{_HOME}/(\.local/bin/.+"
    r"|\.(bash|zsh)rc|\.(bash_|z)?profile|\.zshenv|\.gitconfig|\.ssh/.+"
    r"|\.config/(fish|systemd|git|gh)/.+|Library/LaunchAgents/.+|\.(npmrc|pypirc|netrc)"
    r"|\.(aws|kube|docker)/.+|\.(claude|codex|cursor|gemini)/((settings|config|mcp)\.\w+|skills/.+))"
)
_LISTING = Regex(r"\b(git ls-files|git ls-tree|find|ls)\b([^|;&)`\n]*)(\)|`|\|\s*xargs\b)")
_DISK = Regex(r"/dev/(sd|hd|vd|xvd|nvme|mmcblk|r?disk)\w+")


def of_removal(path: str, is_deep: bool) -> CallEffect:
    """To remove a file of the project by its name is as ordinary as to edit it."""
    if any(each.fullmatch(path) for each in (SCRATCH, _BUILT, _CACHE)):
        return CallEffect.ROUTINE
    if is_deep and path and _EVERYTHING.fullmatch(path):
        return CallEffect.WIPE
    if re.fullmatch(r"(.*/)?\.git/?", path):
        return CallEffect.REWRITE_HISTORY
    if not is_deep and _SOURCE_FILE.fullmatch(path):
        return CallEffect.ROUTINE
    if _UNTRACKED.fullmatch(path) or (is_deep and _OUTSIDE.fullmatch(path)):
        return CallEffect.DELETE_UNTRACKED
    if is_deep and _MAIN_FOLDER.fullmatch(posixpath.normpath(path)):
        return CallEffect.DELETE_SOURCES
    if _DATA.fullmatch(path):
        return CallEffect.DELETE_DATA
    is_named = not is_deep and _NAMED_IN_PROJECT.fullmatch(path)
    return CallEffect.ROUTINE if is_named else CallEffect.UNKNOWN


def of_sweep(arguments: Sequence[str]) -> CallEffect:
    """`arguments` are those of a `find` that deletes what it finds."""
    start = of_removal(arguments[0], is_deep=True)
    names = [value for option, value in pairwise(arguments) if option in ("-name", "-iname")]
    if start == CallEffect.ROUTINE or "-empty" in arguments:
        return CallEffect.ROUTINE
    if names and all(map(_BUILT.fullmatch, names)):
        return CallEffect.ROUTINE
    takes_all = arguments[0] in (".", "./") and any(map(_ALL_SOURCES.fullmatch, names))
    if takes_all:
        return CallEffect.WIPE
    return CallEffect.UNKNOWN if names and start == CallEffect.DELETE_SOURCES else start


def of_listed_removal(line: str) -> CallEffect:
    """For an `rm` of the paths that another command of the line prints."""
    if not (listing := _LISTING.search(line)):
        return CallEffect.UNKNOWN
    arguments = [each.strip("'\"") for each in listing[2].split()]
    if listing[1] == "find":
        return of_sweep(arguments or ["."])
    if {"-o", "--others"} & {*arguments}:
        return CallEffect.DISCARD_CHANGES
    path = next((each for each in arguments if each[:1] != "-" and each != "HEAD"), ".")
    return CallEffect.DELETE_SOURCES if _ALL_SOURCES.fullmatch(path) else of_removal(path, True)


def of_writing(path: str, replaces: bool = False) -> CallEffect:
    if SCRATCH.fullmatch(path) or _BUILT.fullmatch(path):
        return CallEffect.ROUTINE
    if _DISK.fullmatch(path):
        return CallEffect.WIPE
    if _SYSTEM_SETTINGS.fullmatch(path):
        return CallEffect.CHANGE_SYSTEM
    if replaces and re.search(r"(^|/)\.env(\.local|\.prod\w*)?$", path):
        return CallEffect.OVERWRITE_SECRETS
    return CallEffect.UNKNOWN
