"""The seams at which a turn stops, and after it has closed."""

from zengine_lsp.engine.course import Course
from zengine_lsp.engine.endings import Ending


async def advise_stop(course: Course, ending: Ending) -> None:
    """Call it before the receipt is written."""


def advise_turn_end(course: Course, ending: Ending) -> None:
    """Call it after the receipt is written. Nothing waits for it."""
