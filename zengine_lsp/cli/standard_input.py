"""Reads standard input on a daemon thread, so that a cancel need not wait for Enter."""

import asyncio
import threading
from collections.abc import AsyncIterator
from contextlib import suppress

from zengine_lsp.system.terminal import read_input


async def read_some() -> bytes:
    """A line from a terminal, or what a pipe holds. Empty at the end of input."""
    loop = asyncio.get_running_loop()
    arrived: asyncio.Queue[bytes] = asyncio.Queue()

    def read() -> None:
        data = b""
        with suppress(OSError):
            data = read_input(65536)
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(arrived.put_nowait, data)

    threading.Thread(target=read, daemon=True).start()
    return await arrived.get()


async def read_lines() -> AsyncIterator[bytes]:
    """Each as soon as it is whole, without its line feed."""
    begun = bytearray()
    while data := await read_some():
        *ends, rest = data.split(b"\n")
        for end in ends:
            yield bytes(begun + end)
            begun.clear()
        begun += rest
    if begun:
        yield bytes(begun)
