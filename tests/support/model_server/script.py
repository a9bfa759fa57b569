"""The entries of a script: what the model answers, in a form that belongs to no API."""

import json
import threading
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Call:
    name: str
    arguments: str
    """JSON text."""
    id: str | None = None
    """The server fills it in, unless a test needs a particular one."""


@dataclass(frozen=True)
class Hold:
    """Stops a reply after its text, until the test lets it go on."""

    reached: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)
    disconnected: threading.Event = field(default_factory=threading.Event)

    def release(self):
        self.released.set()


@dataclass(frozen=True)
class Tokens:
    input_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None
    """Only Chat Completions reports it."""

    @property
    def prompt_tokens(self):
        return self.input_tokens + self.cache_read_tokens + self.cache_write_tokens


@dataclass(frozen=True)
class Reply:
    calls: tuple[Call, ...]
    text: str
    reasoning: str
    hold: Hold | None
    cut: bool
    usage: Tokens | None
    stop: str


@dataclass(frozen=True)
class HttpError:
    status: int
    body: object
    headers: dict


@dataclass(frozen=True)
class Pending:
    """A reply that is not known yet. The stream is kept alive until `poll` returns one."""

    poll: Callable[[], Reply | None]


def call(tool, /, **arguments):
    return Call(tool, json.dumps(arguments))


def broken_call(tool, arguments):
    """A call whose arguments are the given text, which need not be JSON."""
    return Call(tool, arguments)


def reply(*calls, text="", reasoning="", hold=None, cut=False, usage=None, stop="finished"):
    """One streamed answer.

    `cut` ends the body with no end marker. `usage` is a `Usage`, or a dict of its fields; without
    it, tokens are estimated from sizes. `stop` is `finished`, `length` or `refused`.
    """
    tokens = None if usage is None else Tokens(**dict(usage))
    return Reply(calls, text, reasoning, hold, cut, tokens, stop)


def say(text, **options):
    return reply(text=text, **options)


def http_error(status, body=None, headers=None):
    """`body` is sent as JSON, unless it is text or bytes."""
    if body is None:
        body = {"error": {"message": f"Scripted error {status}"}}
    return HttpError(status, body, headers or {})
