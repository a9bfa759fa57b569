"""The one scripted model of all agents: Chat Completions and Responses, with a clock on each.

The tests' own model server knows only Z Engine's dialect, and takes time to check each request.
"""

import json
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

Json = dict[str, Any]
_SECONDS_A_WORD = 0.005


@dataclass(frozen=True)
class Step:
    """A reply: text, or a call of `tool`. Arguments that are a string make a free-form call."""

    text: str = "Done."
    tool: str | None = None
    arguments: Json | str = ""
    is_timed: bool = False
    is_paced: bool = False
    """The text comes word by word."""


@dataclass
class Exchange:
    step: Step
    size: int
    arrived: float
    replied: float = 0


def has_tools(body: Json) -> bool:
    """Codex may list its tools in an item of the input."""
    return any(part.get("tools") for part in (body, *body.get("input", ())))


class Model(ThreadingHTTPServer):
    """Side requests, such as those for a title, use no step and are not recorded."""

    def __init__(
        self,
        script: Iterable[Step] = (),
        is_main: Callable[[Json], bool] = has_tools,
        before_reply: Callable[[], None] = lambda: None,
    ) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = deque(script)
        self.is_main = is_main
        self.before_reply = before_reply
        self.exchanges: list[Exchange] = []
        self.latest_body = ""
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: object, client_address: object) -> None:
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

    def rounds(self) -> list[float]:
        """The seconds from each timed reply to the whole of the next request."""
        pairs = zip(self.exchanges, self.exchanges[1:], strict=False)
        return [after.arrived - before.replied for before, after in pairs if before.step.is_timed]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Model

    def do_POST(self) -> None:
        model = self.server
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        exchange = Exchange(Step("Side"), len(raw), time.monotonic())
        body = json.loads(raw)
        if model.is_main(body):
            exchange.step = model.script.popleft() if model.script else Step()
            model.exchanges.append(exchange)
            model.latest_body = raw.decode()
        model.before_reply()
        write = _responses if self.path.endswith("/responses") else _chat
        pieces = [piece.encode() for piece in write(exchange, len(model.exchanges), body)]
        # Freeing a long history takes time, which must not fall into the round.
        kind, body = "text/event-stream" if body.get("stream") else "application/json", None
        size = sum(map(len, pieces))
        head = f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nContent-Length: {size}\r\n\r\n".encode()
        exchange.replied = time.monotonic()
        if exchange.step.is_paced:
            for piece in (head, *pieces):
                self.wfile.write(piece)
                time.sleep(_SECONDS_A_WORD)
        else:
            self.wfile.write(b"".join([head, *pieces]))

    def do_GET(self) -> None:
        self.send_error(404)

    def log_message(self, *_: object) -> None:
        pass


def _chat(exchange: Exchange, number: int, body: Json) -> Iterator[str]:
    step, tokens = exchange.step, exchange.size // 4
    head = {"id": f"chatcmpl-{number}", "created": 1, "model": body["model"]}
    usage = {"prompt_tokens": tokens, "completion_tokens": 5, "total_tokens": tokens + 5}
    if not body.get("stream"):
        message = {"role": "assistant", "content": step.text}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        yield json.dumps({**head, "object": "chat.completion", "choices": [choice], "usage": usage})
        return
    deltas: list[Json] = [{"content": step.text}]
    if step.tool:
        function = {"name": step.tool, "arguments": json.dumps(step.arguments)}
        call = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
        deltas = [{"tool_calls": [call]}]
    elif step.is_paced:
        deltas = [{"content": f"{word} "} for word in step.text.split()]
    head["object"] = "chat.completion.chunk"
    for delta in deltas:
        choice = {"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": None}
        yield f"data: {json.dumps({**head, 'choices': [choice]})}\n\n"
    choice = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if step.tool else "stop"}
    yield f"data: {json.dumps({**head, 'choices': [choice], 'usage': usage})}\n\n"
    yield "data: [DONE]\n\n"


def _responses(exchange: Exchange, number: int, _body: Json) -> Iterator[str]:
    step, tokens = exchange.step, exchange.size // 4
    item: Json = {"id": f"item_{number}"}
    call = {"call_id": f"call_{number}", "name": step.tool}
    if not step.tool:
        content = [{"type": "output_text", "text": step.text, "annotations": []}]
        item |= {"type": "message", "role": "assistant", "content": content}
    elif isinstance(step.arguments, str):
        item |= {"type": "custom_tool_call", **call, "input": step.arguments}
    else:
        item |= {"type": "function_call", **call, "arguments": json.dumps(step.arguments)}
    usage = {"input_tokens": tokens, "output_tokens": 5, "total_tokens": tokens + 5}
    events = [
        {"type": "response.created", "response": {"id": f"resp_{number}"}},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}},
    ]
    for event in events:
        yield f"event: {event['type']}\ndata: {json.dumps(event)}\n\n"
