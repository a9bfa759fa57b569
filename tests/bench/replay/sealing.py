"""Makes it impossible for this process to start a program or to reach the network."""

import sys

_FORBIDDEN = frozenset(
    {
        *("subprocess.Popen", "os.system", "os.exec", "os.posix_spawn", "os.spawn"),
        *("os.fork", "os.forkpty", "socket.connect", "socket.sendto", "socket.sendmsg"),
        *("socket.getaddrinfo", "socket.gethostbyname"),
    }
)


def seal():
    """It cannot be undone. To the engine, its own git then looks as if it were not installed."""

    def refuse(event, _):
        if event in _FORBIDDEN:
            raise PermissionError(f"A replay runs nothing and connects to nothing ({event}).")

    sys.addaudithook(refuse)
