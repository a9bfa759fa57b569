"""The route seam: the effort and the model for a task."""

from zengine_lsp.decisions.seams.route import ROUTE, Task
from zengine_lsp.engine.advice.conversation import earlier_messages
from zengine_lsp.engine.record.recorder import new_id
from zengine_lsp.engine.record.status import ASSUMED_WINDOW, effort_of, model_of
from zengine_lsp.engine.scopes.chat import Desk
from zengine_lsp.engine.scopes.turn import TurnState
from zengine_lsp.protocol.events import Noted
from zengine_lsp.protocol.items import NoteItem
from zengine_lsp.protocol.options import Effort

_EARLIER_MESSAGES = 5


async def route_turn(course: TurnState, text: str) -> None:
    """Sets the turn's effort, and its model unless a command has."""
    desk, moment = course.desk, course.desk.recorder.moment

    def view() -> Task:
        return Task(
            text,
            has_fast_model=_fast_model(desk) is not None,
            is_command=course.is_command,
            has_free_effort=_has_free_effort(desk),
            earlier=earlier_messages(desk.state, course.turn_id, _EARLIER_MESSAGES),
            idle_seconds=desk.state.idle_seconds,
        )

    for each in await desk.advisers.consult(ROUTE, view):
        model = _fast_model(desk) if each.advice.is_fast else None
        moment.turn_effort, moment.turn_model = each.advice.effort, model or moment.turn_model
        course.unshown_route = each.advice


def show_route(course: TurnState) -> None:
    """Call it once the server answers. Only then is it known whether it took the effort."""
    route, course.unshown_route = course.unshown_route, None
    if route is not None:
        desk = course.desk
        model = desk.recorder.moment.turn_model if route.is_fast else None
        _show(course, "Routed", route.why, model, route.effort if _has_free_effort(desk) else None)


async def route_subagent(course: TurnState, task: str) -> str | None:
    """The model for a subagent that would inherit one."""
    fast = _fast_model(course.desk)
    given = await course.desk.advisers.consult(
        ROUTE, lambda: Task(task, has_fast_model=fast is not None, is_subagent=True)
    )
    for each in given:
        if each.advice.is_fast:
            _show(course, "Subagent routed", each.advice.why, fast, None)
            return fast
    return None


def _has_free_effort(desk: Desk) -> bool:
    state, moment = desk.state, desk.recorder.moment
    if (connection := moment.connection) is None or effort_of(state, moment) is not None:
        return False
    return connection.takes_optional_effort(model_of(state, moment, connection))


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


def _show(
    course: TurnState, heading: str, why: str | None, model: str | None, effort: Effort | None
) -> None:
    chosen = ", ".join(filter(None, [model, effort and f"{effort} effort"]))
    if why is not None and chosen:
        text = f"{heading}: {chosen}, for {why}"
        item = NoteItem(id=new_id("chip"), kind="chip", text=text, turn_id=course.turn_id)
        course.desk.main.recorder.record(Noted(type="chip", text=text, item=item))
