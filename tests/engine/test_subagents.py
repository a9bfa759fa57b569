"""The script's `fallback` plays every subagent, by the task in its first message."""

import threading

import pytest

from tests.support.checking import check_table, verify
from tests.support.model_server import Hold, call, http_error, reply, say
from tests.support.watching import bash, incidents, plan, reached, read, until, write


def agent(kind, prompt, **more):
    return call("Agent", subagent_type=kind, prompt=prompt, **more)


def is_subagent(request):
    return "You are a subagent" in request.system


def playing(main, **tasks):
    """Hands the main agent its replies in order, and each subagent those of its task."""
    scripts = {task: list(replies) for task, replies in tasks.items()}
    main = list(main)

    def answer(request):
        if not is_subagent(request):
            entry = main.pop(0)
        else:
            entry = scripts[request.history.turns[0].text.split()[-1]].pop(0)
        return entry(request) if callable(entry) else entry

    return answer


def subagent_requests(chat):
    return [each for each in chat.model.requests if is_subagent(each)]


async def test_only_the_report_of_a_subagent_reaches_the_main_agent(start):
    script = playing(
        [reply(plan("Agent explore"), agent("explore", "look")), say("It is in a.py.")],
        look=[reply(read("a.py")), say("REPORT: a.py has it.")],
    )
    chat = await start(files={"a.py": "MARKER = 1\n"}, fallback=script, mode="default")
    finished = await chat.run("Where is the marker?")
    assert finished["outcome"] == "completed"
    assert chat.calls == [("Agent", "ok")]
    last = chat.model.requests[-1]
    assert "REPORT: a.py has it." in last.text
    assert "MARKER = 1" not in last.text
    first, second = subagent_requests(chat)
    assert "Where is the marker?" not in first.text
    assert "MARKER = 1" in second.text
    assert "Read a.py\n" in [each["text"] for each in chat.of("outputDelta")]


async def test_a_subagent_cannot_plan_ask_or_propose(start):
    asking = call("AskUserQuestion", questions=[{"question": "Which?", "options": []}])
    script = playing(
        [reply(plan("Agent"), agent("general", "ask")), say("Done.")],
        ask=[reply(asking), say("No way to ask.")],
    )
    chat = await start(fallback=script)
    await chat.run("Go")
    first, second = subagent_requests(chat)
    assert not {"Plan", "AskUserQuestion", "ExitPlanMode"} & set(first.tool_names)
    assert "There is no tool named AskUserQuestion" in second.text
    assert chat.of("cardOpened") == []


async def test_subagents_of_one_reply_work_side_by_side(start):
    both = threading.Barrier(2)

    def meeting(_):
        both.wait(30)
        return say("Met.")

    script = playing(
        [reply(plan("Agent"), agent("general", "one"), agent("explore", "two")), say("Done.")],
        one=[meeting],
        two=[meeting],
    )
    chat = await start(fallback=script)
    await chat.run("Go")
    assert chat.calls == [("Agent", "ok"), ("Agent", "ok")]
    assert chat.model.requests[-1].text.count("Met.") == 2


async def test_a_subagents_edit_asks_on_a_labelled_card_and_is_on_the_receipt(start, project):
    script = playing(
        [reply(plan("Agent general"), agent("general", "write")), say("Done.")],
        write=[reply(write("new.txt")), say("Written.", usage={"input_tokens": 70_000})],
    )
    chat = await start(fallback=script, mode="default")
    await chat.submit("Go")
    card = await chat.answer("allow")
    finished = await chat.finished()
    assert card["title"] == "Subagent general: Write new.txt?"
    assert (project / "new.txt").read_text() == "new\n"
    assert [link["path"] for link in finished["item"]["files"]] == ["new.txt"]
    assert finished["badge"] == "unverified"
    assert finished["item"]["usage"]["inputTokens"] > 70_000
    shown = [item for item in chat.snapshot()["items"] if item.get("tool") == "Write"]
    assert [item["title"] for item in shown] == ["[general] new.txt"]


@pytest.mark.parametrize("kind", ["explore", "plan", "review"])
async def test_a_reading_subagent_changes_nothing_even_in_bypass(start, project, kind):
    script = playing(
        [reply(plan("Agent"), agent(kind, "try")), say("Done.")],
        **{"try": [reply(bash("touch made"), bash("ls")), say("Tried.")]},
    )
    chat = await start(files={"seen.txt": ""}, fallback=script)
    await chat.run("Go")
    assert not (project / "made").exists()
    assert "you may only read" in subagent_requests(chat)[-1].text
    assert "seen.txt" in subagent_requests(chat)[-1].last


