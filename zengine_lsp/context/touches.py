"""Which files a call was about, and which ones a request names."""

from collections.abc import Collection, Iterable
from pathlib import Path

from zengine_lsp.protocol.base import JsonObject
from zengine_lsp.protocol.messages import ToolCall
from zengine_lsp.text.regex import Regex

PATH_ARGUMENTS = ("file_path", "notebook_path", "path")
_TITLE_ARGUMENTS = ("command", "pattern", *PATH_ARGUMENTS, "url", "query", "description", "id")
_WORD = Regex(r"[\w./\\-]+")
_HAS_SUFFIX = Regex(r"\.[A-Za-z]\w{0,9}$")
_WITHOUT_SUFFIX = frozenset({"makefile", "dockerfile", "gemfile", "rakefile", "justfile"})
_LONGEST_TEXT = 20_000


def file_names(text: str) -> list[str]:
    """The words of a text that are written like a path, in order."""
    words = (word.rstrip("./").replace("\\", "/") for word in _WORD.findall(text[:_LONGEST_TEXT]))
    return list(dict.fromkeys(word.removeprefix("./") for word in words if _is_path(word)))


def files_of(call: ToolCall, root: Path) -> list[str]:
    """Returns the files that a call names, relative to the root where possible."""
    given = (call.arguments.get(name) for name in PATH_ARGUMENTS)
    names = [name.replace("\\", "/") for name in given if isinstance(name, str) and name]
    if isinstance(command := call.arguments.get("command"), str):
        names += file_names(command)
    return [name.removeprefix(f"{root.as_posix()}/").removeprefix("./") for name in names]


def title_of(call: ToolCall, root: Path) -> str:
    """Returns a short title for a call, such as `Read src/cart.py`."""
    return f"{call.name} {subject_of(call.arguments).replace(f'{root.as_posix()}/', '')}".rstrip()


def subject_of(arguments: JsonObject) -> str:
    """Returns what a call acts on: its command, pattern, path or address."""
    given = (arguments.get(name) for name in _TITLE_ARGUMENTS)
    return next((each for each in given if isinstance(each, str)), "")


def is_any_named(files: Iterable[str], names: Collection[str]) -> bool:
    """A name may be the end of a path, the whole of it from anywhere, or a folder above it."""
    if not names:
        return False
    paths = [f"/{file.strip('/')}/".lower() for file in files]
    spelled = [f"/{name.strip('/')}/".lower() for name in names]
    return any(name in path or name.endswith(path) for path in paths for name in spelled)


def _is_path(word: str) -> bool:
    return "/" in word or word.lower() in _WITHOUT_SUFFIX or _HAS_SUFFIX.search(word) is not None
