"""The one place that builds a request."""

from collections.abc import Sequence

from zengine_lsp.context.history import History
from zengine_lsp.prompts import prompt
from zengine_lsp.protocol.messages import ModelRequest, Purpose, TextPart, ToolSpec, UserMessage
from zengine_lsp.protocol.options import Effort


def main_request(
    system: str,
    history: History,
    tools: Sequence[ToolSpec],
    chat_id: str,
    chosen_effort: Effort | None,
    routed_effort: Effort | None,
) -> ModelRequest:
    """The system text never varies and tools are only added, so that caches and signatures hold.

    What does vary, such as the mode or the project's instructions, is said in the messages.
    """
    # The parts are valid already, and checking them again takes longer with each round.
    return ModelRequest.model_construct(
        purpose="agent",
        system=system,
        messages=history.messages(),
        tools=tuple(tools),
        effort=chosen_effort or routed_effort,
        is_effort_optional=chosen_effort is None,
        cache_key=chat_id,
    )


def side_request(purpose: Purpose, text: str) -> ModelRequest:
    """A request with no tools and no history. Its prompt is named after its purpose."""
    message = UserMessage(content=(TextPart(text=text),))
    return ModelRequest(purpose=purpose, system=prompt(purpose), messages=(message,))
