"""The messages of a chat. Every call gets exactly one result, whatever was recorded."""

from zengine_lsp.protocol.messages import (
    AssistantMessage,
    Content,
    Message,
    TextPart,
    ToolCall,
    ToolResult,
    UserMessage,
)

_LOST = (TextPart(text="This call has no result. It may or may not have run."),)


class History:
    """Only `drop_reasoning` changes what an earlier request held. All else appends."""

    def __init__(self) -> None:
        self._closed: list[Message] = []
        self._calls: tuple[ToolCall, ...] = ()
        self._results: dict[str, ToolResult] = {}
        self._content: list[Content] = []

    def add_content(self, content: tuple[Content, ...]) -> None:
        self._content += content

    def add_reply(self, message: AssistantMessage) -> None:
        """An empty reply is left out, as the APIs reject one."""
        if not message.text.strip() and not message.calls:
            return
        self._closed += (self._open_message(), message)
        self._calls, self._results, self._content = message.calls, {}, []

    def add_result(self, result: ToolResult) -> None:
        self._results.setdefault(result.call_id, result)

    def drop_reasoning(self) -> None:
        self._closed = [
            message.model_copy(update={"native": None})
            if isinstance(message, AssistantMessage)
            else message
            for message in self._closed
        ]

    @property
    def unanswered(self) -> tuple[ToolCall, ...]:
        return tuple(call for call in self._calls if call.id not in self._results)

    def messages(self) -> tuple[Message, ...]:
        return (*self._closed, self._open_message())

    def _open_message(self) -> UserMessage:
        results = tuple(
            self._results.get(call.id) or ToolResult(call_id=call.id, content=_LOST, is_error=True)
            for call in self._calls
        )
        # Nothing stands between two replies only where a record was damaged.
        content = self._content or ([] if results else [TextPart(text="Go on.")])
        return UserMessage(results=results, content=tuple(content))
