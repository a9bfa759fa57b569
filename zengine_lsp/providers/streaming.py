"""One attempt at a request: from the bytes of its stream to a draft of the reply."""

import contextlib
from collections.abc import AsyncGenerator, AsyncIterator, Iterator

import anyio

from zengine_lsp.protocol.messages import Usage
from zengine_lsp.providers import pricing
from zengine_lsp.providers.apis.api import Api, Draft, StreamReader
from zengine_lsp.providers.errors.failures import RequestError, read_failure
from zengine_lsp.providers.framing import Event
from zengine_lsp.providers.port import (
    CallBegun,
    Listener,
    Progress,
    ReasoningChunk,
    Sent,
    TextChunk,
)
from zengine_lsp.providers.transport import Transport
from zengine_lsp.text.json_text import parse_json

_DRAIN_SECS = 0.1
_OPENING_BYTES = 4096
MOST_EVENT_BYTES = 32 * 1024 * 1024
MOST_STREAM_BYTES = 256 * 1024 * 1024
MOST_CHARACTERS = 2_000_000
"""Of text and reasoning. A local model with no output limit can repeat itself for ever."""
MOST_CALLS = 500
_IDLE_TIMES_KEPT_ALIVE = 4
"""A gateway sends keep-alives while a model thinks, and also after it has lost the model."""


async def stream_reply(
    transport: Transport, api: Api, reader: StreamReader, body: bytes, listener: Listener
) -> Draft:
    """Raises `RequestError`, also for a stream that has no end marker."""

    def on_sent() -> None:
        if not transport.endpoint.is_loopback:
            pricing.preload()
        listener(Sent())

    allowance = _Allowance(transport.idle_secs * _IDLE_TIMES_KEPT_ALIVE)
    async with transport.stream(api.reply_path, body, on_sent) as chunks:
        async with contextlib.aclosing(_events(chunks, api, allowance)) as events:
            async for event in events:
                with _shape_checked():
                    progress = _read(event, reader)
                allowance.take_event(event, progress)
                for item in progress:
                    listener(item)
                if reader.has_ended:
                    break
        await _drain(chunks)
    if not reader.is_whole:
        raise RequestError("broken_off")
    for item in reader.flush():
        listener(item)
    with _shape_checked():
        return reader.draft()


def usage_so_far(reader: StreamReader) -> Usage:
    """Returns the usage that a failed stream reported, if it can be read."""
    with contextlib.suppress(RequestError), _shape_checked():
        return reader.usage
    return Usage()


class _Allowance:
    """The limits of one stream. Its methods raise `RequestError` when one is exceeded."""

    def __init__(self, quiet_secs: float) -> None:
        self._quiet_secs = quiet_secs
        self._heard_at = anyio.current_time()
        self._bytes = self._bytes_of_event = self._characters = self._calls = 0

    def take_chunk(self, chunk: bytes) -> None:
        self._bytes += len(chunk)
        self._bytes_of_event += len(chunk)
        if self._bytes_of_event > MOST_EVENT_BYTES:
            raise RequestError("endless", f"one event is over {MOST_EVENT_BYTES >> 20} MiB")
        if self._bytes > MOST_STREAM_BYTES:
            raise RequestError("endless", f"it is over {MOST_STREAM_BYTES >> 20} MiB")
        if anyio.current_time() - self._heard_at > self._quiet_secs:
            raise RequestError("stalled", f"only keep-alives came for {self._quiet_secs:g} s")

    def take_event(self, event: Event, progress: list[Progress]) -> None:
        self._bytes_of_event = 0
        if event.name != "ping" and event.data.strip():
            self._heard_at = anyio.current_time()
        for item in progress:
            if isinstance(item, TextChunk | ReasoningChunk):
                self._characters += len(item.text)
            self._calls += isinstance(item, CallBegun)
        if self._calls > MOST_CALLS:
            raise RequestError("endless", f"it has over {MOST_CALLS} calls")
        if self._characters > MOST_CHARACTERS:
            raise RequestError("endless", f"it is over {MOST_CHARACTERS:,} characters")


async def _events(
    chunks: AsyncIterator[bytes], api: Api, allowance: _Allowance
) -> AsyncGenerator[Event, None]:
    framing = api.framing()
    opening = b""
    is_stream = False
    async for chunk in chunks:
        allowance.take_chunk(chunk)
        if not is_stream:
            opening = (opening + chunk)[:_OPENING_BYTES]
        for event in framing.feed(chunk):
            is_stream = True
            yield event
    for event in framing.close():
        is_stream = True
        if not _is_cut_short(event):
            yield event
    text = opening.decode(errors="replace").strip()
    if not is_stream and text and not text.startswith((":", "event:")):
        raise _not_a_stream(text)


def _is_cut_short(event: Event) -> bool:
    try:
        parse_json(event.data)
    except ValueError:
        return event.data.strip() != "[DONE]"
    return False


def _not_a_stream(text: str) -> RequestError:
    """Some servers answer a wrong path, or report an error, with a 200 and a plain body."""
    failure = read_failure(text)
    return RequestError("not_a_stream", failure.detail) if failure.cause == "server" else failure


def _read(event: Event, reader: StreamReader) -> list[Progress]:
    data = event.data.strip()
    if event.name == "error":
        raise read_failure(data)
    if data == "[DONE]":
        reader.read_done()
        return []
    if not data or event.name == "ping":
        return []
    payload = parse_json(data)
    if not isinstance(payload, dict):
        return []
    if payload.get("error") or "error" in (payload.get("type"), payload.get("object")):
        raise read_failure(data)
    return list(reader.read(payload))


@contextlib.contextmanager
def _shape_checked() -> Iterator[None]:
    """Fails the attempt cleanly when an event does not have the shape that its API documents."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise RequestError("garbled", f"{type(error).__name__}: {error}") from None


async def _drain(chunks: AsyncIterator[bytes]) -> None:
    """Read to the end of the body, so that the connection can be used again."""
    with anyio.move_on_after(_DRAIN_SECS), contextlib.suppress(RequestError):
        async for _ in chunks:
            pass
