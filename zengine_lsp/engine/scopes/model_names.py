"""The model that a command or a subagent names, which may be in another program's words."""

from contextlib import suppress

from zengine_lsp.engine.scopes.chat import ChatContext
from zengine_lsp.providers.port import ProviderError

_FAMILIES = ("haiku", "sonnet", "opus", "fable")


async def model_named(chat: ChatContext, written: str) -> str | None:
    """None stands for the chat's own model, also where the provider has none of this name."""
    name, fast = written.casefold(), chat.settings.model.fast
    if name == "fast" or (name == "haiku" and fast):
        return fast
    if name == "main":
        return None
    if name not in _FAMILIES and not name.startswith("claude-"):
        return written
    connection = await chat.connect()
    candidates = [chat.state.model or connection.model]
    with suppress(ProviderError):
        candidates += await connection.models()
    return next((each for each in candidates if name in each.casefold()), None)
