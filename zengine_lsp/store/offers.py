"""The suggestion cards that a project has had, so that its next chats do not nag."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec

from zengine_lsp.system.files import write_file

_QUIET_SECONDS = 7 * 24 * 3600
_MOST_CARDS, _IN_MESSAGES = 3, 100


def _path_for(data_folder: Path, root: Path) -> Path:
    return data_folder / "offers" / hashlib.sha256(bytes(root)).hexdigest()[:16]


class _Spending(msgspec.Struct, frozen=True):
    messages: int = 0
    cards: int = 0
    latest: tuple[int, ...] = ()
    """The numbers of the messages that got the last few cards."""


class OfferBudget:
    """Allows three cards in any 100 messages, and from the 100th on, 3% of all messages so far.

    If the file is damaged, the count starts again.
    """

    def __init__(self, data_folder: Path, root: Path) -> None:
        self._path = _path_for(data_folder, root).with_suffix(".budget")

    def count_message(self) -> None:
        spent = self._read()
        self._write(_Spending(spent.messages + 1, spent.cards, spent.latest))

    def spend(self, is_important: bool) -> bool:
        """Whether a card may be shown. The last one is kept for an important card."""
        spent = self._read()
        recent = [each for each in spent.latest if spent.messages - each < _IN_MESSAGES]
        earned = _MOST_CARDS * max(spent.messages, _IN_MESSAGES) // _IN_MESSAGES
        if min(_MOST_CARDS - len(recent), earned - spent.cards) < (1 if is_important else 2):
            return False
        self._write(_Spending(spent.messages, spent.cards + 1, (*recent, spent.messages)))
        return True

    def _read(self) -> _Spending:
        with suppress(OSError, ValueError, msgspec.DecodeError):
            return msgspec.json.decode(self._path.read_bytes(), type=_Spending)
        return _Spending()

    def _write(self, spent: _Spending) -> None:
        with suppress(OSError):
            write_file(self._path, msgspec.json.encode(spent), sync=False)


class UnusedOffers:
    """The reviews that were offered and not run.

    If the file cannot be used, every review is offered. Times are seconds since the epoch.
    """

    def __init__(self, data_folder: Path, root: Path) -> None:
        self._path = _path_for(data_folder, root)

    def kinds(self, now: float) -> frozenset[str]:
        """The kinds of file whose review was offered in the last week."""
        return frozenset(kind for kind, at in self._read().items() if now - at < _QUIET_SECONDS)

    def add(self, kinds: Iterable[str], now: float) -> None:
        self._write(self._read() | dict.fromkeys(kinds, now))

    def clear(self) -> None:
        """A user who runs a review wants the offers."""
        self._write({})

    def _read(self) -> dict[str, float]:
        with suppress(OSError, ValueError, msgspec.DecodeError):
            return msgspec.json.decode(self._path.read_bytes(), type=dict[str, float])
        return {}

    def _write(self, times: dict[str, float]) -> None:
        with suppress(OSError):
            write_file(self._path, msgspec.json.encode(times), sync=False)
