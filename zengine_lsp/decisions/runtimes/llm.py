"""The fast chat model as a decision model. Its confidence is its own word, and not calibrated."""

import json
from contextlib import suppress
from typing import Any

from zengine_lsp.context.request import side_request
from zengine_lsp.decisions.answers import Chances
from zengine_lsp.decisions.questions import NO, YES, DecisionQuestion, State
from zengine_lsp.decisions.runtime import AskChatModel, NoAnswerError
from zengine_lsp.decisions.runtimes.wire import ordered_state

_LONGEST_ENDING = 2000
"""The verdict is looked for in this many characters at the end, after any thinking aloud."""
_TIE_BREAK = 1e-6


async def chances_from_chat_model(
    ask: AskChatModel, question: DecisionQuestion, state: State
) -> Chances:
    asked = {
        "question": question.text,
        "answers": dict(question.options),
        "state": ordered_state(question, state),
    }
    text = await ask(side_request("decision", json.dumps(asked, ensure_ascii=False)))
    try:
        verdict = _last_verdict(text[-_LONGEST_ENDING:])
        chosen = _answer_named(verdict["answer"], question)
        confidence = _share(verdict["confidence"])
    except (ValueError, LookupError):
        raise NoAnswerError(
            "The chat model did not answer in the JSON asked for. Try another `model.fast`.",
            "malformed",
        ) from None
    # An answer that the model doubts says nothing in favour of the others.
    count = len(set(question.answers))
    confidence = max(confidence, 1 / count + _TIE_BREAK)
    rest = (1 - confidence) / (count - 1)
    return {answer: confidence if answer == chosen else rest for answer in question.answers}


def _last_verdict(text: str) -> Any:
    decoder = json.JSONDecoder()
    start = len(text)
    while (start := text.rfind("{", 0, start)) >= 0:
        with suppress(ValueError, RecursionError):
            found, _ = decoder.raw_decode(text, start)
            if "answer" in found:
                return found
    raise ValueError("no verdict")


def _answer_named(given: object, question: DecisionQuestion) -> str:
    if given in question.answers:
        return str(given)
    spelled = {"true": YES, "false": NO} if YES in question.answers else {}
    spelled |= {answer.casefold(): answer for answer in question.answers}
    return spelled[str(given).strip().casefold()]


def _share(given: object) -> float:
    """Small models write 90 or "90%" for 0.9. A bare number up to 10 may be on any scale."""
    written = str(given).strip()
    number = float(written.removesuffix("%"))
    share = number / 100 if written.endswith("%") or number > 10 else number
    if not 0 <= share <= 1:
        raise ValueError("not a probability")
    return share
