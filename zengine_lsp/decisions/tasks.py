"""Where one task of a chat ends and the next begins."""

from collections.abc import Sequence

from zengine_lsp.decisions.feature import DecisionModel
from zengine_lsp.decisions.questions import NEW_TASK

CACHE_SECONDS = 300
"""A provider's prompt cache lasts this long, and a longer pause ends a task."""
LONGEST_REPLY = 24


async def starts_new_task(
    text: str, earlier: Sequence[str], idle_seconds: float | None, oracle: DecisionModel
) -> bool:
    """`earlier` are the user's messages before this one, the latest last."""
    if not earlier:
        return True
    if len(text) <= LONGEST_REPLY:
        return False
    if idle_seconds is not None and idle_seconds > CACHE_SECONDS:
        return True
    # "Yes, do that" says nothing of what the last task was about.
    previous = next((each for each in reversed(earlier) if len(each) > LONGEST_REPLY), earlier[-1])
    return (await oracle.ask(NEW_TASK, text=text, previous=previous)).is_yes


async def whole_task(text: str, earlier: Sequence[str], oracle: DecisionModel) -> str:
    """A message, after those of `earlier` that it may be a follow-up to."""
    messages, first = [*earlier, text], len(earlier)
    while not await starts_new_task(messages[first], messages[:first], None, oracle):
        first -= 1
    return "\n".join(messages[first:])
