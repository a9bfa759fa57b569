"""How modes, counts, times and money are put into words, the same in every client."""

from zengine_lsp.protocol.options import Mode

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
