import pytest

from tests.support.model_server import say

REQUEST = "Export the monthly sales report for the board"
FILES = {
    f".claude/skills/report{number}/SKILL.md": f"---\ndescription: Report {number}\n---\nDo.\n"
    for number in range(7)
} | {
    ".claude/skills/poetry/SKILL.md": "---\ndescription: Composes verse\n---\nDo.\n",
    ".claude/agents/exporter.md": "---\ndescription: Exports monthly sales\n---\nDo.\n",
}


@pytest.fixture
def hinting(decide):
    async def start_chat(mode="on"):
        answers = {"capability_fits": "yes"}
        return await decide(
            features={"hints": mode}, answers=answers, files=FILES, fallback=say("OK")
        )

    return start_chat


async def test_the_six_closest_are_asked_about_and_two_are_named_once(hinting):
    chat = await hinting()
    await chat.run(REQUEST)
    names = [state["name"] for state in chat.decisions.states("capability_fits")]
    assert len(names) == 6
    assert "poetry" not in names
    assert "a fit for the subagent exporter and the skill report0." in chat.model.requests[0].text
    await chat.run(REQUEST)
    assert "a fit for the skill report1 and the skill report2." in chat.model.requests[1].last


async def test_a_skill_that_shares_no_word_is_asked_about_if_there_is_room(decide):
    files = {path: text for path, text in FILES.items() if "poetry" in path}
    answers = {"capability_fits": lambda state: "yes" if state["name"] == "poetry" else "no"}
    chat = await decide(say("OK"), features={"hints": "on"}, answers=answers, files=files)
    await chat.run("Write a haiku about the release")
    assert "a fit for the skill poetry." in chat.model.requests[0].text


async def test_a_message_of_under_five_words_gets_no_hint(hinting):
    chat = await hinting()
    await chat.run("Export the sales report")
    assert chat.decisions.asked == []


@pytest.mark.parametrize(("mode", "traced"), [("shadow", 1), ("off", 0)])
async def test_shadow_and_off_name_nothing(hinting, mode, traced):
    chat = await hinting(mode)
    await chat.run(REQUEST)
    assert len([each for each in await chat.traced() if each.advice]) == traced
    assert "a fit for" not in chat.model.requests[0].text
