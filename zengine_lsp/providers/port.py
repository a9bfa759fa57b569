"""What the engine sees of a model, whichever API serves it."""

from collections.abc import Callable
from typing import Literal, Protocol

from msgspec import Struct

from zengine_lsp.context.prompt_cache import PromptCache
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.messages import AssistantMessage, ModelRequest, Usage


class Sent(Struct, frozen=True):
    """The request has left, so other work no longer holds it up. A listener must not fail on it."""


class TextChunk(Struct, frozen=True):
    text: str


class ReasoningChunk(Struct, frozen=True):
    text: str


class CallBegun(Struct, frozen=True):
    """The model is writing the arguments of a call."""

    tool: str


class Retrying(Struct, frozen=True):
    """A retry is due.

    It is sent once a second, and the attempt's earlier chunks must be discarded.
    """

    reason: str
    seconds_left: int
    attempt: int
    """Which retry this is, from 1."""
    attempts: int


class ProviderWarning(Struct, frozen=True):
    """Something that the user should hear once, with its fix."""

    text: str


class Billed(Struct, frozen=True):
    """What the server reported for an attempt that then failed or was cancelled."""

    usage: Usage


Progress = Sent | TextChunk | ReasoningChunk | CallBegun | Retrying | ProviderWarning | Billed
Listener = Callable[[Progress], None]

Stop = Literal["finished", "cut", "paused", "refused"]
"""`cut` hit the output limit. `paused` asks to be sent back to go on. A call that was cut short,
and every call of a `refused` reply, has `unreadable_arguments`."""


class Reply(Struct, frozen=True):
    """A reply whose stream reached its end marker."""

    message: AssistantMessage
    stop: Stop
    usage: Usage


class NoModelError(UserError):
    """No model was found, or the settings that name one cannot work."""


FailureKind = Literal[
    "auth",
    "quota",
    "overflow",
    "too_large",
    "stale_reasoning",
    "blocked",
    "bad_image",
    "bad_message",
    "rejected",
    "other",
]
"""`overflow` is about tokens, and `too_large` about bytes or the number of images. `blocked` is a
content filter's word. `bad_image` and `bad_message` are rejections that say what they are about."""


class ProviderError(Exception):
    """A request failed for good. The message names the cause and the fix, and holds no key."""

    def __init__(
        self,
        message: str,
        kind: FailureKind = "other",
        context_window: int | None = None,
        tools: tuple[str, ...] = (),
    ) -> None:
        """`tools` are those whose definitions the server has objected to."""
        super().__init__(message)
        self.kind = kind
        self.context_window = context_window
        self.tools = tools


class Connection(Protocol):
    """A provider that was found, with the model to use unless a chat names another."""

    @property
    def model(self) -> str: ...

    @property
    def description(self) -> str:
        """Which provider, and how it was found, such as `Anthropic, from ANTHROPIC_API_KEY`."""

    def context_window(self, model: str) -> int | None:
        """The window as far as it is known by now. It does no I/O."""

    def takes_optional_effort(self, model: str) -> bool:
        """True until the server has said otherwise. It does no I/O."""

    async def models(self) -> tuple[str, ...]:
        """The models that the server lists. Raises `ProviderError`."""

    async def complete(self, model: str, request: ModelRequest, listener: Listener) -> Reply:
        """Stream one reply, with retries. Raises `ProviderError`. Cancelling ends the stream."""

    async def aclose(self) -> None: ...


class DirectConnection(Connection, Protocol):
    """A connection as it was found, with nothing around it that screens its requests."""

    async def look_up(self, model: str) -> None:
        """Find out the model's window ahead of a request, if anyone tells it."""

    async def prompt_cache(self, model: str) -> PromptCache:
        """How long the model's cache lasts, and what it saves."""

    async def quote(self, model: str, usage: Usage) -> float | None:
        """What this usage would cost in US dollars, if the price is known."""
