"""The files of a project that a command or a script loads, as far as its text says."""

import glob
import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from zengine_lsp.text.regex import Regex

_MOST_FILES = 100
_STARTED = Regex(
    r"(?:^|[;&|(`]|\b(?:then|do|else|exec)\b)[ \t]*"
    r"(?:(?:source|\.|exec|\w*sh|python[\d.]*|node|bun|tsx|ruby|perl|uv run)[ \t]+(?:-\w+[ \t]+)*|"
    r"""(?=["']?(?:\./|\$)))((?:\$\([^\n)]{0,200}\)|[^\s;&|()`]){1,300})""",
    re.MULTILINE,
)
_VARIABLE_FOLDER = Regex(r"^.*(?:\$\w+|[)}])/")
_PYTHON_IMPORT = Regex(
    r"^[ \t]*(?:from[ \t]+(\.*)([\w.]*)[ \t]+)?import[ \t]+(\([^)]*\)|[\w., \t]+)", re.MULTILINE
)
_REQUIRED = Regex(
    r"""(?:\b(?:require|import|from)\W{0,3}["'](?=\.)|require_relative\W{1,3})([^"'\n]+)"""
)
_ENDINGS = ("", ".js", ".cjs", ".mjs", ".ts", ".rb", "/index.js", "/index.ts")
_PROJECT_VARIABLE = Regex(
    r"\$\{?(?:CLAUDE|ZENGINE)_PROJECT_DIR(?::-[^}]*)?\}?|\$\{CLAUDE_SKILL_DIR\}"
)
_HOME = Regex(r"^(?:~|\$HOME|\$\{HOME\})(?=/)")
_COMPUTED_FOLDER = Regex(
    r"""(?:\$\([^()]*\)|`[^`]*`|\$(?!\{?HOME\b)(?:\w+|\{[^{}]*\}))(?=["']?/)"""
)
_WORD = Regex(r"""[^\s;&|()<>='"`]+""")
_QUOTED = Regex(r""""([^"]*)"|'([^']*)'""")
_FOLDER = Regex(r"""(?:\bcd +|--directory[ =]|\b[A-Za-z_]+=)["']?([^\s;&|"']+)""")
_MODULE = Regex(r"\bpython[\d.]* +(?:-\w +)*?-m +([\w.]+)")
_SCRIPTS_OF_A_LOOP = Regex(r"""\bfor \w+ in ["']?([^\s;"']*\*\.\w*sh)\b""")


def named_files(words: Sequence[str], root: Path) -> list[str]:
    """Each path that a command line, or a program with its arguments, may mean.

    A folder that is only known when it runs, such as `$(git rev-parse --show-toplevel)`, is taken
    for the project's, or for one that the line names.
    """
    parts = [_COMPUTED_FOLDER.sub(".", _PROJECT_VARIABLE.sub(".", word)) for word in words]
    line = re.sub(r"""\.["']/""", "./", " ".join(parts))
    quoted = (double or single for double, single in _QUOTED.findall(line))
    names = [*_WORD.findall(line), *quoted, *parts[1:]]
    for module in _MODULE.findall(line):
        names += (module.replace(".", "/") + ending for ending in (".py", "/__main__.py"))
    for pattern in _SCRIPTS_OF_A_LOOP.findall(line):
        names += sorted(glob.glob(pattern, root_dir=root))  # noqa: PTH207
    below = [
        f"{folder}/{name}" for folder in _FOLDER.findall(line) for name in names if "." in name
    ]
    home = Path.home().as_posix()
    return list(dict.fromkeys(_HOME.sub(lambda _: home, name) for name in (*names, *below)))


def loaded_files(
    script: Path, content: bytes, root: Path, read: Callable[[Path], bytes | None]
) -> dict[Path, bytes]:
    """Also those that these load in turn. `read` gives None for what is no script."""
    found, tried = {script: content}, {script}
    for path in (waiting := [script]):
        for name, is_started in _names_in(found[path], path.suffix):
            # Python looks beside the first script, and a shell also in the working folder.
            for folder in (path.parent, script.parent, *([root] if is_started else [])):
                loaded = Path(os.path.normpath(folder / name))
                if loaded in tried or len(found) > _MOST_FILES or not loaded.is_relative_to(root):
                    continue
                tried.add(loaded)
                if (text := read(loaded)) is not None:
                    found[loaded] = text
                    waiting.append(loaded)
    return {path: text for path, text in found.items() if path != script}


@lru_cache(maxsize=512)
def _names_in(content: bytes, suffix: str) -> tuple[tuple[str, bool], ...]:
    """Each path that may be meant, and whether it is a shell that runs it."""
    text = content.decode(errors="replace")
    first_line = text.partition("\n")[0] if text.startswith("#!") else ""
    if suffix == ".py" or "python" in first_line:
        return tuple((name, False) for name in dict.fromkeys(_python_modules(text)))
    if suffix.endswith("sh") or re.search(r"sh\b", first_line):
        words = (re.sub("[\"']", "", word) for word in _STARTED.findall(text))
        return tuple((_VARIABLE_FOLDER.sub("", word), True) for word in dict.fromkeys(words))
    required = dict.fromkeys(_REQUIRED.findall(text))
    # TypeScript names its own files by what they compile to.
    stems = (it for name in required for it in {name, name.removesuffix(".js")})
    return tuple((stem + ending, False) for stem in sorted(stems) for ending in _ENDINGS)


def _python_modules(text: str) -> Iterator[str]:
    for dots, package, names in _PYTHON_IMPORT.findall(text):
        start = "../" * max(len(dots) - 1, 0)
        for name in re.findall(r"[\w.]+", names):
            parts = [part for part in f"{package}.{name}".split(".") if part]
            for count in range(1, len(parts) + 1):
                module = start + "/".join(parts[:count])
                yield from (f"{module}.py", f"{module}/__init__.py")
