"""The mode that the user last chose for a project, in which its next chat starts."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import get_args

from zengine_lsp.protocol.options import Mode
from zengine_lsp.system.files import write_file

_REMEMBERED: tuple[Mode, ...] = tuple(mode for mode in get_args(Mode) if mode != "bypass")


class LastMode:
    """Bypass is never remembered. If the file cannot be used, the settings' mode applies."""

    def __init__(self, data_folder: Path, root: Path) -> None:
        self._path = data_folder / "modes" / hashlib.sha256(bytes(root)).hexdigest()[:16]

    def read(self) -> Mode | None:
        with suppress(OSError):
            stored = self._path.read_bytes()
            return next((mode for mode in _REMEMBERED if mode.encode() == stored), None)
        return None

    def write(self, mode: Mode) -> None:
        if mode in _REMEMBERED:
            with suppress(OSError):
                write_file(self._path, mode.encode(), sync=False)
