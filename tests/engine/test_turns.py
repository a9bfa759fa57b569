"""How a turn runs: the plan first, calls bound to steps, and honest endings."""

import pytest

from tests.support.in_process import open_window
from tests.support.model_server import broken_call, call, http_error, reply, say
from tests.support.watching import bash, edit, incidents, plan, read, write

FILES = {"a.txt": "alpha\n", "b.txt": "beta\n"}


async def test_a_quick_question_costs_one_request_and_no_card(start):
    chat = await start(say("Four."), mode="default")
    finished = await chat.run("What is two and two?")
    assert (finished["outcome"], finished["badge"]) == ("completed", "notApplicable")
    assert [(step["label"], step["status"]) for step in chat.steps] == [("Answer", "done")]
    assert len(chat.model.requests) == 1
    assert chat.model.side_requests == chat.of("cardOpened") == finished["incidents"] == []


async def test_the_plan_advances_as_calls_enter_its_steps(start, project):
    chat = await start(
        reply(plan("Read a.txt", "Edit a.txt", "Bash touch"), read("a.txt")),
        reply(edit("a.txt", "alpha", "gamma")),
        reply(bash("touch done")),
        say("Done."),
        files=FILES,
    )
    finished = await chat.run("Go")
    shown = [[step["status"] for step in event["steps"]] for event in chat.of("planUpdated")]
    assert shown == [
        ["pending", "pending", "pending"],
        ["running", "pending", "pending"],
        ["done", "running", "pending"],
        ["done", "done", "running"],
        ["done", "done", "done"],
    ]
    assert (project / "a.txt").read_text() == "gamma\n"
    assert [link["path"] for link in finished["item"]["files"]] == ["a.txt", "done"]
    assert finished["badge"] == "unverified"
    assert len(chat.model.requests) == 4


async def test_a_model_that_drafts_no_plan_gets_one_with_an_open_edit_step(start, project):
    chat = await start(
        reply(read("a.txt"), read("b.txt")),
        reply(edit("b.txt", "beta", "delta")),
        say("Done."),
        files=FILES,
    )
    finished = await chat.run("Fix the typo")
    assert [(step["tool"], step.get("target")) for step in chat.steps] == [
        ("Read", None),
        ("Edit", None),
    ]
    assert (project / "b.txt").read_text() == "delta\n"
    assert finished["incidents"] == []


async def test_the_open_edit_step_is_not_owed_once_the_change_is_made(start):
    chat = await start(reply(write("c.txt")), say("Done."))
    finished = await chat.run("Create a file")
    assert chat.statuses == ["done", "done"]
    assert finished["incidents"] == []


async def test_a_plan_that_comes_last_in_its_reply_is_still_up_front(start, project):
    chat = await start(
        reply(read("a.txt"), plan("Read", "Write")), reply(write("c.txt")), say("Ok."), files=FILES
    )
    await chat.run("Go")
    assert (project / "c.txt").exists()


async def test_nothing_is_read_beside_a_broken_plan_so_the_retry_is_up_front(start, project):
    chat = await start(
        reply(call("Plan", steps=7), read("a.txt")),
        reply(plan("Write"), write("c.txt")),
        say("Ok."),
        files=FILES,
    )
    await chat.run("Go")
    assert "alpha" not in chat.model.requests[1].text
    assert (project / "c.txt").exists()


async def test_the_reads_of_a_batch_run_together(start, project):
    # Neither command ends until the file is there, and the test makes it once both have begun.
    waiting = "tail -f gate.txt | head -n 1"
    chat = await start(
        reply(plan("Answer"), bash(waiting), bash(f"{waiting} -q")), files={"gate.txt": ""}
    )
    await chat.submit("Go")
    started = [await chat.next("toolStarted") for _ in range(3)]
    assert [event["tool"] for event in started] == ["Plan", "Bash", "Bash"]
    assert chat.calls == []


async def test_a_read_waits_for_the_change_before_it(start):
    chat = await start(
        reply(plan("Bash"), bash("sleep 0.1; echo late > c.txt"), read("c.txt")), say("Ok.")
    )
    await chat.run("Go")
    assert "late" in chat.model.requests[1].results[2]


async def test_every_call_gets_exactly_one_result_in_order(start):
    chat = await start(
        reply(
            plan("Write"),
            read("missing.txt"),
            call("Teleport"),
            broken_call("Write", '{"file_path": "c.txt", "cont'),
            call("Write", file_path="c.txt"),
            write("secret.txt"),
            read("a.txt"),
        ),
        say("Ok."),
        files=FILES,
        settings='permissions.deny = ["Edit(secret.txt)"]',
    )
    await chat.run("Go")
    results = chat.model.requests[1].results[1:]
    expected = [
        "does not exist",
        "no tool named",
        "cut off",
        "content is missing",
        "Refused",
        "alpha",
    ]
    assert [text in result for text, result in zip(expected, results, strict=True)] == [True] * 6
    assert len(chat.of("toolStarted")) == len(chat.of("toolFinished")) == 7


