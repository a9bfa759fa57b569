"""A step that the user removes cannot come back."""

import pytest

from tests.engine.test_plan_review import paused
from tests.engine.test_subagents import agent, playing
from tests.support.model_server import Hold, call, reply, say
from tests.support.watching import bash, edit, incidents, lay_out, plan, reached, read, until, write

OPAQUE = 'python -c "import os; {}"'


async def without(start, step, *steps, then, **options):
    """A paused chat, resumed after the user deleted the line of `step`, which comes first."""
    chat, document = await paused(start, plan(step, *steps), read("a.txt"), then=then, **options)
    document.write_text("".join(document.read_text().splitlines(keepends=True)[1:]))
    await chat.send("plan/resume")
    return chat


@pytest.mark.parametrize(
    "attempt",
    [
        edit("a.txt", "alpha", "x"),
        write("./sub/../a.txt"),
        write("link.txt"),
        write("a.txt", step=2),
        call("MultiEdit", file_path="a.txt", edits=[{"old_string": "alpha", "new_string": "x"}]),
        bash("echo x > a.txt"),
        bash("sed -i s/alpha/x/ a.txt"),
        bash("cd sub && cp ../b.txt ../link.txt"),
        bash("sh -c 'rm a.txt'"),
        bash("rm -rf ."),
    ],
    ids=lambda attempt: attempt.arguments,
)
async def test_a_revoked_file_is_refused_to_every_tool_and_spelling(start, project, attempt):
    (project / "sub").mkdir()
    (project / "link.txt").symlink_to("a.txt")
    then = [reply(attempt), reply(write("c.txt"), bash("touch d")), say("Ok.")]
    chat = await without(start, "Tweak :: Edit a.txt", "Write", "Bash", then=then)
    finished = await chat.finished()
    assert (project / "a.txt").read_text() == "alpha\n"
    assert [status for _, status in chat.calls] == ["ok", "denied", "ok", "ok"]
    assert 'you removed step 1 "Tweak"' in incidents(finished)
    assert (finished["outcome"], chat.statuses) == ("completed", ["removed", "done", "done"])


async def test_a_redraft_under_another_sentence_is_refused_before_any_call(start):
    then = [reply(plan("Polish the wording :: Write ./a.txt")), say("Ok.")]
    chat = await without(start, "Edit a.txt", then=then)
    await chat.finished()
    assert "Not added: the user took out step 1" in chat.model.requests[2].last
    assert chat.statuses == ["removed"]


async def test_a_redraft_that_keeps_bringing_it_back_ends_the_turn(start):
    then = [reply(plan("Again :: Edit a.txt")), reply(plan("Once more :: Edit a.txt"))]
    chat = await without(start, "Edit a.txt", then=then)
    finished = await chat.finished()
    assert finished["outcome"] == "stopped"
    assert "kept bringing back step 1" in incidents(finished)


async def test_removing_a_step_with_no_target_warns_and_revokes_every_write(start, project):
    then = [reply(write("c"), bash("touch d"), bash("python -c 'print(6 * 7)'")), say("Ok.")]
    chat = await without(start, "Edit", "Bash", then=then)
    await chat.finished()
    assert "revokes every write" in chat.of("planUpdated")[0]["steps"][0]["removalWarning"]
    assert [status for _, status in chat.calls] == ["ok", "denied", "denied", "ok"]
    assert sorted(path.name for path in project.iterdir()) == ["a.txt", "b.txt"]


async def test_removing_a_read_revokes_nothing(start):
    chat = await without(start, "Read b.txt", then=[reply(read("b.txt")), say("Ok.")])
    finished = await chat.finished()
    assert "beta" in chat.model.requests[2].last
    assert (chat.statuses, finished["incidents"]) == (["removed"], [])


async def test_removing_a_step_withdraws_the_card_of_its_call(start, project):
    chat = await start(reply(plan("Write c"), write("c")), say("Ok."), mode="default")
    await chat.submit("Go")
    await chat.card()
    await chat.edit_plan({"type": "remove", "step": 1})
    await chat.finished()
    assert chat.calls == [("Write", "denied")]
    assert not (project / "c").exists()


async def test_only_the_user_puts_a_step_back(start, project):
    chat, _ = await paused(start, plan("Write c"), write("c"), then=[say("Ok.")])
    await chat.edit_plan({"type": "remove", "step": 1})
    await chat.edit_plan({"type": "restore", "step": 1})
    await chat.send("plan/resume")
    await chat.finished()
    assert (project / "c").exists()


