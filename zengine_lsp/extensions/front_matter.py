"""Reads a Markdown file's front matter as people write it, which is often not valid YAML.

Each key is read by itself, so a colon in a description, or one broken value, costs nothing else.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

_OPENING = re.compile(r"\s*---[ \t]*\n")
_CLOSING = re.compile(r"^[ \t]?(?:---|\.\.\.)[ \t]*$", re.MULTILINE)
_KEY = re.compile(r"""^([ \t]*)["']?([A-Za-z][\w-]*)["']?[ \t]*:""", re.MULTILINE)
_COMMENT = re.compile(r"(?:^|\s)#.*")
_LIST_ITEM = re.compile(r"[^\s,()\[\]\"']+(?:[ \t]*\((?:[^()]|\([^()]*\))*\))?")
_NEEDS_YAML = ("'", '"', "|", ">")


class DefinitionError(ValueError):
    """A file cannot be used. The message gives the cause and the fix."""


@dataclass(frozen=True)
class FrontMatterFile:
    fields: Mapping[str, str]
    """Each value as it was written, by its key in lower case, with no `-` or `_`."""
    body: str

    def text(self, key: str) -> str:
        """A value as prose, on one line. Empty if it is absent."""
        written = self._written(key)
        if written.startswith(_NEEDS_YAML):
            written = _scalar(written)
        else:
            written = re.sub(r"\n\s*#.*", "", written)
        return " ".join(written.split())

    def word(self, key: str) -> str:
        return _COMMENT.sub("", self._written(key)).strip().strip("\"'").strip()

    def flag(self, key: str, default: bool) -> bool:
        word = self.word(key).lower()
        return word in ("true", "yes", "on", "1") if word else default

    def names(self, key: str) -> tuple[str, ...] | None:
        """Tools or rules, in a YAML list or between commas or spaces. None if there is no value."""
        written = self._written(key)
        if not written:
            return None
        # Only quoted items can hold escapes, and PyYAML is slow to import.
        if written.startswith(("[", "-")) and re.search(r"\\|''", written):
            parsed = _yaml_value(self.block(key))
            if isinstance(parsed, list) and all(isinstance(each, str) for each in parsed):
                written = "\n".join(parsed)
        lines = (re.sub(r"(?:^|\s)#[^)]*$", "", line) for line in written.splitlines())
        items = _LIST_ITEM.findall("\n".join(lines))
        return tuple(item for item in items if item.strip("-|>+"))

    def block(self, key: str) -> str:
        """A value with its indentation, for a YAML parser."""
        return self.fields.get(_folded(key), "")

    @property
    def first_line(self) -> str:
        """What stands in for a missing description."""
        return self.body.partition("\n")[0].lstrip("# ").strip()

    def _written(self, key: str) -> str:
        return self.block(key).strip()


def parse_definition(text: str) -> FrontMatterFile:
    """`text` has LF line endings. Raises `DefinitionError`."""
    opening = _OPENING.match(text)
    if opening is None:
        return FrontMatterFile({}, text.strip())
    closing = _CLOSING.search(text, opening.end())
    if closing is None:
        raise DefinitionError("Its front matter never ends. Put a line `---` below it.")
    head = text[opening.end() : closing.start()]
    keys = list(_KEY.finditer(head))
    keys = [key for key in keys if len(key[1]) <= len(keys[0][1])]
    ends = [key.start() for key in keys[1:]] + [len(head)]
    fields: dict[str, str] = {}
    for key, end in zip(keys, ends, strict=False):
        fields.setdefault(_folded(key[2]), head[key.end() : end])
    return FrontMatterFile(fields, text[closing.end() :].strip())


def _folded(key: str) -> str:
    return re.sub(r"[_-]", "", key).lower()


@lru_cache(maxsize=2048)
def _yaml_value(written: str) -> object:
    """None if the value is not valid YAML."""
    import yaml

    try:
        return yaml.load(f"value: {written}", yaml.BaseLoader)["value"]
    except (yaml.YAMLError, ValueError, RecursionError):
        return None


def _scalar(written: str) -> str:
    value = _yaml_value(written)
    if isinstance(value, str):
        return value
    if written[0] in "|>":
        return written.lstrip("|>+-")
    return written[1:-1] if written[-1] == written[0] else written
