import pytest

from tests.support.model_server import Hold, http_error, say
from tests.support.watching import reached, until
from zengine_lsp.decisions.trace import read_decisions


def mood(chat):
    return chat.snapshot()["status"]["pet"]["mood"]


async def judged(chat):
    await until(lambda: read_decisions(chat.context.advisers.trace))


@pytest.mark.parametrize(
    ("tone", "expected"),
    [
        ("done_well", "proud"),
        ("smooth", "content"),
        ("struggling", "relieved"),
        ("blocked", "confused"),
    ],
)
async def test_the_pet_takes_the_tone_of_the_turn(decide, tone, expected):
    chat = await decide(say("Done."), features={"pet_mood": "on"}, answers={"turn_tone": tone})
    await chat.run("Go")
    await until(lambda: mood(chat) == expected)
    facts = "completed, unverified, 0 calls, 0 failed, 0 refused, 0 files changed"
    assert chat.decisions.states("turn_tone") == [{"facts": facts, "text": "Done."}]


async def test_the_pet_never_belies_a_failure(decide):
    chat = await decide(http_error(403), features={"pet_mood": "on"}, answers={"*": "done_well"})
    await chat.run("Go")
    await judged(chat)
    assert [each.advice for each in await chat.traced()] == ["look worried"]
    assert mood(chat) == "worried"


async def test_a_turn_that_the_user_stopped_is_not_judged(decide):
    hold = Hold()
    script = say("Half", hold=hold), say("Whole.")
    chat = await decide(*script, features={"pet_mood": "on"}, answers={"*": "done_well"})
    await chat.submit("Go")
    await reached(hold.reached)
    await chat.send("chat/cancel")
    await chat.finished()
    await chat.run("Again")
    await judged(chat)
    assert [state["text"] for state in chat.decisions.states("turn_tone")] == ["Whole."]


@pytest.mark.parametrize("mode", ["shadow", "off"])
async def test_in_shadow_and_off_the_usual_mood_holds(decide, mode):
    chat = await decide(say("Done."), features={"pet_mood": mode}, answers={"*": "done_well"})
    await chat.run("Go")
    if mode == "shadow":
        await judged(chat)
    assert [each.advice for each in await chat.traced()] == ["look proud"] * (mode == "shadow")
    assert mood(chat) == "happy"
