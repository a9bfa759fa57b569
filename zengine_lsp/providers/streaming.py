"""One attempt at a request: from the bytes of its stream to a draft of the reply."""

import contextlib
import json
from collections.abc import AsyncGenerator, AsyncIterator, Iterator

import anyio

from zengine_lsp.providers.apis.api import Api, Draft, StreamReader
from zengine_lsp.providers.failures import RequestError, read_failure
from zengine_lsp.providers.framing import Event
from zengine_lsp.providers.port import Listener, Progress
from zengine_lsp.providers.transport import Transport

_DRAIN_SECS = 0.1
_OPENING_BYTES = 4096


async def stream_reply(transport: Transport, api: Api, body: bytes, listener: Listener) -> Draft:
    """Raises `RequestError`, also for a stream that has no end marker."""
    reader = api.reader()
    async with transport.stream(api.reply_path, body) as chunks:
        async with contextlib.aclosing(_events(chunks, api)) as events:
            async for event in events:
                with _shape_checked():
                    progress = _read(event, reader)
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


async def _events(chunks: AsyncIterator[bytes], api: Api) -> AsyncGenerator[Event, None]:
    framing = api.framing()
    opening = b""
    is_stream = False
    async for chunk in chunks:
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
        json.loads(event.data)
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
    payload = json.loads(data)
    if not isinstance(payload, dict):
        return []
    if payload.get("error") or payload.get("type") == "error":
        raise read_failure(data)
    return list(reader.read(payload))


@contextlib.contextmanager
def _shape_checked() -> Iterator[None]:
    """Readers take events to be shaped as their API says. One that is not fails the attempt."""
    try:
        yield
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise RequestError("garbled", f"{type(error).__name__}: {error}") from None


async def _drain(chunks: AsyncIterator[bytes]) -> None:
    """Read to the end of the body, so that the connection can be used again."""
    with anyio.move_on_after(_DRAIN_SECS), contextlib.suppress(RequestError):
        async for _ in chunks:
            pass