async def test_a_redraft_skips_a_step_that_it_leaves_out(start, project):
    chat = await start(
        reply(plan("Test :: Bash pytest", "Write c.txt")),
        reply(plan("Write c.txt", reason="There are no tests."), write("c.txt")),
        say("Ok."),
    )
    await chat.run("Go")
    assert (chat.steps[0]["status"], chat.steps[0]["note"]) == ("skipped", "There are no tests.")


async def test_a_command_does_not_run_on_an_edit_that_failed_in_the_same_reply(start, project):
    calls = [edit("a.txt", "absent", "x"), write("c.txt"), bash("touch committed")]
    chat = await start(reply(plan("Edit", "Bash"), *calls), fallback=say("Ok."), files=FILES)
    await chat.run("Go")
    assert [status for _, status in chat.calls] == ["error", "ok", "denied"]
    assert not (project / "committed").exists()


async def test_one_read_step_stands_for_any_way_of_looking(start):
    chat = await start(reply(plan("Read"), call("Grep", pattern="a"), bash("ls")), say("Ok."))
    await chat.run("Go")
    assert (chat.statuses, len(chat.model.requests)) == (["done"], 2)


async def test_a_red_test_is_a_result_and_not_a_failed_step(start):
    chat = await start(reply(plan("Bash"), bash("sh -c 'exit 1'")), say("It is red."))
    finished = await chat.run("Go")
    assert (chat.statuses, finished["incidents"]) == (["done"], [])
    assert chat.of("toolFinished")[-1]["item"]["wentBadly"]


async def test_a_failed_step_gets_a_reflection_note_and_an_incident(start):
    chat = await start(reply(plan("Look :: Read"), read("missing.txt")), say("It is not there."))
    finished = await chat.run("Go")
    assert "Step 1 failed" in chat.model.requests[1].last
    assert chat.statuses == ["failed"]
    assert 'Step 1 "Look" failed' in incidents(finished)


async def test_a_corrected_call_mends_a_failed_step(start):
    chat = await start(
        reply(plan("Read"), read("missing.txt")), reply(read("a.txt")), say("Ok."), files=FILES
    )
    finished = await chat.run("Go")
    assert (chat.statuses, finished["incidents"]) == (["done"], [])


async def test_a_failing_step_is_redrafted_three_times_at_most(start):
    tries = [reply(plan(f"Try {n} :: Read"), read(f"missing{n}.txt")) for n in range(6)]
    chat = await start(*tries)
    finished = await chat.run("Go")
    assert finished["outcome"] == "stopped"
    assert "after 3 redrafts" in incidents(finished)
    assert chat.calls == [("Read", "error")] * 4 + [("Read", "cancelled")]


async def test_a_model_that_stops_early_is_sent_back_once(start):
    chat = await start(reply(plan("Make it :: Write")), say("Done."), say("Really done."))
    finished = await chat.run("Go")
    assert "No call matched these steps" in chat.model.requests[2].last
    assert len(chat.model.requests) == 3
    assert incidents(finished) == 'Not run: step 1 "Make it".'


async def test_the_pass_cap_ends_the_turn_and_continue_goes_on(start, project):
    chat = await start(
        reply(plan("Write 1", "Write 2", "Write 3"), write("1"), write("2"), write("3")),
        reply(write("3")),
        say("Done."),
        settings="runtime.max_iterations = 2",
    )
    finished = await chat.run("Go")
    assert finished["outcome"] == "stopped"
    assert "cap of 2 passes" in incidents(finished)
    assert not (project / "3").exists()

    card = await chat.answer("continue")
    assert card["actions"][0]["label"] == "Continue"
    assert (await chat.finished())["outcome"] == "completed"
    assert chat.statuses == ["done"] * 3


async def test_sixteen_passes_are_the_default_and_a_redraft_is_one(start):
    steps = [f"Write {n}" for n in range(17)]
    chat = await start(
        reply(plan(*steps)), reply(plan(*steps), *(write(f"{n}") for n in range(17)))
    )
    finished = await chat.run("Go")
    assert "cap of 16 passes" in incidents(finished)
    assert [status for _, status in chat.calls] == ["ok"] * 15 + ["cancelled"] * 2


async def test_the_round_cap_ends_the_turn(start):
    chat = await start(
        reply(read("a.txt")), reply(read("b.txt")), files=FILES, settings="agents.max_turns = 2"
    )
    finished = await chat.run("Go")
    assert "cap of 2 model requests" in incidents(finished)
    assert (await chat.card())["kind"] == "continue"


async def test_the_third_identical_call_with_the_same_result_stops_the_turn(start):
    chat = await start(*[reply(read("a.txt"))] * 3, files=FILES)
    finished = await chat.run("Go")
    assert chat.calls == [("Read", "ok")] * 3
    assert finished["outcome"] == "stopped"
    assert "step is looping" in incidents(finished)


