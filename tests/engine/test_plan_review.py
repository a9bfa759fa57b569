"""Pausing, editing and drafting a plan."""

import pytest

from tests.support.model_server import Hold, call, reply, say
from tests.support.watching import bash, incidents, plan, reached, read, write
from zengine_lsp.protocol.base import UserError

FILES = {"a.txt": "alpha\n", "b.txt": "beta\n"}


async def paused(start, *first_calls, then=(), pause="plan/pause", **options):
    """A chat that was paused while its plan was being drafted, and its plan document."""
    hold = Hold()
    chat = await start(reply(*first_calls, hold=hold), *then, files=FILES, **options)
    await chat.submit("Go")
    await reached(hold.reached)
    await (chat.submit(pause) if pause.startswith("/") else chat.send(pause))
    hold.release()
    return chat, await chat.paused()


async def resume_with(chat, document, text):
    document.write_text(text)
    await chat.send("plan/resume")
    return await chat.finished()


@pytest.mark.parametrize("pause", ["plan/pause", "/plan pause"])
async def test_a_pause_while_drafting_lands_before_the_first_step(start, project, pause):
    steps = plan("Look :: Read a.txt", "Save :: Write c.txt")
    chat, document = await paused(start, steps, read("a.txt"), pause=pause)
    assert document.read_text() == "#1 [ ] Look :: Read a.txt\n#2 [ ] Save :: Write c.txt\n"
    assert document.suffix == ".zplan"
    assert not document.is_relative_to(project)
    assert (chat.calls, chat.snapshot()["status"]["phase"]) == ([], "paused")


async def test_a_pause_during_a_call_lands_after_its_batch(start):
    chat = await start(reply(plan("Write", "Bash"), write("c.txt")), mode="default")
    await chat.submit("Go")
    card = await chat.card()
    await chat.send("plan/pause")
    await chat.send("card/resolve", cardId=card["id"], action="allow")
    assert (await chat.paused()).read_text().startswith("#1 [>] Write")
    assert len(chat.model.requests) == 1


async def test_resuming_an_untouched_plan_changes_nothing(start, project):
    chat, document = await paused(start, plan("Write"), write("c.txt"), then=[say("Ok.")])
    await resume_with(chat, document, document.read_text())
    assert (project / "c.txt").exists()
    assert "edited" not in chat.model.requests[1].last


async def test_review_on_opens_the_plan_before_every_pass_until_it_is_off(start):
    chat = await start(
        reply(plan("Read a.txt", "Write", "Bash"), read("a.txt"), write("c"), write("d")),
        reply(bash("touch e")),
        say("Ok."),
        files=FILES,
    )
    await chat.submit("/plan review on")
    await chat.submit("Go")
    await chat.paused()
    assert chat.calls == []
    await chat.send("plan/resume")
    await chat.paused()
    assert chat.calls == [("Read", "ok")]
    await chat.submit("/plan review off")
    await chat.send("plan/resume")
    await chat.finished()
    assert (len(chat.of("planPaused")), len(chat.calls)) == (2, 4)


async def test_an_added_step_runs_with_no_card_and_is_owed(start, project):
    then = [say("Done."), reply(bash("touch extra")), say("Now done.")]
    chat, document = await paused(start, plan("Read"), read("a.txt"), then=then)
    await resume_with(chat, document, document.read_text() + "Mark it :: shell touch extra\n")
    assert "Mark it :: Bash touch extra" in chat.model.requests[1].last
    assert (project / "extra").exists()
    assert chat.of("cardOpened") == []


async def test_a_reworded_step_still_runs_with_a_call_written_for_the_new_words(start, project):
    then = [reply(write("c.txt", "LOUD")), say("Ok.")]
    chat, document = await paused(start, plan("Greet :: Write c.txt"), write("c.txt"), then=then)
    finished = await resume_with(chat, document, "#1 [ ] Greet loudly :: Write c.txt\n")
    assert "Greet loudly" in chat.model.requests[1].last
    assert (project / "c.txt").read_text() == "LOUD"
    assert finished["incidents"] == []


