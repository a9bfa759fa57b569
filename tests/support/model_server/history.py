"""A request in a form that belongs to no API, and the rules that all the APIs share."""

import re
from dataclasses import dataclass, field
from email.message import Message


class MalformedError(Exception):
    """The real API would answer this request with a 400."""


def require(condition, message):
    if not condition:
        raise MalformedError(message)


@dataclass
class Turn:
    """Neighbouring messages of one side. Tool results count as the user's."""

    role: str
    texts: list = field(default_factory=list)
    calls: list = field(default_factory=list)
    """Of (id, name, arguments)."""
    results: list = field(default_factory=list)
    """Of (call id, text)."""

    @property
    def text(self):
        return "\n".join([*(text for _, text in self.results), *self.texts])


class History:
    """Collects the messages of a request as turns."""

    def __init__(self):
        self.system = ""
        self.tools = []
        """Of (name, description, schema)."""
        self.turns = []

    def _turn(self, role):
        require(role in ("user", "assistant"), f"unknown role {role!r}")
        if not self.turns or self.turns[-1].role != role:
            self.turns.append(Turn(role))
        return self.turns[-1]

    def add_text(self, role, text):
        self._turn(role).texts.append(text)

    def add_call(self, call_id, name, arguments):
        require(call_id and name, "a tool call needs an id and a name")
        self._turn("assistant").calls.append((call_id, name, arguments))

    def add_result(self, call_id, text):
        turn = self._turn("user")
        require(not turn.texts, f"the tool result for {call_id} must come before other content")
        turn.results.append((call_id, text))

    def check(self):
        names = [name for name, _, _ in self.tools]
        require(len(names) == len(set(names)), "tool names must be unique")
        for name, _, schema in self.tools:
            require(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name), f"invalid tool name {name!r}")
            require(schema.get("type") == "object", f"the schema of {name} must be an object")
            combined = schema.keys() & {"oneOf", "anyOf", "allOf"}
            require(not combined, f"the schema of {name} has a top-level {combined}")
        require(self.turns, "at least one message is required")
        require(self.turns[0].role == "user", "the first message must be the user's")
        require(self.turns[-1].role == "user", "the conversation must end with a user message")
        ids = [call[0] for turn in self.turns for call in turn.calls]
        require(len(ids) == len(set(ids)), "tool call ids must be unique")
        waiting = []
        for turn in self.turns:
            answered = [call_id for call_id, _ in turn.results]
            require(
                sorted(answered) == sorted(waiting),
                f"the tool calls {waiting} need one result each in the next message: {answered}",
            )
            waiting = [call[0] for call in turn.calls]


@dataclass(frozen=True)
class Request:
    """A request that the server accepted."""

    path: str
    body: dict = field(repr=False)
    headers: Message = field(repr=False)
    """Names are matched in any case."""
    raw: bytes = field(repr=False)
    history: History = field(repr=False)

    @property
    def size(self):
        """The length of the body in bytes."""
        return len(self.raw)

    @property
    def system(self):
        return self.history.system

    @property
    def tool_names(self):
        return [name for name, _, _ in self.history.tools]

    @property
    def text(self):
        """All message text and results."""
        return "\n".join(turn.text for turn in self.history.turns)

    @property
    def last(self):
        """Everything after the last assistant message."""
        return self.history.turns[-1].text

    @property
    def results(self):
        """The texts of the tool results after the last assistant message."""
        return [text for _, text in self.history.turns[-1].results]