async def test_a_reading_step_cannot_launch_a_subagent_that_changes_things(start):
    script = playing(
        [reply(plan("Agent explore"), agent("general", "x")), say("Done."), say("No.")]
    )
    chat = await start(fallback=script, attended=False)
    finished = await chat.run("What does this do?")
    assert chat.calls == [("Agent", "denied")]
    assert "Not in the plan" in incidents(finished)
    assert subagent_requests(chat) == []


async def test_plan_mode_allows_only_subagents_that_read(start):
    script = playing(
        [reply(plan("Agent"), agent("general", "x"), agent("plan", "think")), say("Done.")],
        think=[say("Thought.")],
    )
    chat = await start(fallback=script, mode="plan")
    await chat.run("Go")
    assert chat.calls == [("Agent", "denied"), ("Agent", "ok")]


async def test_a_step_removed_while_a_subagent_works_binds_it_in_every_form(start, project):
    hold = Hold()
    calls = write("a.txt"), bash("""python3 -c 'open("a.txt", "w").write("x")'"""), write("b.txt")
    script = playing(
        [reply(plan("Agent", "Edit a.txt"), agent("general", "work")), say("Done.")],
        work=[reply(read("a.txt")), reply(*calls, text="Now", hold=hold), say("Did what I could.")],
    )
    chat = await start(files={"a.txt": "old\n"}, fallback=script)
    await chat.submit("Go")
    await reached(hold.reached)
    await chat.edit_plan({"type": "remove", "step": 2})
    hold.release()
    finished = await chat.finished()
    assert (project / "a.txt").read_text() == "old\n"
    assert (project / "b.txt").exists()
    assert "you removed step 2" in incidents(finished)
    assert "(general subagent)" in incidents(finished)


async def test_steering_withdraws_a_subagents_card_and_reaches_the_main_agent(start, project):
    script = playing(
        [reply(plan("Agent"), agent("general", "work")), *[say("Ok.")] * 3],
        work=[reply(write("a.txt"), write("b.txt"))],
    )
    chat = await start(fallback=script, mode="default")
    await chat.submit("Go")
    await chat.card()
    await chat.submit("Use tabs instead")
    await chat.finished()
    assert len(subagent_requests(chat)) == 1
    assert "Use tabs instead" in chat.model.requests[2].last
    assert "because the user sent a message" in chat.model.requests[2].text
    assert not list(project.glob("*.txt"))


async def test_steering_leaves_a_background_subagents_card_open(start, project):
    hold = Hold()
    launch = reply(plan("Agent"), agent("general", "work", run_in_background=True))
    script = playing(
        [launch, say("Started.", hold=hold), *[say("Ok.")] * 3],
        work=[reply(write("a.txt")), say("Written.")],
    )
    chat = await start(fallback=script, mode="default")
    await chat.submit("Go")
    await reached(hold.reached)
    card = await chat.card()
    await chat.submit("Use tabs instead")
    await chat.send("card/resolve", cardId=card["id"], action="allow")
    await until((project / "a.txt").exists)
    assert [each["text"] for each in chat.snapshot()["queue"]] == ["Use tabs instead"]
    hold.release()
    await chat.finished()


async def test_a_definition_sets_the_prompt_the_tools_and_the_model(start):
    definition = (
        "---\ndescription: Counts things\ntools: Read, Grep\nmodel: small\n---\nCOUNT WELL\n"
    )
    script = playing(
        [reply(plan("Read"), agent("counter", "count")), say("Done."), say("Done.")],
        count=[say("Three.")],
    )
    chat = await start(files={".claude/agents/counter.md": definition}, fallback=script)
    await chat.run("Have @agent-counter count")
    [request] = subagent_requests(chat)
    assert "COUNT WELL" in request.system
    assert sorted(request.tool_names) == ["Grep", "Read"]
    assert request.body["model"] == "small"
    assert "counter: Counts things" in chat.model.requests[0].text
    assert 'subagent_type "counter"' in chat.model.requests[0].text


@pytest.mark.parametrize("model", ["inherit", "sonnet"])
async def test_a_subagent_inherits_the_model_where_the_provider_has_no_such_one(start, model):
    definition = f"---\ndescription: Helps\nmodel: {model}\n---\nHelp.\n"
    script = playing([reply(plan("Agent"), agent("aide", "go")), say("Done.")], go=[say("Gone.")])
    chat = await start(files={".z-engine/agents/aide.md": definition}, fallback=script)
    await chat.send("chat/setModel", model="chosen")
    await chat.run("Go")
    assert subagent_requests(chat)[0].body["model"] == "chosen"


