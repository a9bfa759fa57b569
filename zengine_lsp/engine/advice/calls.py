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
from zengine_lsp.engine.advice.own_files import only_removes_own_files
from zengine_lsp.engine.record.conversation import agent_last, earlier_messages
from zengine_lsp.engine.record.results import Result
from zengine_lsp.engine.scopes.turn import TurnState
from zengine_lsp.tools.prepared import PreparedCall

_EARLIER_MESSAGES = 20


async def cautions_about(
    turn: TurnState, call: PreparedCall, is_allowed: bool, by_engine: bool
) -> list[Advised[Caution]]:
    """The advice that calls for a card. All else has been posted as notices."""
    agent = turn.agent

    def view() -> AtGate:
        removes_own_files = only_removes_own_files(turn, call.access)
        return AtGate(_view(turn, call, by_engine), is_allowed, removes_own_files)

    given = await agent.chat.advisers.consult(TOOL_GATE, view)
    is_bypassed = agent.chat.mode == "bypass"
    for each in given:
        for text in (*each.advice.notices, *(each.advice.reasons if is_bypassed else ())):
            agent.recorder.notice(text, "warning")
    return [each for each in given if each.advice.reasons and not is_bypassed]


async def remarked_on(turn: TurnState, call: PreparedCall, result: Result, by_engine: bool) -> str:
    """The result's text, with whatever is to go in front of it."""
    went_badly = result.output is not None and result.output.went_badly
    given = await turn.agent.chat.advisers.consult(
        AFTER_CALL,
        lambda: AfterCall(
            _view(turn, call, by_engine), result.status, went_badly, result.for_model
        ),
    )
    # An agent that has been stopped needs no reminder.
    for each in given if turn.ending is None else ():
        turn.notes += each.advice.notes
        for text in each.advice.notices:
            turn.agent.recorder.notice(text, "warning")
    prefaces = [each.advice.preface for each in given if each.advice.preface]
    return "\n\n".join([*prefaces, result.for_model])


def _view(turn: TurnState, call: PreparedCall, by_engine: bool) -> CallView:
    agent = turn.agent
    return CallView(
        turn_id=turn.turn_id,
        agent="" if agent.is_main else agent.recorder.chat_id,
        words=tuple(turn.words),
        earlier=earlier_messages(agent.chat.state, turn.turn_id, _EARLIER_MESSAGES),
        agent_last=agent_last(agent.chat.state, before_turn=turn.turn_id),
        tool=call.tool.name,
        title=call.title,
        arguments=call.input,
        access=call.access,
        by_engine=by_engine,
        is_own_check=call.access.is_own_check and agent.chat.setup.configuration.trusted,
    )
