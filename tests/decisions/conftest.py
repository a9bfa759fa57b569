from contextlib import ExitStack

import pytest

from tests.support.decision_server import ScriptedDecisions
from tests.support.environment import PATIENT
from zengine_lsp.decisions.trace import read_decisions


@pytest.fixture
def deadline_from_the_settings(environment, monkeypatch):
    """The variable would override the deadlines that tests give a scripted decision model."""
    for name in PATIENT:
        monkeypatch.delenv(name)
        del environment[name]


@pytest.fixture
def decision_models(deadline_from_the_settings):
    with ExitStack() as stack:
        yield lambda answers: stack.enter_context(ScriptedDecisions(answers))


@pytest.fixture
def decide(decision_models, start):
    """As `start`, with `features` in the modes given and a decision model that gives `answers`.

    The chat gains that model as `decisions`, and `traced(feature)`, which waits for Shadow.
    A test that needs the index starts it.
    """

    async def start_chat(*script, features, answers=(), settings="", timeout_ms=30_000, **more):
        model = decision_models(answers)
        settings = model.settings(features, timeout_ms) + settings
        chat = await start(*script, settings=settings, indexed=False, **more)

        async def traced(feature=None):
            advisers = chat.context.advisers
            await advisers.settled()
            return [
                each for each in read_decisions(advisers.trace) if feature in (None, each.feature)
            ]

        chat.decisions, chat.traced = model, traced
        return chat

    return start_chat