async def test_a_retargeted_step_fits_its_new_target_only(start, project):
    then = [reply(write("d.txt")), say("Ok.")]
    chat, document = await paused(start, plan("Save :: Write c.txt"), write("c.txt"), then=then)
    await resume_with(chat, document, "#1 [ ] Save :: Write d.txt\n")
    assert [(project / name).exists() for name in ("c.txt", "d.txt")] == [False, True]


async def test_reordered_steps_run_in_the_users_order(start):
    then = [reply(write("d"), write("c")), say("Ok.")]
    chat, document = await paused(start, plan("Write c", "Write d"), write("c"), then=then)
    await resume_with(chat, document, "".join(reversed(document.read_text().splitlines(True))))
    assert chat.calls == [("Write", "denied"), ("Write", "ok"), ("Write", "ok")]
    assert [step["target"] for step in chat.steps] == ["d", "c"]


async def test_a_skipped_step_does_not_run_and_holds_nothing_up(start, project):
    calls = [plan("Bash touch c", "Write d"), bash("touch c"), write("d")]
    chat, document = await paused(start, *calls, then=[say("Ok.")])
    await resume_with(chat, document, document.read_text().replace("#1 [ ]", "#1 [-]"))
    assert [(project / name).exists() for name in "cd"] == [False, True]
    assert chat.statuses == ["skipped", "done"]


async def test_a_document_with_errors_does_not_resume_and_loses_nothing(start):
    chat, document = await paused(start, plan("Read"), read("a.txt"), then=[say("Ok.")])
    document.write_text("#1 [ ] Read :: Read\nhalf a thought ::\n")
    with pytest.raises(UserError, match="line 2: Name a tool"):
        await chat.send("plan/resume")
    assert "half a thought" in document.read_text()
    assert chat.snapshot()["status"]["phase"] == "paused"
    assert (await resume_with(chat, document, "#1 Read :: Read"))["outcome"] == "completed"


async def test_commands_edit_the_document_too_and_keep_what_was_typed(start):
    chat, document = await paused(start, plan("A :: Write a", "B :: Write b", "C :: Write c"))
    document.write_text(document.read_text() + "Typed :: Read\n")
    await chat.edit_plan(
        {"type": "reword", "step": 1, "label": "First"},
        {"type": "retarget", "step": 1, "target": "z"},
        {"type": "move", "step": 3, "before": 1},
        {"type": "skip", "step": 3},
        {"type": "remove", "step": 2},
        {"type": "add", "text": "Sum :: calc", "before": 1},
    )
    assert document.read_text().splitlines() == [
        "#3 [-] C :: Write c",
        "#4 [ ] Sum :: calculate",
        "#1 [ ] First :: Write z",
        "#5 [ ] Typed :: Read",
    ]
    assert [step["id"] for step in chat.steps if step["status"] == "removed"] == [2]


async def test_an_edit_on_a_stale_version_is_refused_whole(start):
    chat, _ = await paused(start, plan("Write a", "Write b"))
    stale = chat.snapshot()["planVersion"]
    await chat.edit_plan({"type": "reword", "step": 1, "label": "New"})
    with pytest.raises(UserError, match="has changed since you saw it"):
        await chat.send("plan/edit", version=stale, edits=[{"type": "remove", "step": 2}])
    with pytest.raises(UserError, match="no step 9"):
        await chat.edit_plan({"type": "remove", "step": 2}, {"type": "skip", "step": 9})
    assert chat.statuses == ["pending", "pending"]


async def test_cancelling_a_paused_turn_ends_the_pause(start):
    chat, _ = await paused(start, plan("Write"), write("c"))
    await chat.send("chat/cancel")
    assert (await chat.finished())["outcome"] == "cancelled"
    assert len(chat.of("planResumed")) == 1
    assert "planUri" not in chat.snapshot()["status"]


async def test_the_users_step_is_never_skipped_silently(start):
    then = [reply(plan("Answer")), reply(plan("Answer", reason="No need.")), say("Ok.")]
    chat, document = await paused(start, plan("Answer"), then=then)
    finished = await resume_with(chat, document, "Mine :: Read b.txt\n")
    assert "Kept: the user set step 2" in chat.model.requests[2].last
    assert 'Your step 2 "Mine" was skipped: No need.' in incidents(finished)


