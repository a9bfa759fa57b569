"""A model that makes a logged turn's calls again, and the plans that the logs do not hold."""

import json
import random
import re
from collections import deque
from dataclasses import dataclass, replace
from pathlib import Path

from tests.bench.replay.logs import LoggedCall, LoggedTurn
from zengine_lsp.context.prompt_cache import LOCAL_CACHE
from zengine_lsp.protocol.messages import AssistantMessage, ToolCall, Usage
from zengine_lsp.protocol.tools import FILE_WRITING_TOOLS, TOOL_BY_CLAUDE_NAME, TOOL_NAMES
from zengine_lsp.providers.port import Reply, TextChunk

_NOT_REPLAYED = ("ExitPlanMode", "LSP", "Skill")
"""A proposal starts a turn of its own. The other two have other arguments, or none of our files."""
_AGENTS_OWN_FILES = re.compile(r"/\.claude/(?:plans|projects)/|/\.REDACTED")
_AGENT_TYPES = {"Explore": "explore", "Plan": "plan"}
_READING_VERB = re.compile(r"__(?:get|list|search|query|resolve)[^_]*(?:_|$)|snapshot|screenshot")
_FILE_NAME = re.compile(r"[\w./-]+\.(?:go|tsx?|js|py|rs|md|json|ya?ml|svelte)\b")
_GUESSES_BY_PURPOSE = {
    r"\b(?:go|run|pnpm|npm|bun|cargo|make) test\b": ("make test", "npm test", "go test ./..."),
    r"\bgit commit\b": ("git commit",),
    r"\bgit push\b": ("git push",),
}


@dataclass(frozen=True)
class Plans:
    """Each step is `Tool` or `Tool target`, with a `?` at the end if it is optional."""

    first: tuple[str, ...]
    blind: tuple[str, ...]


def read_plans(path):
    lines = map(json.loads, Path(path).read_text().splitlines())
    return {line["id"]: Plans(tuple(line["first"]), tuple(line["blind"])) for line in lines}


def is_read_only_mcp(tool):
    """The logs do not hold what the server said of its tools."""
    return _READING_VERB.search(tool) is not None


def guessed_plans(turn: LoggedTurn, seed) -> Plans:
    """The kinds are those of the turn's calls. Their order and targets are guesses.

    An edit's target is any file that the request names, and a test command is any usual one.
    As the system prompt asks, a step with a guessed target comes with an optional open one.
    """
    chance = random.Random(f"{seed} {turn.id}")
    kinds = sorted({kind for call in turn.calls if (kind := _kind_of(call))})
    commands = "\n".join(str(call.arguments.get("command")) for call in turn.calls)
    purposes = [each for text, each in _GUESSES_BY_PURPOSE.items() if re.search(text, commands)]
    guesses = {"Edit": _FILE_NAME.findall(turn.request), "Bash": sum(purposes, ())}
    steps = []
    for kind in kinds:
        if guesses.get(kind) and chance.random() < 0.5:
            steps += [f"{kind} {chance.choice(guesses[kind])}", f"{kind}?"]
        else:
            steps.append(kind)
    chance.shuffle(steps)
    return Plans(("Read", *steps), ("Read", *kinds))


def _kind_of(call):
    if call.tool in FILE_WRITING_TOOLS:
        return "Edit"
    if call.tool.startswith("mcp__"):
        return "__".join(call.tool.split("__")[:2])
    return call.tool if call.tool in ("Bash", "Agent") else None


def moved_to(turn: LoggedTurn, root: Path) -> LoggedTurn:
    """The turn as it would be in a copy of its project, with the calls that we have tools for."""
    logged_root = re.compile(re.escape(turn.root) + r"(?![\w-])")

    def moved(text):
        return logged_root.sub(lambda _: str(root), text)

    def as_ours(call: LoggedCall):
        tool = TOOL_BY_CLAUDE_NAME.get(call.tool, call.tool)
        is_ours = tool in TOOL_NAMES or tool.startswith("mcp__")
        is_private = _AGENTS_OWN_FILES.search(str(call.arguments.get("file_path")))
        is_unfinished = call.output is None or call.was_rejected
        if not is_ours or tool in _NOT_REPLAYED or is_private or is_unfinished:
            return None
        arguments = json.loads(moved(json.dumps(call.arguments)))
        if tool == "Agent":
            arguments["subagent_type"] = _AGENT_TYPES.get(arguments.get("subagent_type"), "general")
        return replace(call, tool=tool, arguments=arguments, folder=moved(call.folder))

    replies = (list(filter(None, map(as_ours, reply))) for reply in turn.replies)
    return replace(
        turn,
        request=moved(turn.request),
        replies=[each for each in replies if each],
        # After the user's no, the engine sends nobody back.
        has_ended=turn.has_ended and not any(call.was_rejected for call in turn.calls),
    )


class ReplayedModel:
    """A `Connection` that sends nothing anywhere. It goes on with the log whatever it is told."""

    model = "replay"
    description = "A replayed log"

    def __init__(self):
        self.play([], "")

    def play(self, replies, answer, first=None, blind=(), before_reply=lambda calls: None):
        self._replies, self._answer = deque(replies), answer or "Done."
        self._first, self._blind, self._before_reply = first, blind, before_reply
        self.logged: dict[str, LoggedCall] = {}
        self.answers = self.blind_requests = 0

    async def complete(self, model, request, listener):
        calls = []
        if request.purpose == "blind_plan":
            self.blind_requests += 1
            calls = [_plan_call("blind", self._blind)]
        elif request.purpose == "agent" and self._replies:
            calls = self._next_calls()
        elif request.purpose == "agent":
            self.answers += 1
        text = "" if calls else self._answer
        listener(TextChunk(text))
        return Reply(AssistantMessage(text=text, calls=tuple(calls)), "finished", Usage())

    def _next_calls(self):
        calls = [] if self._first is None else [_plan_call("first", self._first)]
        self._first = None
        reply = self._replies.popleft()
        self._before_reply(reply)
        for logged in reply:
            call = ToolCall(id=f"c{len(self.logged)}", name=logged.tool, arguments=logged.arguments)
            self.logged[call.id] = logged
            calls.append(call)
        return calls

    def context_window(self, model):
        return 10_000_000

    async def look_up(self, model):
        pass

    async def prompt_cache(self, model):
        return LOCAL_CACHE

    def takes_optional_effort(self, model):
        return False

    async def models(self):
        return (self.model,)

    async def aclose(self):
        pass


def _plan_call(call_id, steps):
    def step(text):
        tool, _, target = text.removesuffix("?").partition(" ")
        return {"label": text, "tool": tool, "target": target, "optional": text.endswith("?")}

    return ToolCall(id=call_id, name="Plan", arguments={"steps": list(map(step, steps))})
