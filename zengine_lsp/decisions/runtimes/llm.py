"""The fast chat model as a decision model. Its confidence is its own word, and not calibrated."""

import json
import re

from zengine_lsp.context.request import side_request
from zengine_lsp.decisions.answers import Chances
from zengine_lsp.decisions.questions import Question, State
from zengine_lsp.decisions.runtime import AskChatModel, NoAnswerError

_OBJECT = re.compile(r"\{[^{}]*\}")


async def chances_from_chat_model(ask: AskChatModel, question: Question, state: State) -> Chances:
    asked = {"question": question.text, "answers": dict(question.options), "state": dict(state)}
    text = await ask(side_request("decision", json.dumps(asked, ensure_ascii=False)))
    try:
        given = json.loads(_OBJECT.findall(text)[-1])
        spelled = {answer.casefold(): answer for answer in question.answers}
        chosen = spelled[str(given["answer"]).strip().casefold()]
        confidence = float(given["confidence"])
    except (ValueError, LookupError, TypeError) as error:
        raise NoAnswerError("The chat model did not answer in JSON.", "malformed") from error
    # An answer that the model doubts says nothing in favour of the others.
    confidence = max(confidence, 1 / len(spelled))
    rest = (1 - confidence) / (len(spelled) - 1)
    return {answer: confidence if answer == chosen else rest for answer in question.answers}
