"""Ollama's native chat API, as the scripted model speaks it."""

import json

from tests.support.model_server.history import History, require
from tests.support.model_server.wire import fragments

CONTENT_TYPE = "application/x-ndjson"
KEEP_ALIVE = b"\n"


def error(message):
    return {"error": message}


def read(body, headers):
    history = History()
    for tool in body.get("tools", []):
        function = tool["function"]
        history.tools.append((function["name"], function["description"], function["parameters"]))
    # Calls have no ids in this API: results answer them in order.
    waiting = []
    for position, message in enumerate(body["messages"]):
        role = message["role"]
        parts = [message.get("content"), *("[image]" for _ in message.get("images", []))]
        text = "\n".join(part for part in parts if part)
        if role == "system":
            history.system = text
        elif role == "tool":
            require(waiting, f"messages.{position}: a tool result with no call")
            call_id, name = waiting.pop(0)
            require(message.get("tool_name") == name, f"messages.{position} must answer {name}")
            history.add_result(call_id, text)
        else:
            require(text or message.get("tool_calls"), f"messages.{position} must not be empty")
            if text:
                history.add_text(role, text)
            for index, call in enumerate(message.get("tool_calls", [])):
                name, arguments = call["function"]["name"], call["function"]["arguments"]
                require(isinstance(arguments, dict), "arguments must be an object")
                waiting.append((f"{position}.{index}", name))
                history.add_call(*waiting[-1], arguments)
    return history


def _line(body, message, **fields):
    message = {"role": "assistant", "content": "", **message}
    chunk = {"model": body["model"], "message": message, "done": False, **fields}
    return json.dumps(chunk).encode() + b"\n"


def opening(reply, body):
    for part in fragments(reply.reasoning):
        yield _line(body, {"thinking": part})
    for part in fragments(reply.text):
        yield _line(body, {"content": part})


def calls(reply, body):
    for call in reply.calls:
        try:
            arguments = json.loads(call.arguments)
        except ValueError:
            arguments = call.arguments
        function = {"name": call.name, "arguments": arguments}
        yield _line(body, {"tool_calls": [{"function": function}]})


def ending(reply, body):
    yield _line(
        body,
        {},
        done=True,
        done_reason="length" if reply.stop == "length" else "stop",
        prompt_eval_count=reply.usage.prompt_tokens,
        eval_count=reply.usage.output_tokens,
    )
