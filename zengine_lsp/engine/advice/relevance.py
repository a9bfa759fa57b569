"""The seams at which a tool is about to cut a long result."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from zengine_lsp.decisions.seams.relevance import LONG_SEARCH, LongSearch
from zengine_lsp.decisions.text import in_context
from zengine_lsp.engine.record.conversation import earlier_messages
from zengine_lsp.engine.scopes.turn import TurnState
from zengine_lsp.tools.tool import LinesOf


async def advised_excerpt(turn: TurnState, command: str, excerpt: str, saved: Path | None) -> str:
    if saved is None:
        return excerpt
    from zengine_lsp.engine.advice.long_output import telling_excerpt

    return await telling_excerpt(turn.agent.chat.advisers, _request(turn), command, excerpt, saved)


async def advised_first(
    turn: TurnState, pattern: str, paths: Sequence[Path], lines_of: LinesOf
) -> Sequence[Path]:
    agent = turn.agent

    def view() -> LongSearch:
        likeliest = partial(agent.project.index.rank_among, paths)
        display = agent.workspace.display
        return LongSearch(_request(turn), pattern, tuple(paths), display, likeliest, lines_of)

    given = await agent.chat.advisers.consult(LONG_SEARCH, view)
    return given[0].advice.first if given else ()


def _request(turn: TurnState) -> str:
    earlier = earlier_messages(turn.agent.state, turn.turn_id, 3)
    return in_context("\n".join(turn.requests), earlier)
