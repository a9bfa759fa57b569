"""The signals that ask this process to end."""

import asyncio
import signal
from collections.abc import Callable
from contextlib import suppress


def on_ending_signal(handler: Callable[[], None]) -> None:
    """Call back on the event loop. Windows has neither SIGHUP nor such handlers."""
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        with suppress(AttributeError, NotImplementedError):
            asyncio.get_running_loop().add_signal_handler(getattr(signal, name), handler)
