from contextlib import ExitStack

import pytest

from tests.support.decision_server import ScriptedDecisions
from zengine_lsp.decisions.trace import read_decisions


@pytest.fixture(autouse=True)
def features_allowed(environment, monkeypatch):
    monkeypatch.delenv("ZENGINE_DECISIONS")
    del environment["ZENGINE_DECISIONS"]


@pytest.fixture
def decision_models():
    with ExitStack() as stack:
        yield lambda answers: stack.enter_context(ScriptedDecisions(answers))


@pytest.fixture
def decide(decision_models, start):
    """As `start`, with `features` in the modes given and a decision model that gives `answers`.

    The chat gains that model as `decisions`, and `traced(feature)`, which waits for Shadow.
    """

    async def start_chat(*script, features, answers=(), settings="", timeout_ms=30_000, **more):
        model = decision_models(answers)
        chat = await start(
            *script, settings=model.settings(features, timeout_ms) + settings, **more
        )

        async def traced(feature=None):
            advisers = chat.actor.desk.advisers
            await advisers.settled()
            return [
                each for each in read_decisions(advisers.trace) if feature in (None, each.feature)
            ]

        chat.decisions, chat.traced = model, traced
        return chat

    return start_chat
