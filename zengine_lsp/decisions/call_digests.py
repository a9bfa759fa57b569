"""Summarises a tool call, and the user's request behind it, for the decision model."""

import json
from collections.abc import Iterator

from zengine_lsp.decisions.questions import State
from zengine_lsp.decisions.seams.calls import CallView
from zengine_lsp.decisions.text import MOST_WORDS_OF_A_REPLY, word_count
from zengine_lsp.protocol.base import JsonObject
from zengine_lsp.protocol.tools import FILE_WRITING_TOOLS

_LONGEST_INPUT = 8000
_LONGEST_REQUEST = 2000


def call_state(call: CallView, new_text: int) -> State:
    """`new_text` is how many characters of an edit are shown."""
    return {
        "input": _both_ends(_input_of(call, new_text), _LONGEST_INPUT),
        "tool": call.tool,
        "request": _both_ends(_request_of(call), _LONGEST_REQUEST),
    }


def _input_of(call: CallView, new_text: int) -> str:
    if call.access.tool == "Bash":
        return call.access.subject or ""
    if call.tool not in FILE_WRITING_TOOLS:
        return json.dumps(call.arguments, ensure_ascii=False, separators=(",", ":"))
    edits = call.arguments.get("edits", [call.arguments])
    written = "\n".join(line for edit in edits for line in _new_lines(edit, new_text))
    return f"{call.title}\n{written[:new_text]}".rstrip()


def _new_lines(edit: JsonObject, most: int) -> Iterator[str]:
    """An edit repeats the lines around its change, and those say nothing of what it does."""
    old = edit.get("old_string", "")
    new = edit.get("new_string") or edit.get("content") or edit.get("new_source") or ""
    kept = {line.strip() for line in old.splitlines()}
    lines = (line.strip() for line in new[: len(old) + 4 * most].splitlines())
    return (line for line in lines if line and line not in kept)


def _request_of(call: CallView) -> str:
    """Returns the user's request. A reply like `yes, do it` stands for the message before it."""
    words = [text for text in call.words if text.strip()]
    if call.earlier and sum(map(word_count, words)) <= MOST_WORDS_OF_A_REPLY:
        offer = [call.agent_last] if call.agent_last.endswith("?") else []
        words = [call.earlier[-1], *offer, *words]
    return "\n".join(words)


def _both_ends(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most // 2]}\n{text[-most // 2 :]}"
