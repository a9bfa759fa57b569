"""Which folders the user trusts. Trust is kept by real path, and does not extend to subfolders."""

import json
from pathlib import Path

from zengine_lsp.config.folders import Folders
from zengine_lsp.config.storage import read_small_file, replace_file, updating
from zengine_lsp.protocol.base import UserError

_VERSION = 1


def is_trusted(root: Path, folders: Folders) -> bool:
    """A store that cannot be read trusts nothing. `trust` then says what is wrong with it."""
    try:
        return str(root.resolve()) in _trusted_roots(_store(folders))
    except (OSError, UserError):
        return False


def trust(root: Path, folders: Folders) -> None:
    """Raises `UserError` if the store cannot be read or written."""
    store = _store(folders)
    with updating(store, folders):
        roots = sorted({*_trusted_roots(store), str(root.resolve())})
        text = json.dumps({"version": _VERSION, "roots": roots}, indent=2)
        replace_file(store, f"{text}\n".encode())


def _store(folders: Folders) -> Path:
    return folders.data / "trust.json"


def _trusted_roots(store: Path) -> list[str]:
    content = read_small_file(store)
    if content is None:
        return []
    try:
        document = json.loads(content)
    except ValueError:
        document = None
    match document:
        case {"version": int(version)} if version > _VERSION:
            raise UserError(f"{store} was written by a newer Z Engine. Upgrade this one.")
        case {"version": int(), "roots": list(roots)}:
            return [root for root in roots if isinstance(root, str)]
        case _:
            raise UserError(f"{store} is damaged. Delete it, then trust the folder again.")
