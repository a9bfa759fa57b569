"""The route seam: the effort and the model for a task."""

from zengine_lsp.decisions.seams.route import ROUTE, Route, Task
from zengine_lsp.engine.advice.conversation import earlier_messages
from zengine_lsp.engine.course import Course
from zengine_lsp.engine.desk import Desk
from zengine_lsp.engine.recorder import new_id
from zengine_lsp.engine.status import ASSUMED_WINDOW, effort_of
from zengine_lsp.protocol.events import Noted
from zengine_lsp.protocol.items import NoteItem

_EARLIER_MESSAGES = 5


async def route_turn(course: Course, text: str) -> None:
    """Sets the turn's effort, and its model unless a command has."""
    desk, moment = course.desk, course.desk.recorder.moment

    def view() -> Task:
        return Task(
            text,
            has_fast_model=_fast_model(desk) is not None,
            has_free_effort=effort_of(desk.state, moment) is None,
            earlier=earlier_messages(desk.state, course.turn_id, _EARLIER_MESSAGES),
            idle_seconds=desk.state.idle_seconds,
        )

    for each in await desk.advisers.consult(ROUTE, view):
        model = _fast_model(desk) if each.advice.is_fast else None
        moment.turn_effort, moment.turn_model = each.advice.effort, model or moment.turn_model
        _show(course, "Routed", each.advice, model)


async def route_subagent(course: Course, task: str) -> str | None:
    """The model for a subagent that would inherit one."""
    fast = _fast_model(course.desk)
    given = await course.desk.advisers.consult(
        ROUTE, lambda: Task(task, has_fast_model=fast is not None, is_subagent=True)
    )
    for each in given:
        if each.advice.is_fast:
            _show(course, "Subagent routed", each.advice, fast)
            return fast
    return None


def _fast_model(desk: Desk) -> str | None:
    """The fast model, where it may stand in for the main one."""
    fast, connection = desk.configuration.settings.model.fast, desk.main.recorder.moment.connection
    if connection is None or fast in (None, connection.model):
        return None
    if desk.recorder.moment.turn_model or desk.state.model not in (None, connection.model):
        return None
    main, other = (
        connection.context_window(it) or ASSUMED_WINDOW for it in (connection.model, fast)
    )
    return fast if other >= main else None


def _show(course: Course, heading: str, route: Route, model: str | None) -> None:
    if route.why is not None:
        chosen = ", ".join(filter(None, [model, route.effort and f"{route.effort} effort"]))
        text = f"{heading}: {chosen}, for {route.why}"
        item = NoteItem(id=new_id("chip"), kind="chip", text=text, turn_id=course.turn_id)
        course.desk.main.recorder.record(Noted(type="chip", text=text, item=item))
