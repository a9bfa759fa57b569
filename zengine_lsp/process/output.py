"""A command's output in bounded memory: cleaned, saved, and cut to its head and tail."""

import codecs
import re
from collections.abc import Callable
from contextlib import suppress
from io import BufferedWriter
from pathlib import Path

from zengine_lsp.text.display import without_escapes
from zengine_lsp.text.regex import Regex

HEAD_BYTES = 4_000
TAIL_BYTES = 7_500
MOST_SAVED_BYTES = 64 * 1024 * 1024

_MOST_READ_BYTES = 24 * 1024 * 1024
_LONGEST_PENDING_LINE = 32_768
_LONGEST_SECRET = 4_096
_LIVE_CHARACTERS = 2_000
_CONTROLS = Regex(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_OVERWRITTEN = Regex(r"^[^\n]*\r(?=[^\r\n])", re.MULTILINE)
_WORD_START = Regex(r"[\w\x1b]")


class OutputLog:
    """Text is cleaned a line at a time, so that no escape or secret is split between two reads."""

    def __init__(
        self, redact: Callable[[str], str], new_artifact: Callable[[str], Path] | None
    ) -> None:
        self._redact = redact
        self._new_artifact = new_artifact
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._pending = ""
        self._size = 0
        self._head = b""
        self._tail = b""
        self._file: BufferedWriter | None = None
        self._saved_size = 0
        self.saved: Path | None = None
        self._live = ""
        self._live_line = ""

    def feed(self, chunk: bytes) -> None:
        text = self._pending + self._decoder.decode(chunk)
        lines, newline, self._pending = text.rpartition("\n")
        self._add(self._clean(lines + newline))
        if len(self._pending) > _LONGEST_PENDING_LINE:
            self._add_most_of_line()

    def close(self) -> None:
        self._add(self._clean(self._pending + self._decoder.decode(b"", final=True)))
        self._pending = ""
        self._stop_saving()

    def take_excerpt(self) -> str:
        """The excerpt of the whole lines since the last call. The log then starts afresh."""
        self._stop_saving()
        excerpt = self.excerpt()
        self._size = self._saved_size = 0
        self._head = self._tail = b""
        self.saved = None
        return excerpt

    def take_live(self, limit: int) -> str:
        """The new output for the live view. If there is too much, only its end is given."""
        text = self._live + self._clean(_without_last_word(self._pending))
        shown = self._live_line
        self._live = ""
        if not text:
            return ""
        self._live_line = text.rpartition("\n")[2]
        news = text[len(shown) :] if text.startswith(shown) else f"\n{text}"
        if len(news) <= limit:
            return news
        end = news[-limit:]
        return "…\n" + (end.partition("\n")[2] or end)

    def excerpt(self) -> str:
        """All of the output if it is short, else its head and tail. Call `close` first."""
        if self._size <= HEAD_BYTES + TAIL_BYTES:
            return (self._head + self._tail).decode()
        head = self._head[: self._head.rfind(b"\n", HEAD_BYTES // 2) + 1] or self._head
        tail = self._tail[self._tail.find(b"\n", 0, TAIL_BYTES // 2) + 1 :]
        gap = f"{self._size - len(head) - len(tail):,} bytes left out."
        if self.saved is not None and self._saved_size == self._size:
            gap += f" The whole output is in {self.saved}"
        elif self.saved is not None:
            gap += f" The first {self._saved_size:,} bytes are in {self.saved}"
        start = head.decode(errors="ignore").removesuffix("\n")
        return f"{start}\n[{gap}]\n{tail.decode(errors='ignore')}"

    def _add_most_of_line(self) -> None:
        """Its end stays pending as it came, since a secret there may still be arriving."""
        line = _OVERWRITTEN.sub("", without_escapes(self._pending))
        redacted, self._pending = self._redact(line), line[-_LONGEST_SECRET:]
        if not redacted.endswith(end := self._redact(self._pending)):
            # The cut went through a secret, whose rest would no longer be known for one.
            self._pending = end = redacted[-_LONGEST_SECRET:]
        self._add(self._clean(redacted.removesuffix(end)))

    def _clean(self, text: str) -> str:
        if not text:
            return text
        text = without_escapes(text)
        if "\r" in text:
            text = _OVERWRITTEN.sub("", text).replace("\r", "")
        return self._redact(_CONTROLS.sub("", text))

    def _add(self, text: str) -> None:
        self._live = (self._live + text)[-2 * _LIVE_CHARACTERS :]
        data = text.encode()
        if self._size <= HEAD_BYTES + TAIL_BYTES < self._size + len(data):
            self._start_saving()
        self._save(data)
        self._size += len(data)
        room = HEAD_BYTES - len(self._head)
        self._head += data[:room]
        self._tail = (self._tail + data[room:])[-TAIL_BYTES:]

    def _start_saving(self) -> None:
        if self._new_artifact is None:
            return
        # A full disk costs the saved copy, never the command.
        with suppress(OSError):
            path = self._new_artifact(".log")
            path.parent.mkdir(parents=True, exist_ok=True)
            self._file = path.open("wb")
            self.saved = path
            self._save(self._head + self._tail)

    def _save(self, data: bytes) -> None:
        if self._file is None:
            return
        try:
            self._saved_size += self._file.write(data[: MOST_SAVED_BYTES - self._saved_size])
        except OSError:
            self._stop_saving()

    def _stop_saving(self) -> None:
        if self._file is not None:
            with suppress(OSError):
                self._file.close()
            self._file = None


def read_saved(path: Path, excerpt: str) -> str | None:
    """The output that an excerpt was cut from, unless it is too large or was not saved whole."""
    try:
        if path.stat().st_size > _MOST_READ_BYTES:
            return None
        text = path.read_bytes().decode(errors="replace")
    except OSError:
        return None
    return text if text.endswith(excerpt[-TAIL_BYTES // 16 :]) else None


def _without_last_word(line: str) -> str:
    """The part of an unfinished line that is safe to show: its last word may be half a secret."""
    word = _WORD_START.search(line, line.rfind(" ") + 1)
    return line[: word.start()] if word else line
