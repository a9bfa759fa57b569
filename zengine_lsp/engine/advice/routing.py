"""The route seam: the effort and the model for a task."""

from zengine_lsp.engine.course import Course


async def route_subagent(course: Course, task: str) -> str | None:
    """The model for a subagent that would inherit one."""
    return None


async def route_turn(course: Course, text: str) -> None:
    """Sets the turn's effort, and its model unless a command has."""