async def test_an_unknown_subagent_is_answered_with_those_that_there_are(start):
    chat = await start(reply(plan("Read"), agent("wizard", "x")), fallback=say("Sorry."))
    await chat.run("Go")
    assert "no subagent named wizard. Use: " in chat.model.requests[1].text
    assert "explore" in chat.model.requests[1].last


async def test_subagents_nest_to_the_depth_that_is_set(start):
    script = playing(
        [reply(plan("Agent"), agent("general", "outer")), say("Done.")],
        outer=[reply(agent("general", "inner")), say("Outer done.")],
        inner=[say("Inner done.")],
    )
    chat = await start(fallback=script)
    await chat.run("Go")
    outer, inner, again = subagent_requests(chat)
    assert "Agent" in outer.tool_names
    assert "Agent" not in inner.tool_names
    assert "Inner done." in again.text


async def test_a_subagent_past_the_limit_on_number_is_refused(start):
    hold = Hold()
    script = playing(
        [reply(plan("Agent"), agent("explore", "one"), agent("explore", "two")), say("Done.")],
        one=[say("One.", hold=hold)],
    )
    chat = await start(fallback=script, settings="agents.max_running = 1")
    await chat.submit("Go")
    await until(lambda: chat.calls)
    hold.release()
    await chat.finished()
    assert chat.calls == [("Agent", "ok"), ("Agent", "error")]
    assert "`agents.max_running`" in chat.model.requests[-1].text


async def test_a_cancel_ends_a_foreground_subagent_and_spares_one_in_the_background(start):
    front, back = Hold(), Hold()
    launches = agent("explore", "back", run_in_background=True), agent("explore", "front")
    script = playing(
        [
            reply(plan("Agent explore"), *launches),
            reply(call("JobOutput", job_id="job1")),
            say("Read it."),
        ],
        front=[say("Front", hold=front)],
        back=[say("BACKGROUND REPORT", hold=back)],
    )
    chat = await start(fallback=script)
    await chat.submit("Go")
    await reached(front.reached)
    await reached(back.reached)
    await chat.send("chat/cancel")
    assert (await chat.finished())["outcome"] == "cancelled"
    await reached(front.disconnected)
    back.release()
    await until(lambda: "job1 finished" in chat.notices)
    await chat.run("And?")
    assert "The background job job1 finished" in chat.model.requests[-2].text
    assert "BACKGROUND REPORT" in chat.model.requests[-1].last


async def test_a_background_subagents_card_outlasts_the_turn(start, project):
    hold = Hold()
    script = playing(
        [
            reply(plan("Agent"), agent("general", "w", run_in_background=True)),
            say("Bye", hold=hold),
        ],
        w=[reply(write("late.txt")), say("Written.")],
    )
    chat = await start(fallback=script, mode="default")
    await chat.submit("Go")
    card = await chat.card()
    hold.release()
    await chat.finished()
    await chat.send("card/resolve", cardId=card["id"], action="allow")
    await until(lambda: "job1 finished" in chat.notices)
    assert (project / "late.txt").exists()


async def test_a_subagent_whose_provider_fails_says_so_and_the_turn_goes_on(start):
    script = playing(
        [reply(plan("Agent"), agent("explore", "fail")), say("I will do it myself.")],
        fail=[http_error(403)],
    )
    chat = await start(fallback=script)
    assert (await chat.run("Go"))["outcome"] == "completed"
    assert "The subagent did not finish." in chat.model.requests[-1].text


async def test_a_deny_rule_names_a_subagent(start):
    script = playing([reply(plan("Agent"), agent("explore", "x")), say("Done.")])
    chat = await start(fallback=script, settings='permissions.deny = ["Task(explore)"]')
    await chat.run("Go")
    assert chat.calls == [("Agent", "denied")]


async def test_a_pass_does_not_count_if_another_subagent_edited_while_it_ran(start, project):
    check = "touch ../began; until [ -e ../go ]; do sleep 0.01; done"
    hold, after = Hold(), Hold()
    script = playing(
        [reply(plan("Agent"), agent("general", "check"), agent("general", "write")), say("Done.")],
        check=[reply(verify("unit")), say("Passed.")],
        write=[reply(write("a.py"), text="Writing", hold=hold), say("Wrote.", hold=after)],
    )
    chat = await start(fallback=script, files={"check.sh": check}, settings=check_table())
    await chat.submit("Go")
    await until((project.parent / "began").exists)
    hold.release()
    await reached(after.reached)
    (project.parent / "go").touch()
    after.release()
    assert (await chat.finished())["badge"] == "unverified"
