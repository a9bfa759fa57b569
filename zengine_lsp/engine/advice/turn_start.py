"""The seams before a turn's first request."""

from pathlib import Path

import anyio

from zengine_lsp.decisions.seams.turn_start import TURN_START, Capability, TurnStart
from zengine_lsp.engine.advice.conversation import agent_last, earlier_messages
from zengine_lsp.engine.advice.files import MessageFiles, prefetched
from zengine_lsp.engine.advice.offers import open_offer
from zengine_lsp.engine.advice.routing import route_turn
from zengine_lsp.engine.history.set_aside import narrow, past_of
from zengine_lsp.engine.prompt.instructions import read_instructions, standing_folders
from zengine_lsp.engine.scopes.internal_calls import InternalCall
from zengine_lsp.engine.scopes.turn import TurnState
from zengine_lsp.protocol.messages import Content

_EARLIER_MESSAGES = 20


async def advise_turn_start(course: TurnState, text: str, errand: InternalCall) -> list[Content]:
    """Returns what is to go with the user's message."""
    await course.desk.advisers.load()
    async with anyio.create_task_group() as together:
        together.start_soon(route_turn, course, text)
        paths = await _consult(course, text)
    return await prefetched(course, errand, paths)


async def _consult(course: TurnState, text: str) -> list[Path]:
    """Acts on the advice, but for the files to attach, which it returns."""
    desk = course.desk
    if not desk.advisers.is_watched(TURN_START):
        return []
    instructions = tuple((await read_instructions(desk, standing_folders(desk))).values())
    given = await desk.advisers.consult(TURN_START, lambda: _view(course, text, instructions))
    for each in given:
        course.notes += each.advice.notes
        for notice in each.advice.notices:
            desk.recorder.notice(notice, "warning")
        for offer in each.advice.offers:
            open_offer(desk, each.source, offer)
        course.is_question_invited |= each.advice.invites_question
        course.relevant_files += each.advice.map_first
        desk.mcp.load(each.advice.load_tools)
        if each.advice.narrowing is not None:
            await narrow(desk, each.source, each.advice.narrowing)
    return [path for each in given for path in each.advice.attach]


def _view(course: TurnState, text: str, instructions: tuple[str, ...]) -> TurnStart:
    desk, library = course.desk, course.desk.library
    capabilities = (
        *(Capability("skill", each.name, each.description) for each in library.skills_for_model),
        *(Capability("agent", each.name, each.description) for each in library.agents if each.path),
        *(Capability("deferredTool", each.name, each.description) for each in desk.mcp.deferred()),
    )
    earlier = earlier_messages(desk.state, course.turn_id, _EARLIER_MESSAGES)
    return TurnStart(
        text=text,
        earlier=earlier,
        agent_last=agent_last(desk.state),
        idle_seconds=desk.state.idle_seconds,
        mode=desk.mode,
        is_command=course.is_command,
        capabilities=capabilities,
        instructions=instructions,
        files=MessageFiles(course, text, is_first=not earlier),
        past=past_of(desk),
        gauge=desk.compactor.gauge(),
    )
