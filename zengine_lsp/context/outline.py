"""What a text that leaves the history held, so that the model can tell when it needs it again."""

import re
from collections import Counter
from collections.abc import Iterable

from zengine_lsp.text.regex import Regex

_DEFINITION = Regex(
    r"^(\d+)\t(?:"
    r"[ \t]*(?:(?:export|default|pub|async|public|private|internal|static|abstract|final) )*"
    r"(?:func(?: \([^)\n]*\))?|def|class|type|interface|struct|enum|fn|fun|function|trait)"
    r"|(?:export |pub )?(?:const|var|let)) (\w+)",
    re.MULTILINE,
)
_LARGEST_SHARE = 0.08
_LONGEST = 2000
_WORD = Regex(r"\b\w{6,48}\b(?!\.(?:txt|log)\b)")
"""Not the name of a file in which output was saved."""
_LIKE_CODE = Regex(r"[a-z][A-Z]|[^\W_]_[^\W_]|^(?=.*\d)(?=.*[a-f])[\da-f]{7,}$")


def outline(numbered: str) -> str:
    """As `Cart 3, total 10`, from lines that are numbered as `Read` numbers them."""
    whole = ", ".join(f"{name} {line}" for line, name in _DEFINITION.findall(numbered))
    room = min(int(len(numbered) * _LARGEST_SHARE), _LONGEST)
    return whole if len(whole) <= room else f"{whole[:room].rpartition(' ')[0]} …"


class NamePicker:
    """Picks names such as `cart_total` and commit hashes, which the model could not guess."""

    def __init__(self, in_view: Iterable[str]) -> None:
        self._told: set[str] = set()
        for text in in_view:
            self.note(text)

    def note(self, in_view: str) -> None:
        self._told.update(_WORD.findall(in_view))

    def take(self, text: str, room: int) -> str:
        """The text's most frequent ones that are not in view yet, in `room` characters."""
        taken = []
        for word, _ in Counter(_WORD.findall(text)).most_common():
            if word not in self._told and _LIKE_CODE.search(word):
                if (room := room - len(word) - 1) < 0:
                    break
                taken.append(word)
        self._told.update(taken)
        return " ".join(taken)