async def test_a_check_that_is_rerun_between_edits_is_no_loop(start):
    rounds = [reply(write(f"{n}.txt"), bash("touch checked")) for n in range(4)]
    chat = await start(reply(plan("Write", "Bash")), *rounds, say("Ok."))
    assert (await chat.run("Go"))["outcome"] == "completed"


async def test_a_command_is_no_change_between_its_own_repeats(start):
    chat = await start(reply(plan("Bash")), *[reply(bash("touch again"))] * 3)
    assert "step is looping" in incidents(await chat.run("Go"))


async def test_a_step_with_an_unknown_tool_fails_closed_and_can_be_redrafted(start):
    chat = await start(
        reply(plan("Ask the oracle :: Oracle")),
        reply(plan("Read a.txt"), read("a.txt")),
        say("Alpha."),
        files=FILES,
    )
    finished = await chat.run("Go")
    assert "Do not make up its result" in chat.model.requests[1].last
    assert [(step["tool"], step["status"]) for step in chat.steps] == [
        ("Oracle", "failed"),
        ("Read", "done"),
    ]
    assert "There is no tool named Oracle" in incidents(finished)


async def test_a_stream_with_no_end_marker_runs_nothing_and_is_withdrawn(start, project):
    broken = reply(plan("Write"), write("c.txt"), text="Writing it", cut=True)
    chat = await start(broken, settings="provider.max_retries = 0")
    finished = await chat.run("Go")
    assert finished["outcome"] == "failed"
    assert not (project / "c.txt").exists()
    assert {item["kind"] for item in chat.snapshot()["items"]} - {"chip"} == {"user", "receipt"}


async def test_a_retry_shows_its_countdown(start):
    chat = await start(http_error(429, headers={"retry-after": "2"}), say("Here."))
    assert (await chat.run("Go"))["outcome"] == "completed"
    activities = [event["status"].get("activity") for event in chat.of("statusChanged")]
    assert {"Retrying in 2 s (1 of 4)", "Retrying in 1 s (1 of 4)"} <= set(activities)
    assert "Retrying in 2 s" in chat.notices


async def test_reasoning_that_the_provider_rejects_is_dropped_for_good(start):
    stale = {
        "error": {"type": "invalid_request_error", "message": "bound to a different conversation"}
    }
    chat = await start(
        reply(read("a.txt"), reasoning="Let me look."),
        http_error(400, stale),
        say("Alpha."),
        say("Again."),
        files=FILES,
        provider="anthropic",
    )
    assert (await chat.run("Go"))["outcome"] == "completed"
    await chat.run("Once more")
    replayed = ["Let me look." in str(request.body) for request in chat.model.requests]
    assert replayed == [False, True, False, False]


@pytest.mark.parametrize(("stop", "words"), [("length", "output limit"), ("refused", "declined")])
async def test_a_reply_that_was_cut_or_refused_is_no_success(start, stop, words):
    chat = await start(say("Well", stop=stop))
    finished = await chat.run("Go")
    assert finished["outcome"] == "stopped"
    assert words in incidents(finished)


async def test_the_spending_cap_holds_across_turns(start):
    costly = reply(read("a.txt"), usage={"input_tokens": 600_000, "output_tokens": 1})
    chat = await start(
        costly,
        costly,
        files=FILES,
        settings="[model]\nmax_chat_cost_usd = 1\nprice = { input = 1, output = 1 }",
    )
    assert "cost $1.20, and its spending cap is $1.00" in incidents(await chat.run("Go"))
    assert (await chat.run("More"))["outcome"] == "stopped"
    assert len(chat.model.requests) == 2
    assert chat.snapshot()["status"]["cost"] == "$1.20"


async def test_with_no_model_the_turn_says_how_to_connect_one(project):
    async with open_window(project, {}) as window:
        finished = await (await window.open()).run("Hello")
    assert finished["outcome"] == "failed"
    assert len(incidents(finished).splitlines()) == 3


async def test_each_request_extends_the_last_whatever_the_mode(start):
    chat = await start(reply(read("a.txt")), say("One."), say("Two."), files=FILES)
    await chat.run("Go")
    await chat.send("chat/setMode", mode="plan")
    await chat.run("Again")
    first, second, third = (request.body for request in chat.model.requests)
    for earlier, later in ((first, second), (second, third)):
        assert later["messages"][: len(earlier["messages"])] == earlier["messages"]
        assert later["tools"] == earlier["tools"]
    assert chat.model.requests[0].size < 15_000


async def test_effort_and_model_follow_the_chats_choice(start):
    chat = await start(say("Ok."), provider="openai_responses")
    await chat.submit("/effort high")
    await chat.send("chat/setModel", model="another")
    await chat.run("Go")
    body = chat.model.requests[0].body
    assert (body["model"], body["reasoning"]["effort"]) == ("another", "high")
