"""The settings of what extends the agent: hooks, MCP servers, the web and the sandbox."""

import re
import shlex
from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from zengine_lsp.config.table import Table
from zengine_lsp.protocol.tools import TOOL_NAMES
from zengine_lsp.syntax.permission_rules import parse_rule
from zengine_lsp.syntax.restrictions import rules_in
from zengine_lsp.text.regex import Regex

HookEvent = Literal[
    "SessionStart",
    "UserPromptSubmit",
    "UserPromptExpansion",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "PostToolUseFailure",
    "Stop",
    "SubagentStart",
    "SubagentStop",
    "PreCompact",
    "PostCompact",
    "Notification",
    "SessionEnd",
]
HOOK_EVENTS: tuple[HookEvent, ...] = get_args(HookEvent)
NAME_LIST = Regex(r"[\w|, -]*")
_RULE = rf"(?:{'|'.join(TOOL_NAMES)})(?:\([^()]+\))?"
RULE_AS_MATCHER = Regex(rf"(?=.*\((?![\w|]*\)|\.[*+]|\?)){_RULE}(?: *[|,] *{_RULE})*")
"""Such as `Bash(git push:*)`, or several. As a regular expression, it would match no tool."""


def _checked_matcher(written: str) -> str:
    matcher = written.strip()
    if NAME_LIST.fullmatch(matcher):
        return "|".join(re.findall(r"[\w-]+", matcher))
    try:
        re.compile("" if matcher == "*" else matcher)
    except re.error as error:
        raise ValueError(f"is not a regular expression ({error.msg})") from error
    return matcher


def _checked_rule(rule: str) -> str:
    return ", ".join(str(parse_rule(each)) for each in rules_in(rule))


Matcher = Annotated[str, AfterValidator(_checked_matcher)]


def matcher_accepts(matcher: str, target: str) -> bool:
    """A matcher must match all of its target, in any case. An empty one, or `*`, matches any."""
    return matcher in ("", "*") or re.fullmatch(matcher, target, re.IGNORECASE) is not None


class Hook(Table):
    """A command of yours, run at an event."""

    matcher: Matcher = ""
    """A regular expression for the whole target, such as a tool's name. Empty or `*` is any."""
    command: str = Field(min_length=1)
    """The shell command, or with `args` a program. It gets the event as JSON on standard input."""
    args: tuple[str, ...] | None = None
    """The program's arguments. With these, no shell reads the command or them."""
    timeout_secs: float = Field(default=60, gt=0)
    """It is stopped after this long."""
    only_if: Annotated[str, AfterValidator(_checked_rule)] | None = None
    """A permission rule, such as `Bash(git push *)`. The hook runs only for calls that it names."""
    on_failure: Literal["continue", "block"] | None = None
    """With `block`, any failure blocks the call or message, or withholds the output. With
    `continue`, no failure withholds output."""
    # The keys for which the hook must not run. It is kept so that a guard does not just vanish.
    not_understood: SkipJsonSchema[tuple[str, ...]] = Field(default=(), exclude=True)
    # It was written for Claude Code, whose hooks get ten minutes and do not see a failed call.
    is_claudes: SkipJsonSchema[bool] = Field(default=False, exclude=True)

    @model_validator(mode="before")
    @classmethod
    def _with_claudes_timeout(cls, given: object) -> object:
        is_claudes = isinstance(given, dict) and given.get("is_claudes")
        return {"timeout_secs": 600} | given if isinstance(given, dict) and is_claudes else given

    @model_validator(mode="before")
    @classmethod
    def _with_rule_moved(cls, given: object) -> object:
        if not isinstance(given, dict) or given.get("only_if"):
            return given
        if not RULE_AS_MATCHER.fullmatch(rules := str(given.get("matcher")).strip()):
            return given
        tools = dict.fromkeys(each.partition("(")[0].strip() for each in rules_in(rules))
        return given | {"matcher": "|".join(tools), "only_if": rules}

    @property
    def written(self) -> str:
        """The command with its arguments, for the user."""
        return self.command if self.args is None else shlex.join([self.command, *self.args])


class HookFromAbove(Hook):
    """A hook of a folder above the opened one. It runs there, as its paths start from there."""

    folder: Path


