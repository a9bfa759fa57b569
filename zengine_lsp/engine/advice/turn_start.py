"""The seams before a turn's first request."""

from pathlib import Path

import anyio

from zengine_lsp.decisions.seams.turn_start import TURN_START, Capability, TurnStart
from zengine_lsp.engine.advice.files import MessageFiles, prefetched
from zengine_lsp.engine.advice.offers import open_offer
from zengine_lsp.engine.advice.routing import route_turn
from zengine_lsp.engine.history.set_aside import narrow, past_of
from zengine_lsp.engine.prompt.instructions import instruction_reader
from zengine_lsp.engine.record.conversation import agent_last, earlier_messages
from zengine_lsp.engine.scopes.internal_calls import InternalCall
from zengine_lsp.engine.scopes.turn import TurnState
from zengine_lsp.protocol.messages import Content

_EARLIER_MESSAGES = 20


async def advise_turn_start(turn: TurnState, text: str, call_tool: InternalCall) -> list[Content]:
    """Returns what is to go with the user's message."""
    if turn.agent.chat.options.attended:
        turn.agent.chat.offer_budget.count_message()
    await turn.agent.chat.advisers.load()
    async with anyio.create_task_group() as together:
        together.start_soon(route_turn, turn, text)
        paths = await _consult(turn, text)
    return await prefetched(turn, call_tool, paths)


async def _consult(turn: TurnState, text: str) -> list[Path]:
    """Acts on the advice, but for the files to attach, which it returns."""
    agent = turn.agent
    if not agent.chat.advisers.is_watched(TURN_START):
        return []
    instructions = tuple((await instruction_reader(agent.chat).standing()).values())
    given = await agent.chat.advisers.consult(TURN_START, lambda: _view(turn, text, instructions))
    for each in given:
        turn.notes += each.advice.notes
        for notice in each.advice.notices:
            agent.recorder.notice(notice, "warning")
        for offer in each.advice.offers:
            open_offer(agent.chat, each.source, offer)
        turn.is_question_invited |= each.advice.invites_question
        agent.mcp.load(each.advice.load_tools)
        if each.advice.aside is not None:
            await narrow(
                agent.recorder,
                agent.chat.folder.artifacts,
                agent.workspace.root,
                each.source,
                each.advice.aside,
                agent.chat.screening.ledger.redacted,
            )
    return [path for each in given for path in each.advice.attach]


def _view(turn: TurnState, text: str, instructions: tuple[str, ...]) -> TurnStart:
    agent, library = turn.agent, turn.agent.chat.setup.library
    capabilities = (
        *(Capability("skill", each.name, each.description) for each in library.skills_for_model),
        *(Capability("agent", each.name, each.description) for each in library.agents if each.path),
        *(Capability("deferredTool", each.name, each.description) for each in agent.mcp.deferred()),
    )
    earlier = earlier_messages(agent.state, turn.turn_id, _EARLIER_MESSAGES)
    return TurnStart(
        text=text,
        earlier=earlier,
        agent_last=agent_last(agent.state),
        idle_seconds=agent.state.idle_seconds,
        mode=agent.chat.mode,
        is_command=turn.is_command,
        can_offer=not agent.chat.options.ends_with_turn,
        capabilities=capabilities,
        instructions=instructions,
        files=MessageFiles(turn, text, is_first=not earlier),
        past=past_of(agent.recorder, agent.chat.advisers, agent.workspace.root),
        gauge=agent.compactor.gauge(),
    )