async def test_continue_carries_the_veto_even_after_reopening_and_a_new_turn_does_not(
    start, project
):
    attempt = [reply(plan("Write c"), write("c"))]
    chat = await without(start, "Write c", then=attempt * 2, settings="agents.max_turns = 1")
    await chat.finished()
    await chat.window.engine.close(chat.id)
    again = await chat.window.open(chat.id)
    await again.answer("continue")
    await chat.finished()
    assert not (project / "c").exists()
    await again.submit("Something else")
    await chat.finished()
    assert (project / "c").exists()


async def test_an_interrupt_carries_the_veto(start, project):
    then = [reply(bash("make")), reply(plan("Write"), write("c"), write("d")), say("Ok.")]
    chat = await without(start, "Write c", "Bash", then=then, mode="acceptEdits")
    await chat.card()
    await chat.send("chat/interrupt", text="Hurry up")
    await chat.finished()
    await chat.finished()
    assert [(project / name).exists() for name in "cd"] == [False, True]


async def test_no_gap_closer_brings_a_revoked_file_back(start):
    chat = await start(
        reply(plan("Write c", "Edit b.txt"), write("c")),
        say("Ok."),
        files={"b.txt": ""},
        mode="default",
    )
    await chat.submit("Update b.txt")
    card = await chat.card()
    await chat.edit_plan({"type": "remove", "step": 2})
    await chat.send("card/resolve", cardId=card["id"], action="allow")
    await chat.finished()
    assert chat.statuses == ["done", "removed"]


async def test_words_that_miss_a_stopped_turn_do_not_end_its_vetoes(start, project):
    hold, again = Hold(), plan("Write c")
    then = [reply(again), reply(again, hold=hold), reply(plan("Write"), write("c"))]
    chat = await without(start, "Write c", then=then, fallback=say("Ok."))
    await reached(hold.reached)
    await chat.submit("Take care")
    hold.release()
    assert [(await chat.finished())["outcome"] for _ in range(2)] == ["stopped", "completed"]
    assert not (project / "c").exists()


@pytest.mark.parametrize("typed", ["", "half a line ::\n"], ids=["clean", "with an error"])
@pytest.mark.parametrize(
    ("ending", "next_message", "is_written"),
    [
        ("chat/interrupt", "Go on", False),
        ("chat/cancel", "continue", False),
        ("chat/cancel", "Weiter", False),
        ("chat/cancel", "Create n.md after all", True),
    ],
)
async def test_whatever_ends_a_pause_keeps_the_removals(
    start, project, typed, ending, next_message, is_written
):
    then = [reply(plan("Write"), write("n.md"), write("other.md")), say("Ok.")]
    chat, document = await paused(start, plan("Write n.md", "Write"), read("a.txt"), then=then)
    document.write_text(document.read_text().partition("\n")[2] + typed)
    await chat.send(ending, **({"text": next_message} if ending == "chat/interrupt" else {}))
    await chat.finished()
    await (chat.run(next_message) if ending == "chat/cancel" else chat.finished())
    assert [(project / name).exists() for name in ("n.md", "other.md")] == [is_written, True]


async def test_a_later_turns_veto_holds_a_subagent_in_the_background(start, project):
    hold, later = Hold(), Hold()
    main = [reply(plan("Agent"), agent("general", "w", run_in_background=True)), say("Bye")]
    main += [reply(plan("Write a.txt")), say("Ok.", hold=later), say("Ok.")]
    hidden = bash(OPAQUE.format("open('a.txt', 'w')"))
    work = [reply(write("a.txt"), hidden, write("b.txt"), hold=hold), say("Written.")]
    chat = await start(fallback=playing(main, w=work))
    await chat.run("Go")
    await chat.submit("Next")
    await reached(later.reached)
    await chat.edit_plan({"type": "remove", "step": 1})
    later.release()
    await chat.finished()
    hold.release()
    await until(lambda: "job1 finished" in chat.notices)
    assert [(project / name).exists() for name in ("a.txt", "b.txt")] == [False, True]


@pytest.mark.parametrize("attempt", [write("src/util.py"), bash("perl -pi -e s/1/2/ src/util.py")])
async def test_removing_a_step_for_a_bare_name_revokes_the_file_that_it_meant(
    start, project, attempt
):
    lay_out(project, {"src/util.py": "1\n"})
    then = [reply(read("src/util.py"), attempt), say("Ok.")]
    chat = await without(start, "Edit util.py", "Edit", "Bash", then=then, fallback=say("Ok."))
    assert "revoked" in incidents(await chat.finished())
    assert (project / "src/util.py").read_text() == "1\n"
