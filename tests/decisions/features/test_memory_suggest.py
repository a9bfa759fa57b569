import pytest

from tests.support.model_server import say
from zengine_lsp.protocol.base import UserError

MESSAGE = "Add the date library. Always use pnpm here.\n```\nAlways print this\n```"
ANSWERS = {"standing_rule": lambda state: "yes" if "Always" in state["text"] else "no"}


@pytest.fixture
def suggesting(decide):
    async def start_chat(mode="on", **more):
        features = {"memory_suggest": mode}
        return await decide(features=features, answers=ANSWERS, fallback=say("OK"), **more)

    return start_chat


@pytest.mark.parametrize(
    ("action", "name"), [("saveRule", "AGENTS.md"), ("saveLocalRule", "AGENTS.local.md")]
)
async def test_a_click_appends_the_sentence_that_set_the_rule(suggesting, project, action, name):
    chat = await suggesting()
    await chat.run(MESSAGE)
    assert not (project / name).exists()
    card = await chat.answer(action)
    assert card["title"] == "Remember this for next time?"
    labels = [each["label"] for each in card["actions"]]
    assert labels == ["Save to AGENTS.md", "Save just for me", "Not now"]
    assert (project / name).read_text() == "- Always use pnpm here.\n"
    assert len(chat.decisions.asked) == 2


async def test_a_request_to_save_a_rule_saves_the_rule_alone(suggesting, project):
    chat = await suggesting()
    await chat.run("Can you note in CLAUDE.md that we Always squash?")
    await chat.answer("saveRule")
    assert (project / "AGENTS.md").read_text() == "- we Always squash\n"


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("Tags are signed here. Please add that to AGENTS.md.", "Tags are signed here."),
        ("we deploy from main, remember that", "we deploy from main"),
        ("Seeds go in db/seed. Record as a lesson in api/AGENTS.md", "Seeds go in db/seed."),
        ("put a note in AGENTS.md - mocks live beside tests", "mocks live beside tests"),
        ("Could you put this in CLAUDE.md?", None),
        ("write the release steps into AGENTS.md", None),
    ],
)
async def test_a_bare_request_to_remember_is_about_the_words_before_it(decide, text, rule):
    features, answers = {"memory_suggest": "on"}, {"standing_rule": "yes"}
    chat = await decide(features=features, answers=answers, fallback=say("OK"))
    await chat.run(text)
    assert [each["card"]["text"] for each in chat.of("cardOpened")] == ([rule] if rule else [])


async def test_a_message_that_only_says_remember_that_offers_the_one_before(decide):
    features = {"memory_suggest": "on"}
    answers = {"standing_rule": lambda state: "yes" if "remember" in state["text"] else "no"}
    chat = await decide(features=features, answers=answers, fallback=say("OK"))
    await chat.run("Tags are signed here.")
    await chat.run("remember that")
    assert (await chat.card())["text"] == "Tags are signed here."


async def test_a_pasted_plan_or_leave_for_once_is_not_offered_whatever_the_model_says(decide):
    features, answers = {"memory_suggest": "on"}, {"standing_rule": "yes"}
    chat = await decide(features=features, answers=answers, fallback=say("OK"))
    await chat.run("# Plan\n## Steps\nAlways close the file first.\n## Checks\nRun the suite.")
    await chat.run("You have permission to skip the hooks. Feel free to force push.")
    assert chat.of("cardOpened") == []


async def test_not_now_saves_nothing_and_the_rule_is_not_offered_again(suggesting, project):
    chat = await suggesting()
    await chat.run(MESSAGE)
    await chat.answer("dismiss")
    await chat.run(MESSAGE)
    assert len(chat.of("cardOpened")) == 1
    assert list(project.iterdir()) == []


async def test_a_rule_that_is_in_the_file_is_not_offered(suggesting):
    chat = await suggesting(files={"AGENTS.md": "* always use `pnpm` here\n"})
    await chat.run(MESSAGE)
    assert chat.of("cardOpened") == []


async def test_a_rule_that_cannot_be_saved_keeps_its_card(suggesting):
    chat = await suggesting(settings='permissions.deny = ["Edit(AGENTS.md)"]')
    await chat.run(MESSAGE)
    with pytest.raises(UserError, match=r"AGENTS\.md"):
        await chat.answer("saveRule")
    assert len(chat.snapshot()["cards"]) == 1


@pytest.mark.parametrize(("mode", "traced"), [("shadow", ["offer to save a rule"]), ("off", [])])
async def test_shadow_and_off_show_no_card(suggesting, mode, traced):
    chat = await suggesting(mode)
    await chat.run(MESSAGE)
    assert [each.advice for each in await chat.traced()] == traced
    assert chat.of("cardOpened") == []