class HookSettings(Table):
    """One `[[hooks.EVENT]]` table for each hook. The hooks of all settings files add up."""

    SessionStart: tuple[Hook, ...] = ()
    """When a chat opens, and after its history is summarised."""
    UserPromptSubmit: tuple[Hook, ...] = ()
    """Before your message goes to the model."""
    UserPromptExpansion: tuple[Hook, ...] = ()
    """Before a command or a skill that you typed is filled in."""
    PreToolUse: tuple[Hook, ...] = ()
    """Before the permission decision on a call."""
    PermissionRequest: tuple[Hook, ...] = ()
    """Before you are asked about a call."""
    PostToolUse: tuple[Hook, ...] = ()
    """After a call."""
    PostToolUseFailure: tuple[Hook, ...] = ()
    """After a call that failed."""
    Stop: tuple[Hook, ...] = ()
    """When the main agent is about to stop."""
    SubagentStart: tuple[Hook, ...] = ()
    """When a subagent starts."""
    SubagentStop: tuple[Hook, ...] = ()
    """When a subagent is about to stop."""
    PreCompact: tuple[Hook, ...] = ()
    """Before older history is summarised."""
    PostCompact: tuple[Hook, ...] = ()
    """After it is."""
    Notification: tuple[Hook, ...] = ()
    """When Z Engine waits for you."""
    SessionEnd: tuple[Hook, ...] = ()
    """When a chat closes."""

    def of(self, event: HookEvent) -> tuple[Hook, ...]:
        """In the order in which they run."""
        hooks: tuple[Hook, ...] = getattr(self, event)
        return hooks


class McpOAuth(Table):
    """For a sign-in that needs more than the server's `url`. Most need none of this."""

    client_id: str | None = None
    """The id of an app that you registered, where Z Engine cannot register itself."""
    client_secret: str | None = Field(default=None, repr=False)
    """That app's secret, best given as `${VAR}`. It needs `issuer`."""
    issuer: str | None = None
    """The authorization server. The secret is sent to no other."""
    callback_port: int | None = Field(default=None, gt=0, le=65535)
    """The browser comes back to `http://localhost:PORT/callback`. By default any port is used."""
    scopes: tuple[str, ...] = ()
    """The scopes to ask for, in place of those that the server names."""


class McpServer(Table):
    """One MCP server: a `command` to start, or a `url` to call."""

    command: str | None = None
    """The program, which speaks MCP on standard input and output."""
    args: tuple[str, ...] = ()
    """The program's arguments."""
    env: dict[str, str] = Field(default_factory=dict)
    """Environment variables for the program."""
    cwd: str | None = None
    """The program's working folder, from the project's root."""
    url: str | None = None
    """The address of a server that speaks streamable HTTP, or the older SSE."""
    type: Literal["stdio", "http", "sse"] | None = None
    """What the `url` speaks. By default it is `sse` if its path ends in `/sse`, else `http`."""
    headers: dict[str, str] = Field(default_factory=dict)
    """HTTP headers for each request."""
    headers_helper: str | None = None
    """A shell command that prints more headers as a JSON object, such as a short-lived token."""
    oauth: McpOAuth = Field(default_factory=McpOAuth)
    """How to sign in."""
    enabled: bool = True
    """`false` keeps the entry and does not start the server."""
    timeout_secs: float = Field(default=60, gt=0)
    """The limit for a call. Left unset, each report of progress renews it, up to an hour."""

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        if self.enabled and bool(self.command) == bool(self.url):
            raise ValueError("needs either a command or a url")
        return self


class McpSettings(Table):
    """MCP servers. A later settings file replaces a server of the same name."""

    servers: dict[str, McpServer] = Field(default_factory=dict)
    """One `[mcp.servers.NAME]` table for each. Its values may use `${VAR}` or `${VAR:-default}`."""
    defer_above: int = Field(default=12, ge=0)
    """With more MCP tools than this, the model loads those it needs with `LoadMcpTools`."""


class WebSettings(Table):
    """`WebFetch` and `WebSearch`."""

    allow_private: bool = False
    """Whether `WebFetch` may reach loopback and private addresses."""
    search: Literal["brave", "tavily", "searxng"] | None = None
    """The search service. Without one, `WebSearch` is not offered."""
    search_url: str | None = None
    """The service's address. SearXNG needs it."""
    search_key_env: str | None = None
    """The name of the environment variable that holds the service's key."""


class SandboxSettings(Table):
    """Confines shell commands, with bubblewrap on Linux and `sandbox-exec` on macOS."""

    enabled: bool = False
    """Whether commands run in the sandbox in every mode, and not only in Auto."""
    network: bool = False
    """Whether sandboxed commands may use the network."""
    writable: tuple[str, ...] = ()
    """Folders that they may write to, beside the workspace and the temporary folder."""
    auto_allow: bool = True
    """Whether sandboxed commands run without asking outside Auto mode too."""
