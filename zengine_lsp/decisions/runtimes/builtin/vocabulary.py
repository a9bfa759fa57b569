"""Turns a side of a state into the encoder's tokens."""

from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from zengine_lsp.decisions.questions import State
from zengine_lsp.decisions.runtimes.builtin.reading import Side

Tokens = tuple[int, ...]

_START, _END = 101, 102


class Vocabulary:
    def __init__(self, path: Path) -> None:
        tokenizer: Any = Tokenizer.from_file(str(path))
        # From tokenizers 1.0 on, only a compiled one encodes.
        self._tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer

    def tokens(self, side: Side, state: State) -> Tokens:
        """Returns the token ids. A text that is too long keeps its beginning and its end."""
        tokens = self._tokenizer.encode(side.text(state), add_special_tokens=False).ids
        half = side.tokens // 2 - 1
        if len(tokens) > 2 * half:
            tokens = tokens[:half] + tokens[-half:]
        return (_START, *tokens, _END)
