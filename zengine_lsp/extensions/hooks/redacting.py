"""Whether a `PostToolUse` hook that has failed may have had text to take out of the output."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from string import Template

from zengine_lsp.config.extension_settings import Hook
from zengine_lsp.config.storage import read_small_file
from zengine_lsp.text.regex import Regex

OUTPUT_KEYS = ("updatedToolOutput", "updatedMCPToolOutput")
_WORD = Regex(r"""(?:"[^"]*"|'[^']*'|[^\s;&|()<>="'`])+""")
_CRASH = Regex(
    r"^Traceback \(most recent call last\)|^\w*(?:Syntax|Indentation)Error\b|can't open file"
    r"|No module named|Cannot find module|^Node\.js v\d|^panic: |panicked at|^jq: (?:parse )?error"
    r"|syntax error|No such file or directory|command not found|unbound variable",
    re.MULTILINE,
)
_PARSER = r"(?:jq|yq|python3?|node)"
_NO_PARSER = Regex(rf"\b{_PARSER}: (?:command )?not found|command not found: {_PARSER}\b")


def has_crashed(stderr: str) -> bool:
    """Interpreters exit with 1 or 2 for their own failures, as a linter does for its findings."""
    return _CRASH.search(stderr) is not None


def lacks_its_parser(stderr: str) -> bool:
    """A script goes on after `command=$(jq ...)` has failed, finds nothing, and exits with 0."""
    return _NO_PARSER.search(stderr) is not None


def is_written_to_redact(hook: Hook, folder: Path, environment: Mapping[str, str]) -> bool:
    """Blocking. Whether the hook, or a script that it names, has a key that replaces output."""
    texts = (hook.written, *_named_texts(hook, folder, environment))
    return any(key in text for text in texts for key in OUTPUT_KEYS)


def _named_texts(hook: Hook, folder: Path, environment: Mapping[str, str]) -> Iterator[str]:
    words = (re.sub("[\"']", "", word) for word in _WORD.findall(hook.command))
    for word in (*words, *(hook.args or ())):
        name = Template(re.sub("^~/", "$HOME/", word)).safe_substitute(environment)
        with suppress(OSError, ValueError):
            yield (read_small_file(folder / name) or b"").decode(errors="replace")
