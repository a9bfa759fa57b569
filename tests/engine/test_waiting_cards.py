"""What the user can do while a card waits, and with a message that waits in the queue."""

import pytest

from tests.support.model_server import Hold, call, reply, say
from tests.support.watching import bash, edit, plan, reached, read, until, write
from zengine_lsp.protocol.base import UserError

TWO_FILES = reply(plan("First :: Write a", "Second :: Write b"), write("a"), write("b"))


def names(project):
    return sorted(path.name for path in project.iterdir())


async def paused_at_card(start):
    chat = await start(TWO_FILES, fallback=say("Ok."), mode="default")
    await chat.submit("Go")
    card = await chat.card()
    await chat.send("plan/pause")
    assert chat.snapshot()["status"]["phase"] == "paused"
    return chat, card, await chat.paused()


@pytest.mark.parametrize("change", [("#1 [>] First :: Write a\n", ""), ("First", "Be brief")])
async def test_the_plan_opens_at_once_and_changing_the_cards_step_withdraws_it(
    start, project, change
):
    chat, card, document = await paused_at_card(start)
    document.write_text(document.read_text().replace(*change).replace("#2 [ ]", "#2 [-]"))
    await chat.send("plan/resume")
    await chat.finished()
    assert chat.of("cardClosed")[0]["cardId"] == card["id"]
    assert names(project) == []


async def test_an_answer_during_the_pause_waits_for_the_edits(start, project):
    chat, card, document = await paused_at_card(start)
    await chat.send("card/resolve", cardId=card["id"], action="allow")
    document.write_text("#2 [ ] Second :: Write b\n")
    await chat.send("plan/resume")
    await chat.answer("allow")
    await chat.finished()
    assert names(project) == ["b"]


async def test_the_card_outlasts_a_pause_that_changes_nothing(start, project):
    chat, card, _ = await paused_at_card(start)
    await chat.send("plan/resume")
    await chat.send("card/resolve", cardId=card["id"], action="allow")
    await chat.answer("deny")
    await chat.finished()
    assert names(project) == ["a"]


async def test_a_cancel_ends_the_pause_too(start):
    chat, _, _ = await paused_at_card(start)
    await chat.send("chat/cancel")
    await chat.finished()
    assert "planUri" not in chat.snapshot()["status"]


@pytest.mark.parametrize(
    ("mode", "asking"),
    [
        ("default", write("a")),
        ("default", bash("touch a")),
        ("default", read("../outside.txt")),
        ("default", call("AskUserQuestion", questions=[{"question": "A?", "options": ["x", "y"]}])),
        ("plan", call("ExitPlanMode", plan="Write a.")),
    ],
)
async def test_steering_takes_the_place_of_the_card_and_approves_nothing(
    start, project, mode, asking
):
    (project.parent / "outside.txt").write_text("PRIVATE")
    chat = await start(reply(plan(asking.name), asking), fallback=say("Ok."), mode=mode)
    await chat.submit("Ask me first")
    await chat.card()
    await chat.submit("Use tabs instead")
    await chat.finished()
    assert "Use tabs instead" in chat.model.requests[1].last
    assert "PRIVATE" not in chat.model.requests[-1].text
    assert names(project) == []
    assert chat.snapshot()["status"]["mode"] == mode


async def test_a_held_message_waits_past_the_turn_and_is_sent_as_edited(start):
    hold = Hold()
    chat = await start(say("One.", hold=hold), say("Two."))
    await chat.submit("Go")
    await reached(hold.reached)
    await chat.submit("old words")
    [queued] = chat.snapshot()["queue"]
    await chat.send("chat/holdQueued", messageId=queued["id"])
    hold.release()
    await chat.finished()
    assert chat.snapshot()["queue"] == [queued]

    await chat.send("chat/editQueue", queue=[queued | {"text": "new words"}])
    await chat.finished()
    assert "new words" in chat.model.requests[-1].last
    assert "old words" not in chat.model.requests[-1].text
    with pytest.raises(UserError, match="already reached the model"):
        await chat.send("chat/holdQueued", messageId=queued["id"])


ROWS = "".join(f"row {number}\n" for number in range(20))
PROPOSED = ROWS.replace("row 2\n", "two\n").replace("row 15\n", "fifteen\n")


@pytest.mark.parametrize("proposal", [write("a", PROPOSED), edit("a", ROWS, PROPOSED)])
@pytest.mark.parametrize("typed", ["row 0\n", "row 3\n", "row 15\n"])
async def test_chosen_hunks_are_applied_after_typing_elsewhere(start, project, proposal, typed):
    script = reply(plan("Edit a"), read("a")), reply(proposal), say("Ok.")
    chat = await start(*script, files={"a": ROWS}, mode="default")
    await chat.submit("Change a")
    card = await chat.card()
    (project / "a").write_text(ROWS.replace(typed, "mine\nmore\n"))
    await chat.send("card/resolve", cardId=card["id"], action="allow", hunks=[0])
    await chat.finished()
    expected = ROWS.replace(typed, "mine\nmore\n").replace("row 2\n", "two\n")
    assert (project / "a").read_text() == expected


async def test_typing_in_a_chosen_hunk_wins_and_the_model_learns_what_was_rejected(start, project):
    script = reply(plan("Edit a"), read("a")), reply(write("a", PROPOSED))
    chat = await start(*script, fallback=say("Ok."), files={"a": ROWS}, mode="default")
    await chat.submit("Change a")
    card = await chat.card()
    (project / "a").write_text(ROWS.replace("row 2\n", "mine\n"))
    await chat.send("card/resolve", cardId=card["id"], action="allow", hunks=[0])
    await chat.finished()
    assert (project / "a").read_text() == ROWS.replace("row 2\n", "mine\n")
    assert "Rejected:\n@@ -16,1 +16,1 @@\n-row 15\n+fifteen" in chat.model.requests[2].last


async def test_a_proposals_card_follows_its_document_and_no_internal_name_shows(start):
    chat = await start(reply(call("ExitPlanMode", plan="Use a list.")), say("Ok."), mode="plan")
    await chat.submit("How?")
    card = await chat.card()
    document = next(chat.face.folder.rglob("proposal.md")).resolve()
    chat.window.engine.text_changed(document, "Use a set.\n")
    again = await chat.answer("approve")
    assert (again["id"], again["preview"]["text"]) == (card["id"], "Use a set.")
    await until(lambda: chat.calls)
    assert chat.of("toolFinished")[0]["item"]["label"] == "Proposal"
