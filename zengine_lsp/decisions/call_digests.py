"""Summarises a tool call, and the user's request behind it, for the decision model."""

import json
import re
from collections.abc import Iterator

from zengine_lsp.decisions.questions import State
from zengine_lsp.decisions.seams.calls import CallView
from zengine_lsp.decisions.text import (
    MOST_WORDS_OF_A_REPLY,
    closest,
    last_sentence,
    sentences,
    word_count,
)
from zengine_lsp.protocol.base import JsonObject
from zengine_lsp.protocol.tools import FILE_WRITING_TOOLS
from zengine_lsp.text.regex import Regex

_LONGEST_INPUT = 8000
_LONGEST_REQUEST = 2000
_LONGEST_TYPED = 600
"""A longer message is mostly pasted, and its orders are for its own task."""
_GO_AHEAD = r"(go ahead|please do|make it so|go for it|(green light|do it|proceed)\W*$)"
_ORDERS_IT = Regex(rf"\W*(\w+\W+)?{_GO_AHEAD}", re.IGNORECASE)
_ASSENT = Regex(
    rf"\W*(yes|yeah|yep|yup|sure|sounds good|agreed|ok(ay)?\W*$|{_GO_AHEAD})"
    r"(?!\w|.*\b(but|only|not|just)\b)",
    re.IGNORECASE,
)
_DISSENT = Regex(r"^\W*(no(?! problem)|nope|nah|not|don\W?t|wait|later)\b|\bonly\b", re.IGNORECASE)
_POINTS_BACK = Regex(r"\b(do (that|this|it|these|those)|proceed|go ahead)\b", re.IGNORECASE)
_LONGEST_PROPOSAL = 400
_FOR_THE_CHAT = Regex(
    r"\b(from now on|going forward|(after|with) (each|every)|(whenever|every time|each time) you"
    r"|as you go|for the rest of|feel free to|(push|merge)( \w+)? automatically)\b"
    r"|(^|[.!] |\b(you can|please|and) )always\b",
    re.IGNORECASE | re.MULTILINE,
)
_REFUSAL = Regex(r"\b(?:don\W?t|do not|never|stop|no more|no longer)\b([^.;!?\n]*)", re.IGNORECASE)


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
    offer = _offer_taken(call.agent_last, words[0]) if words else []
    if call.earlier and sum(map(word_count, words)) <= MOST_WORDS_OF_A_REPLY:
        words = [call.earlier[-1], *offer, *words]
    elif words and _ASSENT.match(words[0]):
        words = [*offer, *words]
    standing = [each for each in _standing_orders(call) if each not in "\n".join(words)]
    return "\n".join([*standing, *words])


def _offer_taken(said: str, reply: str) -> list[str]:
    """The agent's last question, or the proposal that it ended on if the user plainly agrees.

    An "ok" to a statement only takes note of it, and the statement may well be a warning.
    """
    last = last_sentence(said)
    is_question = last.endswith("?")
    is_proposal = _POINTS_BACK.search(last) if is_question else _ORDERS_IT.match(reply)
    if is_proposal and _ASSENT.match(reply):
        return [said[-_LONGEST_PROPOSAL:]]
    return [last] if is_question and not _DISSENT.search(reply) else []


def _standing_orders(call: CallView) -> Iterator[str]:
    """Earlier sentences such as "push after every commit", unless the user has taken them back."""
    for place, message in enumerate(call.earlier):
        if len(message) > _LONGEST_TYPED or not _FOR_THE_CHAT.search(message):
            continue
        refusals = _REFUSAL.findall("\n".join([*call.earlier[place + 1 :], *call.words]))
        for sentence in filter(_FOR_THE_CHAT.search, sentences(message)):
            if not closest(sentence, refusals, str, 1):
                yield sentence


def _both_ends(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most // 2]}\n{text[-most // 2 :]}"
