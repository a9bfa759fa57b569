"""What a server offers and answers, as plain values. Importing them does not load the SDK."""

from typing import Literal

from msgspec import Struct

from zengine_lsp.protocol.base import JsonObject, UserError
from zengine_lsp.text.wording import counted

Phase = Literal["starting", "ready", "signedOut", "failed", "disabled"]


class McpError(UserError):
    """A server could not do what was asked. The message is for both the user and the model."""


class LostError(McpError):
    """The connection ended under a request."""

    def __init__(self, may_have_run: bool) -> None:
        super().__init__("It closed the connection.")
        self.may_have_run = may_have_run


class SignInError(McpError):
    """The server refused a request, and so did not carry it out, because nobody is signed in."""

    def __init__(self, server: str, challenge: object) -> None:
        super().__init__(
            f"It needs a sign-in. Send /mcp login {server}, or run `zengine mcp login {server}`."
        )
        self.challenge = challenge
        """What the server asked for, in the SDK's form."""


class RemoteTool(Struct, frozen=True):
    name: str
    """`mcp__server__tool`, in a form that every provider takes."""
    server: str
    own_name: str
    """What the server calls it."""
    description: str
    schema: JsonObject
    read_only: bool
    """The server says that the tool changes nothing."""
    open_world: bool
    """The server says that the tool deals with outside systems, such as the web."""


class PromptArgument(Struct, frozen=True):
    name: str
    required: bool


class RemotePrompt(Struct, frozen=True):
    name: str
    """`mcp__server__prompt`: the command, without its slash."""
    server: str
    own_name: str
    description: str
    arguments: tuple[PromptArgument, ...]

    @property
    def hint(self) -> str:
        """The arguments as a command's help shows them, such as `<city> [state]`."""
        forms = (f"<{each.name}>" if each.required else f"[{each.name}]" for each in self.arguments)
        return " ".join(forms)


class RemoteResource(Struct, frozen=True):
    uri: str
    """Or a template of URIs, with `{names}` to fill in."""
    name: str
    description: str


class Offers(Struct, frozen=True):
    tools: tuple[RemoteTool, ...] = ()
    prompts: tuple[RemotePrompt, ...] = ()
    has_resources: bool = False
    instructions: str = ""
    """What the server wants a model to know about its tools."""
    skipped: tuple[str, ...] = ()
    """A sentence for each thing that the server offers and that cannot be used."""


class ServerState(Struct, frozen=True):
    name: str
    phase: Phase
    offers: Offers
    problem: str | None = None
    """Why it failed, and what to do."""

    @property
    def line(self) -> str:
        return f"{self.name}: {self.summary}"

    @property
    def summary(self) -> str:
        offers = self.offers
        if self.phase != "ready":
            phase = "signed out" if self.phase == "signedOut" else self.phase
            return f"{phase}. {self.problem or ''}".strip()
        counts = [counted(len(offers.tools), "tool")]
        counts += [counted(len(offers.prompts), "prompt")] if offers.prompts else []
        counts += ["resources"] if offers.has_resources else []
        return " ".join([f"ready, with {', '.join(counts)}.", *offers.skipped])


class Blob(Struct, frozen=True):
    media_type: str
    data: bytes


class McpAnswer(Struct, frozen=True):
    """A tool's result, or the contents of a resource."""

    parts: tuple[str | Blob, ...]
    is_error: bool = False
