"""Standard input, the user's editor, and the signals that ask this process to end."""

import asyncio
import os
import shlex
import shutil
import signal
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path


def on_ending_signal(handler: Callable[[], None]) -> None:
    """Call `handler` on the event loop after Ctrl+C, a request to end, or a closed terminal."""
    loop = asyncio.get_running_loop()
    if sys.platform == "win32":
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGBREAK):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(handler))
    else:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            loop.add_signal_handler(number, handler)


def on_interrupt(handler: Callable[[], None]) -> None:
    """Call `handler`, and no earlier one, on the event loop after Ctrl+C."""
    loop = asyncio.get_running_loop()
    if sys.platform == "win32":
        signal.signal(signal.SIGINT, lambda *_: loop.call_soon_threadsafe(handler))
    else:
        loop.add_signal_handler(signal.SIGINT, handler)


def suspend() -> None:
    """Stop as Ctrl+Z would, and return once the shell has resumed this job."""
    if sys.platform != "win32":
        os.kill(0, signal.SIGTSTP)


def read_from_terminal() -> None:
    """Put the terminal that shows standard output in the place of standard input."""
    terminal = os.open("CONIN$" if sys.platform == "win32" else os.ttyname(1), os.O_RDWR)
    os.dup2(terminal, 0)
    os.close(terminal)


def editor_command(environment: Mapping[str, str], path: Path) -> str:
    """A line for the system's shell, as the variables may hold arguments: `code --wait`."""
    named = environment.get("VISUAL", "").strip() or environment.get("EDITOR", "").strip()
    if sys.platform == "win32":
        return f'{named or "notepad"} "{path}"'
    return f"{named or ('nano' if shutil.which('nano') else 'vi')} {shlex.quote(str(path))}"


def read_input(most: int) -> bytes:
    """Block for a line from a terminal, or for what a pipe holds. Empty at the end of input."""
    if sys.platform == "win32" and os.isatty(0):
        # The descriptor gives the console's code page. Python's console object gives UTF-8.
        with open(0, "rb", buffering=0, closefd=False) as console:
            return console.read(most)
    return os.read(0, most)


def drop_typeahead() -> None:
    """Forget the keys that were pressed and have not been read."""
    if sys.platform == "win32":
        import msvcrt

        while msvcrt.kbhit():
            msvcrt.getwch()
    else:
        import termios

        with suppress(termios.error):
            termios.tcflush(sys.stdin, termios.TCIFLUSH)
