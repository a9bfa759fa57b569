"""How modes, counts, times, money and paths are put into words, the same in every client."""

from collections.abc import Iterable
from pathlib import Path

from zengine_lsp.protocol.options import Mode
from zengine_lsp.workspace.workspace import Workspace

UNTITLED = "New chat"
_MOST_NAMED = 5

MODE_LABELS: dict[Mode, str] = {
    "default": "Ask",
    "acceptEdits": "Auto-accept edits",
    "plan": "Plan",
    "bypass": "Bypass",
}


def money(dollars: float) -> str:
    return f"${dollars:.2f}" if dollars >= 0.1 or dollars == 0 else f"${dollars:.4f}"


def tokens(count: int) -> str:
    if count < 1000:
        return str(count)
    return f"{count / 1000:.1f}k" if count < 1_000_000 else f"{count / 1_000_000:.2f}M"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    return f"{int(seconds // 60)} min {int(seconds % 60)} s"


def shortened(text: str, limit: int) -> str:
    """The text on one line, cut at a word where it is too long."""
    line = " ".join(text[: limit * 4].split())
    if len(line) <= limit:
        return line
    head = line[: limit - 1]
    return f"{head.rpartition(' ')[0] or head}\N{HORIZONTAL ELLIPSIS}"


def listed(workspace: Workspace, paths: Iterable[str]) -> str:
    """A few of the paths, for a sentence."""
    every = list(paths)
    names = ", ".join(workspace.display(Path(path)) for path in every[:_MOST_NAMED])
    others = len(every) - _MOST_NAMED
    return f"{names} and {others:,} more" if others > 0 else names
