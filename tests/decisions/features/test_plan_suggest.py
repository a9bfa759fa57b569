import pytest

from tests.support.model_server import say

LARGE = "Move every service from the old queue to the new one"


@pytest.fixture
def suggesting(decide):
    async def start_chat(feature="on", answer="yes", mode="default"):
        features, answers = {"plan_suggest": feature}, {"large_change": answer}
        return await decide(features=features, answers=answers, mode=mode, fallback=say("OK"))

    return start_chat


async def test_the_card_waits_for_nobody_and_its_click_switches_to_plan_mode(suggesting):
    chat = await suggesting()
    assert (await chat.run(LARGE))["outcome"] == "completed"
    assert chat.snapshot()["status"]["mode"] == "default"
    card = await chat.answer("planMode")
    assert card["title"] == "This looks like a large change. Plan first?"
    assert [action["label"] for action in card["actions"]] == ["Plan first", "Not now"]
    assert chat.snapshot()["status"]["mode"] == "plan"
    assert (await chat.traced())[-1].click == "planMode"


async def test_the_card_survives_reopening_and_not_now_ends_the_offers(suggesting):
    chat = await suggesting()
    await chat.run(LARGE)
    await chat.window.engine.close(chat.id)
    again = await chat.window.open(chat.id)
    [card] = again.snapshot()["cards"]
    await again.send("card/resolve", cardId=card["id"], action="dismiss")
    await chat.window.engine.close(chat.id)
    again = await chat.window.open(chat.id)
    await again.finished()
    await again.run(LARGE)
    assert len(chat.of("cardOpened")) == 1


async def test_the_card_lapses_when_the_next_turn_starts(suggesting):
    chat = await suggesting()
    await chat.run(LARGE)
    await chat.run("Thanks")
    assert chat.snapshot()["cards"] == []


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("Move every service to the new queue", {}),
        (LARGE, {"mode": "acceptEdits"}),
        (LARGE, {"answer": "unsure"}),
    ],
)
async def test_there_is_no_card_for_few_words_another_mode_or_a_doubt(suggesting, text, options):
    chat = await suggesting(**options)
    await chat.run(text)
    assert chat.of("cardOpened") == []


@pytest.mark.parametrize(("mode", "traced"), [("shadow", ["offer Plan mode"]), ("off", [])])
async def test_shadow_and_off_show_no_card(suggesting, mode, traced):
    chat = await suggesting(mode)
    await chat.run(LARGE)
    assert [each.advice for each in await chat.traced()] == traced
    assert chat.of("cardOpened") == []
