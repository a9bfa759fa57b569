"""Where sign-ins are kept: encrypted in the data folder, with their key in the config folder.

A copy of either folder alone gives no token away. The SDK's own file store cannot list what it
holds, and every token has to be known so that it can be withheld.
"""

import base64
import hashlib
import json
import secrets
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from anyio import to_thread

from zengine_lsp.config.folders import Folders
from zengine_lsp.config.storage import updating
from zengine_lsp.system.files import write_file

if TYPE_CHECKING:
    from cryptography.fernet import Fernet
    from mcp.client.oauth import StoreKey

_KEY_BYTES = 32
_SECRET_ENDINGS = ("_token", "_secret")

_Entries = dict[str, tuple[str, float | None]]
"""Each of the SDK's values, with the time at which it expires."""


class TokenStore:
    """The SDK's `OAuthStore`. No file is made before the first sign-in."""

    def __init__(self, folders: Folders) -> None:
        self._folders = folders
        self._key_file = folders.config / "mcp-sign-ins.key"
        self._file = folders.sign_ins / "tokens"
        self._withheld: frozenset[str] = frozenset()
        self._adding = threading.Lock()
        self._read_as_of: object = (None, None)

    @property
    def last_change(self) -> object:
        """It tells that the user has signed in from another window."""
        return _version(self._key_file), _version(self._file)

    def withheld(self) -> frozenset[str]:
        """The key, and each token that is stored or that this process has seen, for any server."""
        if (now := self.last_change) != self._read_as_of:
            with suppress(OSError):
                if key := self._stored_key():
                    self.withhold([key.decode(errors="replace")])
                for value, _ in self._entries().values():
                    self.withhold(_secrets_in(json.loads(value)))
                self._read_as_of = now
        return self._withheld

    def withhold(self, tokens: Iterable[str]) -> None:
        if new := set(tokens) - self._withheld:
            with self._adding:
                self._withheld |= new

    async def get(self, key: "StoreKey", /) -> str | None:
        entries = await to_thread.run_sync(self._entries)
        return entries.get(str(key), (None,))[0]

    async def compare_and_set(
        self, key: "StoreKey", expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        return await to_thread.run_sync(self._replace, str(key), expected, value, ttl)

    def _replace(self, name: str, expected: str | None, value: str | None, ttl: int | None) -> bool:
        with updating(self._file, self._folders):
            entries = self._entries()
            if entries.pop(name, (None,))[0] != expected:
                return False
            if value is not None:
                entries[name] = value, None if ttl is None else time.time() + ttl
            if (key := self._stored_key()) is None:
                key = secrets.token_hex(_KEY_BYTES).encode()
                write_file(self._key_file, key, private=True)
            write_file(self._file, _cipher(key).encrypt(json.dumps(entries).encode()), private=True)
        return True

    def _entries(self) -> _Entries:
        """Empty if the file is damaged or has another key, so that the user can sign in again."""
        if (key := self._stored_key()) is None or not (encrypted := _content(self._file)):
            return {}
        from cryptography.fernet import InvalidToken

        try:
            stored: _Entries = json.loads(_cipher(key).decrypt(encrypted))
        except InvalidToken:
            return {}
        now = time.time()
        return {name: it for name, it in stored.items() if it[1] is None or it[1] > now}

    def _stored_key(self) -> bytes | None:
        key = _content(self._key_file).strip()
        return key if len(key) >= _KEY_BYTES else None


def _cipher(key: bytes) -> "Fernet":
    from cryptography.fernet import Fernet

    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(key).digest()))


def _secrets_in(value: object, name: str = "") -> Iterator[str]:
    """OAuth names them `access_token`, `refresh_token`, `client_secret` and the like."""
    if isinstance(value, dict):
        for inner_name, inner in value.items():
            yield from _secrets_in(inner, inner_name)
    elif isinstance(value, list):
        for inner in value:
            yield from _secrets_in(inner, name)
    elif isinstance(value, str) and name.endswith(_SECRET_ENDINGS):
        yield value


def _content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return b""


def _version(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size
