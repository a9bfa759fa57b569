"""Turns the paths that models, users and editors give into absolute ones."""

import os
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from zengine_lsp.protocol.access import PathUse

# The system cannot even be asked about a name with a null or half a surrogate pair.
_IN_NO_NAME = re.compile(r"[\x00\ud800-\udc7f\udd00-\udfff]")


def path_use(raw: str | Path, base: Path, recursive: bool = False) -> PathUse:
    """Resolve `raw` against `base`. It opens no file and never raises; the path need not exist.

    `real` is what the system would open: `link/..` is the parent of the link's target.
    """
    spelled = _IN_NO_NAME.sub("\N{REPLACEMENT CHARACTER}", os.fspath(raw))
    joined = base / os.path.expanduser(spelled)  # noqa: PTH111 (Path's raises for an unknown user)
    return PathUse(
        named=Path(os.path.normpath(joined)),
        real=Path(os.path.realpath(joined)),
        recursive=recursive,
    )


def path_from_uri(uri: str) -> Path | None:
    """The path that a `file:` URI names, and None for any other URI."""
    try:
        parts = urlsplit(uri)
    except ValueError:
        return None
    if parts.scheme != "file" or not parts.path:
        return None
    path = unquote(parts.path, errors="surrogateescape")
    if parts.netloc not in ("", "localhost"):
        return Path(f"//{parts.netloc}{path}")
    if os.name == "nt" and path[2:3] == ":":
        return Path(path[1:])
    return Path(path)
