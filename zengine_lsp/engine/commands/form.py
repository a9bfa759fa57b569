"""How a slash command is written. A plain message needs nothing else of this folder."""

import re

from zengine_lsp.text.regex import Regex

COMMAND = Regex(r"/(\w[\w.:-]*)(?:\s+(.*))?", re.DOTALL)
"""Its groups are the name and the arguments."""


def is_slash_command(text: str) -> bool:
    """A message that starts with a path, such as `/usr/bin/env fails`, is none."""
    return COMMAND.fullmatch(text) is not None
