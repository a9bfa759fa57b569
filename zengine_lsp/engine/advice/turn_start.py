"""The seams before a turn's first request."""

import anyio

from zengine_lsp.decisions.seams.turn_start import TURN_START, Capability, TurnStart
from zengine_lsp.engine.advice.conversation import agent_last, earlier_messages
from zengine_lsp.engine.advice.offers import open_offer
from zengine_lsp.engine.advice.routing import route_turn
from zengine_lsp.engine.course import Course
from zengine_lsp.engine.errands import Errand
from zengine_lsp.engine.instructions import read_instructions, standing_folders
from zengine_lsp.protocol.messages import Content

_EARLIER_MESSAGES = 20


async def advise_turn_start(course: Course, text: str, errand: Errand) -> list[Content]:
    """Returns what is to go with the user's message."""
    async with anyio.create_task_group() as together:
        together.start_soon(route_turn, course, text)
        brought = await _consult(course, text, errand)
    return brought


async def _consult(course: Course, text: str, errand: Errand) -> list[Content]:
    desk = course.desk
    if not desk.advisers.is_watched(TURN_START):
        return []
    instructions = tuple((await read_instructions(desk, standing_folders(desk))).values())
    for each in await desk.advisers.consult(TURN_START, lambda: _view(course, text, instructions)):
        course.notes += each.advice.notes
        for notice in each.advice.notices:
            desk.recorder.notice(notice, "warning")
        for offer in each.advice.offers:
            open_offer(desk, each.source, offer)
    return []


def _view(course: Course, text: str, instructions: tuple[str, ...]) -> TurnStart:
    desk, library = course.desk, course.desk.library
    capabilities = (
        *(Capability("skill", each.name, each.description) for each in library.skills_for_model),
        *(Capability("agent", each.name, each.description) for each in library.agents if each.path),
        *(Capability("deferredTool", each.name, each.description) for each in desk.mcp.deferred()),
    )
    return TurnStart(
        text=text,
        earlier=earlier_messages(desk.state, course.turn_id, _EARLIER_MESSAGES),
        agent_last=agent_last(desk.state),
        idle_seconds=desk.state.idle_seconds,
        mode=desk.mode,
        is_command=course.is_command,
        capabilities=capabilities,
        instructions=instructions,
    )
