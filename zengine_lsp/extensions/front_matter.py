"""Reads a Markdown file's front matter as YAML.

Published files often have a bare colon in a description, which YAML refuses. Each key is therefore
read by itself, and a value that is not YAML stands as it was written.
"""

import re
from collections.abc import Mapping
from functools import lru_cache

from msgspec import Struct

from zengine_lsp.text.regex import Regex

_OPENING = Regex(r"\s*---[ \t]*\n")
_CLOSING = Regex(r"^[ \t]?(?:---|\.\.\.)[ \t]*$", re.MULTILINE)
_KEY = Regex(r"""^([ \t]*)["']?([A-Za-z][\w-]*)["']?[ \t]*[:\uff1a]""", re.MULTILINE)
_OTHER_SPACE = Regex(r"[\xa0\u2007\u202f\u3000]")
"""Text from a web page has these, and YAML takes none of them for a space."""
_COMMENT = Regex(r"(?:^|\s)#.*")
_NUMBER_SIGN = Regex(r"""[^"'|>\[#-].*[ \t]#\S""")
"""As in `Fix issue #12`, where YAML would see a comment and drop the rest of the line."""
_RULE = Regex(r"[^\s,()\[\]\"']+(?:[ \t]*\((?:[^()]|\([^()]*\))*\))?")
_GLOB = Regex(r""""([^"\n]*)"|'([^'\n]*)'|((?:[^,{\n"']|\{[^}\n]*\})+)""")
_DEEPEST = 20
_YES, _NO = ("true", "yes", "on", "1"), ("false", "no", "off", "0")


class DefinitionError(ValueError):
    """A file cannot be used. The message gives the cause and the fix."""


class FrontMatterFile(Struct, frozen=True):
    fields: Mapping[str, str]
    """Each value as it was written, by its key in lower case, with no `-` or `_`."""
    body: str
    doubt: str | None = None
    """Why its characters may be misread."""

    def has(self, key: str) -> bool:
        return bool(self.block(key).strip())

    def text(self, key: str) -> str:
        """A value as prose, on one line. Empty if it is absent."""
        value = self._value(key)
        return " ".join((value if isinstance(value, str) else self._written(key)).split())

    def word(self, key: str) -> str:
        return _COMMENT.sub("", self.text(key)).strip().strip("\"'").strip()

    def flag(self, key: str, default: bool) -> bool:
        word = self.word(key).lower()
        if word and word not in (*_YES, *_NO):
            raise DefinitionError(f"Its {key} should be true or false.")
        return word in _YES if word else default

    def names(self, key: str) -> tuple[str, ...] | None:
        """Tools or rules, in a YAML list or between commas or spaces. None if there is no value."""
        if not self.block(key).strip():
            return None
        value = self._value(key)
        # A list in brackets is cut at every comma, also at one inside a rule.
        text = ", ".join(value) if isinstance(value, tuple) else value
        if text is None or text.count("(") != text.count(")"):
            lines = self.block(key).splitlines()
            text = "\n".join(re.sub(r"(?:^|\s)#[^)]*$", "", line) for line in lines)
        return tuple(item for item in _RULE.findall(text) if item.strip("-|>+"))

    def globs(self, key: str) -> tuple[str, ...]:
        """Patterns, in a YAML list or between commas. YAML refuses a bare `*` at the start."""
        value = self._value(key)
        if isinstance(value, tuple):
            return value
        if value is None:
            value = re.sub(r"(?m)^[ \t]*- ", "", _COMMENT.sub("", self.block(key))).strip()
            value = value[1:-1] if value.startswith("[") and value.endswith("]") else value
        return tuple(filter(None, ("".join(each).strip() for each in _GLOB.findall(value))))

    def table(self, key: str) -> object:
        """A nested value, with its numbers and booleans. Raises `DefinitionError`."""
        try:
            return _loaded(self.block(key), is_typed=True)
        except ValueError as error:
            raise DefinitionError(
                f"Its {key} are not plain YAML. Check their indentation and quotes."
            ) from error

    def block(self, key: str) -> str:
        """A value as it was written, with its indentation."""
        return self.fields.get(_folded(key), "")

    @property
    def first_line(self) -> str:
        """What stands in for a missing description."""
        return self.body.partition("\n")[0].lstrip("# ").strip()

    def _value(self, key: str) -> str | tuple[str, ...] | None:
        block = self.block(key)
        return _text_or_list(block) if block.strip() else ""

    def _written(self, key: str) -> str:
        """The value without the quotes or the block mark that YAML would have taken off."""
        written = re.sub(r"\n[ \t]*#.*", "", self.block(key)).strip()
        if len(written) > 1 and written[0] == written[-1] in "\"'":
            return written[1:-1]
        return re.sub(r"^[|>][+-]?\s", "", written)


def parse_definition(text: str) -> FrontMatterFile:
    """`text` has LF line endings. Raises `DefinitionError`."""
    opening = _OPENING.match(text)
    if opening is None:
        return FrontMatterFile({}, text.strip())
    closing = _CLOSING.search(text, opening.end())
    if closing is None:
        raise DefinitionError("Its front matter never ends. Put a line `---` below it.")
    head = _OTHER_SPACE.sub(" ", text[opening.end() : closing.start()])
    keys = list(_KEY.finditer(head))
    keys = [key for key in keys if len(key[1]) <= len(keys[0][1])]
    ends = [key.start() for key in keys[1:]] + [len(head)]
    fields: dict[str, str] = {}
    for key, end in zip(keys, ends, strict=False):
        fields.setdefault(_folded(key[2]), head[key.end() : end])
    return FrontMatterFile(fields, text[closing.end() :].strip())


@lru_cache(maxsize=256)
def _folded(key: str) -> str:
    return re.sub(r"[_-]", "", key).lower()


@lru_cache(maxsize=16384)
def _text_or_list(block: str) -> str | tuple[str, ...] | None:
    """None if YAML reads neither in it."""
    try:
        value = None if _NUMBER_SIGN.match(block.strip()) else _loaded(block, is_typed=False)
    except ValueError:
        return None
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return tuple(value)
    return value if isinstance(value, str) else None


def _loaded(block: str, is_typed: bool) -> object:
    """Raises `ValueError` for all but plain YAML, which has no aliases and is not nested deeply."""
    import yaml

    text, depth = f"value: {block}", 0
    try:
        # A few aliases can stand for a huge table, and deep nesting overflows libyaml's stack.
        for event in yaml.parse(text, yaml.CBaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > _DEEPEST or getattr(event, "anchor", None) or getattr(event, "tag", None):
                raise ValueError("The YAML is not plain.")
        return yaml.load(text, yaml.CSafeLoader if is_typed else yaml.CBaseLoader)["value"]
    except yaml.YAMLError as error:
        raise ValueError("This is not YAML.") from error
