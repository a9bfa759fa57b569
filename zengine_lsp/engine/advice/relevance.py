"""The seams at which a tool is about to cut a long result."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from zengine_lsp.decisions.seams.relevance import LONG_OUTPUT, LONG_SEARCH, LongOutput, LongSearch
from zengine_lsp.decisions.text import in_context
from zengine_lsp.engine.advice.conversation import earlier_messages
from zengine_lsp.engine.scopes.turn import TurnState
from zengine_lsp.process.output import HEAD_BYTES, TAIL_BYTES, read_saved
from zengine_lsp.tools.tool import LinesOf


async def advised_excerpt(course: TurnState, command: str, excerpt: str, saved: Path | None) -> str:
    if saved is None:
        return excerpt
    read = partial(read_saved, saved, excerpt)
    given = await course.desk.advisers.consult(
        LONG_OUTPUT,
        lambda: LongOutput(_request(course), command, saved, read, HEAD_BYTES + TAIL_BYTES),
    )
    return given[0].advice.text if given else excerpt


async def advised_first(
    course: TurnState, pattern: str, paths: Sequence[Path], lines_of: LinesOf
) -> Sequence[Path]:
    desk = course.desk

    def view() -> LongSearch:
        likeliest = partial(desk.host.index.rank_among, paths)
        display = desk.workspace.display
        return LongSearch(_request(course), pattern, tuple(paths), display, likeliest, lines_of)

    given = await desk.advisers.consult(LONG_SEARCH, view)
    return given[0].advice.first if given else ()


def _request(course: TurnState) -> str:
    earlier = earlier_messages(course.desk.state, course.turn_id, 3)
    return in_context("\n".join(course.requests), earlier)