async def drafted(start, text, *script, **options):
    chat = await start(*script, files=FILES, **options)
    await chat.submit("/draft")
    document = await chat.paused()
    assert document.read_text() == ""
    document.write_text(text)
    return chat


async def test_a_draft_runs_in_place_of_the_models_plan_and_only_once(start, project):
    chat = await drafted(
        start,
        "Look :: read a.txt\nAdd :: calc\n",
        reply(read("a.txt"), call("calculate", expression="1+1")),
        say("Two."),
        say("Hello."),
    )
    await chat.run("Go")
    assert "#2 [pending] Add :: calculate" in chat.model.requests[0].last
    assert [(step["tool"], step["status"]) for step in chat.steps] == [
        ("Read", "done"),
        ("calculate", "done"),
    ]
    await chat.run("Hi")
    assert [step["tool"] for step in chat.steps] == ["Answer"]


async def test_the_model_cannot_widen_a_draft(start, project):
    script = [reply(plan("Read a.txt", "Write"), read("a.txt"), write("c")), say("Ok.")]
    chat = await drafted(start, "Look :: Read a.txt\n", *script, attended=False)
    assert "Not in the plan" in incidents(await chat.run("Go"))
    assert not (project / "c").exists()


async def test_a_draft_gets_approvals_pauses_and_reflection(start):
    script = [reply(write("c")), say("Ok.")]
    chat = await drafted(start, "Save :: Write c\n", *script, mode="default")
    await chat.submit("Go")
    card = await chat.card()
    await chat.send("plan/pause")
    await chat.send("card/resolve", cardId=card["id"], action="deny")
    await chat.paused()
    await chat.send("plan/resume")
    await chat.finished()
    assert "Step 1 failed" in chat.model.requests[1].last


async def test_an_unknown_tool_in_a_draft_is_kept_as_written_and_fails(start):
    chat = await drafted(start, "Look it up :: wiki_Search cats\n", say("I could not."))
    finished = await chat.run("Go")
    assert (chat.steps[0]["tool"], chat.steps[0]["status"]) == ("wiki_Search", "failed")
    assert "no tool named wiki_Search" in incidents(finished)
    assert "Do not make up its result" in chat.model.requests[0].last


async def test_a_draft_with_errors_refuses_the_request_and_stays(start):
    chat = await drafted(start, "no tool here ::\n")
    with pytest.raises(UserError, match="line 1"):
        await chat.submit("Go")
    assert chat.snapshot()["status"]["planUri"].endswith("draft.zplan")


async def test_plan_shows_the_draft_and_clear_discards_it(start):
    chat = await drafted(start, "Mine :: Read\n", say("Ok."))
    await chat.submit("/plan")
    assert "Mine :: Read" in chat.snapshot()["items"][-1]["text"]
    await chat.submit("/draft clear")
    await chat.run("Go")
    await chat.submit("/plan")
    assert chat.snapshot()["items"][-1]["text"] == "**Plan**\n\n1. Answer (`Answer`): done"


async def test_a_skipped_command_does_not_run_inside_a_line_or_under_an_open_step(start, project):
    calls = [plan("Bash touch c", "Bash"), bash("touch d && touch c")]
    chat, document = await paused(start, *calls, fallback=say("Ok."))
    await resume_with(chat, document, document.read_text().replace("#1 [ ]", "#1 [-]"))
    assert not (project / "c").exists()


async def test_what_the_user_writes_in_the_plan_is_their_own_word(start, project):
    then = [reply(read("a.txt"), write("out.txt")), say("Ok.")]
    chat, document = await paused(start, plan("Read"), read("b.txt"), then=then)
    await resume_with(chat, document, "#1 [ ] Save what it says to out.txt :: Read\n")
    assert (project / "out.txt").exists()


async def test_a_draft_waits_for_an_idle_chat(start):
    chat, _ = await paused(start, plan("Read"), read("a.txt"))
    with pytest.raises(UserError, match="waits for an idle session"):
        await chat.submit("/draft")
