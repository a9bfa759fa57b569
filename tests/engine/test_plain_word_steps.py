"""A line of plain words in the plan is a step, whose tool the model picks."""

import pytest

from tests.support.model_server import Hold, reply, say
from tests.support.watching import bash, incidents, plan, reached, read, write


async def with_step(start, words, *calls, first="Look :: Read", removed=False):
    hold = Hold()
    script = reply(plan(first), read("a.txt")), reply(read("a.txt", limit=1), hold=hold)
    chat = await start(*script, reply(*calls), fallback=say("Ok."), files={"a.txt": "a\n"})
    await chat.submit("Have a look")
    await reached(hold.reached)
    await chat.edit_plan({"type": "add", "text": words})
    if removed:
        await chat.edit_plan({"type": "remove", "step": 2})
    hold.release()
    return chat


@pytest.mark.parametrize(
    ("words", "made", "tool"),
    [
        ("Write down what you found", write("notes.md"), "Edit"),
        ("Schreib es auf", write("notes.md"), "Edit"),
        ("Make a note", bash("sh -c 'date > notes.md'"), "Bash"),
    ],
)
async def test_the_model_picks_the_tool_and_no_card_is_needed(start, project, words, made, tool):
    chat = await with_step(start, words, made)
    assert incidents(await chat.finished()) == ""
    assert (project / "notes.md").exists()
    assert words in chat.model.requests[2].last
    assert (chat.steps[-1]["tool"], chat.steps[-1]["status"]) == (tool, "done")


async def test_it_lets_in_only_the_kind_of_change_that_was_picked(start):
    chat = await with_step(start, "Write it down", write("notes.md"), bash("git init"))
    assert (await chat.card())["kind"] == "lateStep"


async def test_it_is_not_passed_over_in_silence(start):
    chat = await with_step(start, "Update the docs", read("a.txt", offset=1))
    assert 'step 2 "Update the docs"' in incidents(await chat.finished())


@pytest.mark.parametrize(
    ("words", "first", "made"),
    [
        ("Write notes.md", "Edit", write("notes.md")),
        ("Write notes.md", "Bash", bash("touch notes.md")),
        ("Write it down", "Read", write("notes.md")),
        ("Then git init", "Bash", bash("git init")),
    ],
)
async def test_removing_it_revokes_what_it_names_and_what_no_step_covers(
    start, project, words, first, made
):
    chat = await with_step(start, words, made, first=first, removed=True)
    assert "you removed step 2" in incidents(await chat.finished())
    assert [path.name for path in project.iterdir()] == ["a.txt"]


async def test_the_other_steps_go_on_after_its_removal(start, project):
    chat = await with_step(start, "Write notes.md", write("b.txt"), first="Edit", removed=True)
    await chat.finished()
    assert (project / "b.txt").exists()
