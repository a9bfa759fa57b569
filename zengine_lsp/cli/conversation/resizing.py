"""A change of the terminal's size must leave no copy of the live part, and erase nothing else."""

import asyncio
from collections.abc import Mapping, Sequence

from prompt_toolkit.application import Application
from prompt_toolkit.data_structures import Size
from rich.cells import cell_len

from zengine_lsp.text.display import without_escapes

_SETTLING_SECONDS = 0.3
"""Longer than tmux waits before it tells of the next size."""
_REWRAPPING_TERMS = ("tmux", "screen", "alacritty", "foot", "xterm-kitty", "xterm-ghostty")
_REWRAPPING_PROGRAMS = ("vscode", "iTerm.app", "Apple_Terminal", "WezTerm")
_REWRAPPING_VARIABLES = ("TMUX", "VTE_VERSION", "KONSOLE_VERSION", "WT_SESSION")


def rewraps(environment: Mapping[str, str]) -> bool:
    """Whether the terminal is known to wrap its rows anew when it narrows. Some cut them."""
    return "XTERM_VERSION" not in environment and (
        environment.get("TERM", "").startswith(_REWRAPPING_TERMS)
        or environment.get("TERM_PROGRAM") in _REWRAPPING_PROGRAMS
        or any(name in environment for name in _REWRAPPING_VARIABLES)
    )


class LendingApplication(Application[None]):
    def _on_resize(self) -> None:
        """prompt-toolkit would erase the screen of the editor that has the terminal."""
        if not self._running_in_terminal:
            super()._on_resize()


class Resizing:
    """The live part is taken down at the first change, and stays down until the size holds.

    What is drawn while a window is being dragged would be laid out for a size that it no longer
    has, and rows that the terminal has pushed into its scrollback cannot be erased.
    """

    def __init__(self, app: Application[None], is_rewrapped: bool) -> None:
        self._app = app
        self._is_rewrapped = is_rewrapped
        self._size: Size | None = None
        self._timer: asyncio.TimerHandle | None = None

    @property
    def is_going_on(self) -> bool:
        return self._timer is not None

    def follow(self, size: Size, drawn: Sequence[str]) -> None:
        """Call it before each frame, with the rows that stand above the message line."""
        before, self._size = self._size, size
        if before in (None, size):
            return
        self._app.renderer.erase()
        if self._is_rewrapped:
            # prompt-toolkit has erased as many rows as it drew, and they have since become more.
            widths = (cell_len(without_escapes(row)) for row in drawn)
            self._app.output.cursor_up(sum(max(it - 1, 0) // max(size.columns, 1) for it in widths))
            self._app.output.erase_down()
        if self._timer is not None:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(_SETTLING_SECONDS, self._settle)

    def _settle(self) -> None:
        self._timer = None
        self._app.invalidate()
