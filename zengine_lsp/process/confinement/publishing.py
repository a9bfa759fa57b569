"""Opens the ports of a sandboxed job on the user's own loopback, so that a browser reaches it.

Connections only ever go inwards.
"""

import socket
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from functools import cache, partial
from pathlib import Path

import anyio
from anyio import to_thread
from anyio.abc import SocketStream

from zengine_lsp.process.confinement.loopback import SocketMaker

_POLL_SECONDS = (0.2, 2.0)
"""Between two looks for new ports: at first, and at most."""
_FIRST_UNPRIVILEGED_PORT = 1024
_MOST_PORTS = 16
_BROKEN = (OSError, anyio.BrokenResourceError, anyio.ClosedResourceError)


async def publish_ports(
    process_ids: Callable[[], list[int]], entry: Sequence[str], tell: Callable[[int, int], None]
) -> None:
    """Serves the ports that the processes' descendants listen on, until it is cancelled.

    `tell` gets each port, and the one on the user's side, which differs if that was taken.
    """
    published: dict[int, anyio.CancelScope] = {}
    told: set[tuple[int, int]] = set()
    listening: dict[int, str] = {}
    with ExitStack() as stack:
        maker = cache(lambda: stack.enter_context(closing(SocketMaker(entry))))

        async def publish(port: int, scope: anyio.CancelScope) -> None:
            host = listening.get(port, "127.0.0.1")
            with scope, suppress(OSError), _listen(port) as listener:
                if (ports := (port, listener.getsockname()[1])) not in told:
                    told.add(ports)
                    tell(*ports)
                await _serve(listener, partial(maker().connect, host, port))

        async with anyio.create_task_group() as tasks:
            pause, longest = _POLL_SECONDS
            while True:
                await anyio.sleep(pause)
                pause = min(pause * 1.05, longest)
                listening = await to_thread.run_sync(_listening_below, process_ids())
                for port in published.keys() - listening.keys():
                    published.pop(port).cancel()
                for port in sorted(listening.keys() - published.keys()):
                    if len(published) < _MOST_PORTS:
                        published[port] = anyio.CancelScope()
                        tasks.start_soon(publish, port, published[port])


def _listening_below(process_ids: list[int]) -> dict[int, str]:
    """For each port, the address at which it is reached."""
    import psutil

    found: dict[int, str] = {}
    for process_id in process_ids:
        with suppress(psutil.Error):
            for process in psutil.Process(process_id).children(recursive=True):
                with suppress(OSError):
                    found |= _listening_in(process.pid)
    return found


def _listening_in(process_id: int) -> dict[int, str]:
    """psutil would read the tables of our own network, and not the process's."""
    folder, held = Path(f"/proc/{process_id}"), set()
    for descriptor in (folder / "fd").iterdir():
        with suppress(OSError):
            held.add(str(descriptor.readlink()))
    found = {}
    for table in filter(Path.exists, (folder / "net/tcp6", folder / "net/tcp")):
        for row in map(str.split, table.read_text().splitlines()[1:]):
            address, port = row[1].split(":")
            if row[3] == "0A" and f"socket:[{row[9]}]" in held:
                found[int(port, 16)] = _host(address)
    return found


def _host(address: str) -> str:
    """The table writes an address as 32-bit words in hexadecimal."""
    words = (int(address[start : start + 8], 16) for start in range(0, len(address), 8))
    packed = b"".join(word.to_bytes(4, sys.byteorder) for word in words)
    host = socket.inet_ntop(socket.AF_INET if len(packed) == 4 else socket.AF_INET6, packed)
    return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)


def _listen(port: int) -> socket.socket:
    """On the same port if it is free, and else on any."""
    with suppress(OSError):
        if port >= _FIRST_UNPRIVILEGED_PORT:
            return socket.create_server(("127.0.0.1", port))
    return socket.create_server(("127.0.0.1", 0))


async def _serve(listener: socket.socket, connect: Callable[[], socket.socket]) -> None:
    listener.setblocking(False)
    async with anyio.create_task_group() as tasks:
        while True:
            await anyio.wait_readable(listener)
            with suppress(BlockingIOError, ConnectionError):
                tasks.start_soon(_relay, listener.accept()[0], connect)


async def _relay(accepted: socket.socket, connect: Callable[[], socket.socket]) -> None:
    with accepted, suppress(ValueError, *_BROKEN), await to_thread.run_sync(connect) as connected:
        async with (
            await SocketStream.from_socket(accepted) as outer,
            await SocketStream.from_socket(connected) as inner,
            anyio.create_task_group() as tasks,
        ):
            tasks.start_soon(_copy, outer, inner, tasks.cancel_scope)
            tasks.start_soon(_copy, inner, outer, tasks.cancel_scope)


async def _copy(source: SocketStream, target: SocketStream, both: anyio.CancelScope) -> None:
    try:
        async for chunk in source:
            await target.send(chunk)
        await target.send_eof()
    except _BROKEN:
        both.cancel()
