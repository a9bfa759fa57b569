"""What was said in a chat, as the transcript has it."""

from itertools import islice

from zengine_lsp.engine.record.state import ChatState


def earlier_messages(state: ChatState, turn_id: str, count: int) -> tuple[str, ...]:
    """The user's last messages outside this turn, the latest last."""
    items = reversed(state.items.values())
    left_out = {turn_id, *state.unsent}
    texts = (item.text for item in items if item.kind == "user" and item.turn_id not in left_out)
    return tuple(islice(texts, count))[::-1]


def agent_last(state: ChatState, before_turn: str | None = None) -> str:
    items = (item for item in reversed(state.items.values()) if item.turn_id != before_turn)
    return next((item.text for item in items if item.kind == "assistant"), "")
