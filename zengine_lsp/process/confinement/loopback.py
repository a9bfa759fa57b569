"""A network with nothing but a loopback, which the sandboxed commands of one chat share.

It is a Linux network namespace, so the servers on the user's own loopback are not in it.
"""

import os
import socket
import subprocess
import sys
from collections.abc import Sequence
from threading import Lock

from zengine_lsp.process.confinement.confiners import Bubblewrap

_NAMESPACES = ("user", "net")
_SECONDS = 10
_SOCKET_MAKER = """
import socket
channel = socket.socket(fileno=0)
while family := channel.recv(1):
    with socket.socket(family[0]) as made:
        socket.send_fds(channel, [family], [made.fileno()])
"""


class Loopback:
    """It is made on first use. Open descriptors keep it in being, so it needs no process."""

    def __init__(self) -> None:
        self._descriptors: list[int] = []
        self._lock = Lock()

    def entry(self, confiner: Bubblewrap) -> list[str]:
        """Blocking. The arguments that run a program in this network. Raises `OSError`."""
        assert confiner.nsenter is not None
        with self._lock:
            self._descriptors = self._descriptors or _new_namespaces(confiner.program)
            paths = (f"/proc/{os.getpid()}/fd/{each}" for each in self._descriptors)
            options = [f"--{name}={path}" for name, path in zip(_NAMESPACES, paths, strict=True)]
        return [confiner.nsenter, "--preserve-credentials", *options, "--"]

    def close(self) -> None:
        with self._lock:
            while self._descriptors:
                os.close(self._descriptors.pop())


def _new_namespaces(bubblewrap: str) -> list[int]:
    isolation = ["--unshare-user", "--unshare-net", "--cap-drop", "ALL", "--dev-bind", "/", "/"]
    arguments, pipe = [bubblewrap, *isolation, "/bin/sh", "-c", "echo $$; read _"], subprocess.PIPE
    with subprocess.Popen(arguments, stdin=pipe, stdout=pipe, stderr=pipe, env={}) as holder:
        assert holder.stdout is not None
        if not (process_id := holder.stdout.readline().strip()).isdigit():
            raise OSError("the sandbox's network could not be made")
        return [os.open(f"/proc/{int(process_id)}/ns/{name}", os.O_RDONLY) for name in _NAMESPACES]


class SocketMaker:
    """A process inside the network that hands out sockets, which stay part of that network."""

    def __init__(self, entry: Sequence[str]) -> None:
        self._channel, theirs = socket.socketpair()
        self._channel.settimeout(_SECONDS)
        self._lock = Lock()
        with theirs:
            self._process = subprocess.Popen(
                [*entry, sys.executable, "-I", "-S", "-c", _SOCKET_MAKER],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                start_new_session=True,
            )

    def connect(self, host: str, port: int) -> socket.socket:
        """Blocking. Raises `OSError`."""
        with self._lock:
            self._channel.send(bytes([socket.AF_INET6 if ":" in host else socket.AF_INET]))
            descriptors = socket.recv_fds(self._channel, 1, 1)[1]
        if not descriptors:
            raise OSError("the sandbox's network is gone")
        made = socket.socket(fileno=descriptors[0])
        try:
            made.set_inheritable(False)
            made.settimeout(_SECONDS)
            made.connect((host, port))
        except OSError:
            made.close()
            raise
        return made

    def close(self) -> None:
        self._channel.close()
        self._process.kill()
        self._process.wait()
