import pytest

from tests.support.decision_server import FAIRLY
from tests.support.model_server import reply, say
from tests.support.watching import bash, plan, until
from zengine_lsp.decisions.trace import read_decisions

LEVELS = {
    "touch low": "low",
    "touch normal": "normal",
    "touch unrated": "unsure",
    "touch high": "high",
}
HOOK = '[[hooks.Notification]]\ncommand = "cat >> heard.txt; echo >> heard.txt"\n'


@pytest.fixture
def waiting(decide):
    """Four chats, each waiting on one command."""

    async def open_chats(mode):
        script = [reply(plan("Bash"), bash(command)) for command in LEVELS]
        answers = {"urgency": lambda state: LEVELS[state["text"]]}
        features = {"inbox_priority": mode}
        first = await decide(*script, features=features, answers=answers, settings=HOOK, mode=None)
        chats = [first, *[await first.window.open() for _ in range(3)]]
        for chat in chats:
            await chat.submit("Go")
            await chat.card()
            trace = chat.context.advisers.trace
            await until(lambda trace=trace: mode == "off" or read_decisions(trace))
        return chats

    return open_chats


def order(chat):
    return [entry.card.preview.text for entry in chat.window.engine.inbox().entries]


async def heard_from(project, count):
    path = project / "heard.txt"
    await until(lambda: path.exists() and path.read_text().count("session_id") >= count)
    return path.read_text()


@pytest.mark.parametrize("doubtful", ["unsure", FAIRLY + "low"])
async def test_the_inbox_is_sorted_and_only_high_or_unrated_cards_notify(
    waiting, project, monkeypatch, doubtful
):
    monkeypatch.setitem(LEVELS, "touch unrated", doubtful)
    monkeypatch.setattr("zengine_lsp.engine.inbox.QUIET_SECONDS", 3600)
    chats = await waiting("on")
    heard = await heard_from(project, 2)
    assert [chat.id in heard for chat in chats] == [False, False, True, True]
    assert order(chats[0]) == ["touch high", "touch normal", "touch unrated", "touch low"]


async def test_a_routine_card_that_is_left_open_notifies_in_the_end(waiting, project, monkeypatch):
    monkeypatch.setattr("zengine_lsp.engine.inbox.QUIET_SECONDS", 0.1)
    chats = await waiting("on")
    heard = await heard_from(project, 4)
    assert all(chat.id in heard for chat in chats)


@pytest.mark.parametrize("mode", ["shadow", "off"])
async def test_in_shadow_and_off_every_card_notifies_in_the_usual_order(waiting, project, mode):
    chats = await waiting(mode)
    heard = await heard_from(project, 4)
    assert all(chat.id in heard for chat in chats)
    assert order(chats[0]) == list(LEVELS)


async def test_a_warning_is_rated_and_listed_until_it_is_dismissed(decide):
    chat = await decide(say("OK"), features={"inbox_priority": "on"}, answers={"urgency": "high"})
    await chat.submit("/nonsense")
    [entry] = await until(lambda: chat.window.engine.inbox().entries)
    assert "There is no command /nonsense" in entry.card.title
    await chat.send("card/resolve", cardId=entry.card.id, action="dismiss")
    assert chat.window.engine.inbox().entries == ()
    assert "There is no command" in chat.snapshot()["items"][-1]["text"]
