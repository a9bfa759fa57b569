"""The seam at which the agent's questions are about to reach the user."""

from collections.abc import Sequence

from zengine_lsp.decisions.seams.ask_user import ASK_USER, QuestionsToAsk
from zengine_lsp.engine.record.conversation import earlier_messages
from zengine_lsp.engine.scopes.turn import TurnState
from zengine_lsp.protocol.cards import Question
from zengine_lsp.text.wording import shortened
from zengine_lsp.tools.tool import ToolOutput

_EARLIER_MESSAGES = 12


async def pointer_for(turn: TurnState, questions: Sequence[Question]) -> ToolOutput | None:
    """What the agent gets in place of an answer, if the user has given one before."""

    def view() -> QuestionsToAsk:
        earlier = earlier_messages(turn.agent.state, turn.turn_id, _EARLIER_MESSAGES)
        return QuestionsToAsk(tuple(each.question for each in questions), (*earlier, *turn.words))

    for each in await turn.agent.chat.advisers.consult(ASK_USER, view):
        quoted = "\n".join(f"> {shortened(text, 600)}" for text in each.advice.messages)
        return ToolOutput(
            f"Not asked yet: the user seems to have answered this already.\n{quoted}\nIf that "
            "does not settle it, ask the same question again, and it will reach them.",
            "answered before",
        )
    return None
