"""The two seams of a call."""

from zengine_lsp.decisions.dispatcher import Advised
from zengine_lsp.decisions.seams.calls import (
    AFTER_CALL,
    TOOL_GATE,
    AfterCall,
    AtGate,
    CallView,
    Caution,
)
from zengine_lsp.decisions.text import last_sentence
from zengine_lsp.engine.advice.conversation import earlier_messages
from zengine_lsp.engine.advice.own_files import only_removes_own_files
from zengine_lsp.engine.record.results import Result
from zengine_lsp.engine.scopes.turn import TurnState
from zengine_lsp.tools.prepared import PreparedCall

_EARLIER_MESSAGES = 3


async def cautions_about(
    course: TurnState, call: PreparedCall, is_allowed: bool, by_engine: bool
) -> list[Advised[Caution]]:
    """The advice that calls for a card. All else has been posted as notices."""
    desk = course.desk

    def view() -> AtGate:
        removes_own_files = only_removes_own_files(course, call.access)
        return AtGate(_view(course, call, by_engine), is_allowed, removes_own_files)

    given = await desk.advisers.consult(TOOL_GATE, view)
    is_bypassed = desk.mode == "bypass"
    for each in given:
        for text in (*each.advice.notices, *(each.advice.reasons if is_bypassed else ())):
            desk.recorder.notice(text, "warning")
    return [each for each in given if each.advice.reasons and not is_bypassed]


async def remarked_on(
    course: TurnState, call: PreparedCall, result: Result, by_engine: bool
) -> str:
    """The result's text, with whatever is to go in front of it."""
    went_badly = result.output is not None and result.output.went_badly
    given = await course.desk.advisers.consult(
        AFTER_CALL,
        lambda: AfterCall(_view(course, call, by_engine), result.status, went_badly, result.text),
    )
    # An agent that has been stopped needs no reminder.
    for each in given if course.ending is None else ():
        course.notes += each.advice.notes
        for text in each.advice.notices:
            course.desk.recorder.notice(text, "warning")
    prefaces = [each.advice.preface for each in given if each.advice.preface]
    return "\n\n".join([*prefaces, result.text])


def _view(course: TurnState, call: PreparedCall, by_engine: bool) -> CallView:
    desk = course.desk
    items = reversed(desk.main.state.items.values())
    said = (it.text for it in items if it.kind == "assistant" and it.turn_id != course.turn_id)
    return CallView(
        turn_id=course.turn_id,
        agent="" if desk is desk.main else desk.recorder.chat_id,
        words=tuple(course.words),
        earlier=earlier_messages(desk.main.state, course.turn_id, _EARLIER_MESSAGES),
        agent_last=last_sentence(next(said, "")),
        tool=call.tool.name,
        title=call.title,
        arguments=call.input,
        access=call.access,
        by_engine=by_engine,
        is_own_check=call.access.is_own_check and desk.configuration.trusted,
    )
