"""Questions, Plan mode and todos."""

import pytest

from tests.support.model_server import call, reply, say
from tests.support.watching import bash, incidents, plan, read, write
from zengine_lsp.system.paths import path_from_uri

FILES = {"a.txt": "alpha\n"}
PROPOSE = call("ExitPlanMode", plan="# Greet\n\nWrite hello.txt.")


def ask(*texts):
    options = [{"label": "Red", "description": "Warm"}, {"label": "Blue"}]
    questions = [{"question": text, "options": options, "multiSelect": True} for text in texts]
    return call("AskUserQuestion", questions=questions)


async def test_a_form_waits_and_takes_several_answers_and_free_text(start):
    script = [reply(plan("ask_user", "Answer"), ask("Which colours?", "Why?")), say("Ok.")]
    chat = await start(*script)
    await chat.submit("Paint it")
    card = await chat.answer("answer", answers=[["Red", "Blue"], ["I like them"]])
    await chat.finished()
    assert card["questions"][0]["options"][0] == {"label": "Red", "description": "Warm"}
    assert card["questions"][0]["multiSelect"]
    result = chat.model.requests[1].results[1]
    assert result == "Which colours?\nAnswer: Red, Blue\n\nWhy?\nAnswer: I like them"


@pytest.mark.parametrize("count", [0, 5])
async def test_a_form_has_one_to_four_questions(start, count):
    chat = await start(reply(plan("Answer"), ask(*["Which?"] * count)), say("Ok."))
    await chat.run("Ask me")
    assert (chat.calls, chat.of("cardOpened")) == ([("AskUserQuestion", "error")], [])


async def test_an_answer_is_the_users_own_word(start, project):
    script = [reply(plan("Ask", "Answer"), ask("Where?")), reply(write("out.txt")), say("Ok.")]
    chat = await start(*script)
    await chat.submit("Save the list")
    await chat.answer("answer", text="out.txt")
    await chat.finished()
    assert (project / "out.txt").exists()


async def test_dismiss_tells_the_model_not_to_ask_again(start):
    chat = await start(reply(ask("Which?")), reply(ask("Please?")), say("Ok."))
    await chat.submit("Ask me which colour")
    await chat.answer("dismiss")
    await chat.finished()
    assert "Do not ask again. Use your best judgment" in chat.model.requests[1].last
    assert len(chat.of("cardOpened")) == 1


async def test_a_turn_has_one_question_and_a_refusal_calls_for_a_redraft(start):
    chat = await start(reply(plan("Ask", "Answer"), ask("One?")), reply(ask("Two?")), say("Ok."))
    await chat.submit("Paint it")
    await chat.answer("answer", text="Red")
    finished = await chat.finished()
    assert "a turn has one question" in chat.model.requests[2].last
    assert "Call Plan to redraft" in chat.model.requests[2].last
    assert "A question was not put to you: Two?" in incidents(finished)


async def test_it_searches_before_it_asks(start):
    chat = await start(
        reply(plan("Ask", "Answer"), ask("Which date?")),
        reply(call("Grep", pattern="launch")),
        reply(ask("Which date?")),
        say("Ok."),
    )
    await chat.submit("Search my notes for the launch date")
    await chat.answer("answer", text="May")
    finished = await chat.finished()
    assert [status for _, status in chat.calls] == ["error", "ok", "ok"]
    assert finished["incidents"] == []


async def test_a_question_that_no_later_step_could_use_is_reported_instead(start):
    chat = await start(
        reply(plan("Read", "Ask"), read("a.txt"), ask("More?")), say("Ok."), files=FILES
    )
    finished = await chat.run("Look")
    assert "Put the question in your final answer" in chat.model.requests[1].last
    assert (chat.of("cardOpened"), "More?" in incidents(finished)) == ([], True)


async def test_a_question_that_the_user_asked_for_always_runs(start):
    chat = await start(reply(ask("One?")), reply(ask("Two?")), say("Ok."))
    await chat.submit("Search my notes, and ask me which to keep")
    await chat.answer("answer", text="This")
    await chat.answer("answer", text="That")
    assert (await chat.finished())["incidents"] == []


async def test_with_nobody_there_a_question_is_dismissed_and_disclosed(start):
    chat = await start(reply(ask("Which?")), say("Ok."), attended=False)
    finished = await chat.run("Ask me which")
    assert finished["outcome"] == "completed"
    assert "Nobody was there to answer: Which?" in incidents(finished)


async def test_plan_mode_reads_and_refuses_every_change(start):
    calls = [read("a.txt"), bash("ls"), write("b"), bash("touch c")]
    chat = await start(reply(plan("Read"), *calls), say("Ok."), files=FILES, mode="plan")
    await chat.run("Go")
    assert [status for _, status in chat.calls] == ["ok", "ok", "denied", "denied"]
    refusal = "plan mode is read-only; use ExitPlanMode to propose the plan"
    assert refusal in chat.model.requests[1].results[-1]
    assert "Plan mode is on" in chat.model.requests[0].last
    assert chat.of("cardOpened") == []


@pytest.mark.parametrize(
    ("action", "mode"), [("approve", "default"), ("approveAcceptEdits", "acceptEdits")]
)
async def test_an_approved_proposal_is_planned_afresh_in_the_chosen_mode(
    start, project, action, mode
):
    chat = await start(
        reply(plan("Read"), read("a.txt")),
        reply(PROPOSE, write("early.txt")),
        reply(plan("Write"), write("any.txt")),
        say("Ok."),
        files=FILES,
        mode="plan",
    )
    await chat.submit("Go")
    card = await chat.answer(action)
    if mode == "default":
        assert (await chat.answer("allow"))["kind"] == "approval"
    await chat.finished()
    assert card["title"] == "Plan ready · Review"
    assert chat.snapshot()["status"]["mode"] == mode
    assert [(project / name).exists() for name in ("early.txt", "any.txt")] == [False, True]


async def test_the_model_gets_the_proposal_as_the_user_edited_it(start):
    chat = await start(reply(PROPOSE), say("Ok."), mode="plan")
    await chat.submit("Go")
    card = await chat.card()
    document = path_from_uri(card["documentUri"])
    document.write_text(document.read_text().replace("hello.txt", "bye.txt"))
    await chat.submit("And be quick")
    await chat.finished()
    assert "Write bye.txt." in chat.model.requests[1].last
    assert "And be quick" in chat.model.requests[1].last


async def test_keep_planning_sends_the_feedback_and_stays_in_plan_mode(start):
    chat = await start(reply(PROPOSE), say("I will think."), mode="plan")
    await chat.submit("Go")
    await chat.answer("revise", text="Too short")
    await chat.finished()
    assert "They said: Too short" in chat.model.requests[1].last
    assert chat.snapshot()["status"]["mode"] == "plan"


async def test_with_nobody_there_a_proposal_is_shown_and_ends_the_turn(start):
    chat = await start(reply(PROPOSE), mode="plan", attended=False)
    assert (await chat.run("Go"))["outcome"] == "completed"
    assert any("Write hello.txt." in item.get("text", "") for item in chat.snapshot()["items"])


async def test_there_is_no_proposal_outside_plan_mode(start):
    chat = await start(reply(PROPOSE), say("Ok."))
    await chat.run("Go")
    assert (chat.calls, chat.of("cardOpened")) == ([("ExitPlanMode", "error")], [])


def todos(*contents):
    return call("TodoWrite", todos=[{"content": each, "status": "pending"} for each in contents])


async def test_todos_are_replaced_whole_last_across_turns_and_bind_nothing(start):
    chat = await start(reply(todos("A", "B")), reply(todos("C")), say("Ok."), say("Hi."))
    await chat.run("Go")
    assert (await chat.run("Hello"))["incidents"] == []
    assert chat.snapshot()["todos"] == [{"content": "C", "status": "pending"}]


@pytest.mark.parametrize(("first", "reminders"), [(plan("Answer"), 1), (todos("A"), 0)])
async def test_long_work_with_no_todo_list_is_reminded_once(start, first, reminders):
    sums = [reply(call("calculate", expression=f"{number} + 1")) for number in range(14)]
    chat = await start(reply(first), *sums, say("Ok."))
    await chat.run("Go")
    assert chat.model.requests[-1].text.count("without a todo list") == reminders
    assert "without a todo list" not in chat.model.requests[5].text


@pytest.mark.parametrize(("first", "mode"), [((), "bypass"), ((plan("Ask"),), "plan")])
async def test_a_last_question_runs_with_no_plan_or_before_a_proposal(start, first, mode):
    chat = await start(reply(*first, ask("Which?")), say("Ok."), mode=mode)
    await chat.submit("I need a login page")
    await chat.answer("answer", text="This")
    assert (await chat.finished())["incidents"] == []


async def test_an_approved_proposal_is_the_users_own_word(start, project):
    script = [reply(PROPOSE), reply(plan("Read"), read("a.txt")), reply(write("hello.txt"))]
    chat = await start(*script, say("Ok."), files=FILES, mode="plan")
    await chat.submit("Go")
    await chat.answer("approveAcceptEdits")
    await chat.finished()
    assert (project / "hello.txt").exists()


async def test_keep_planning_returns_to_plan_mode(start):
    chat = await start(reply(PROPOSE), reply(write("b")), say("Ok."), mode="plan")
    await chat.submit("Go")
    card = await chat.card()
    await chat.send("chat/setMode", mode="bypass")
    await chat.send("card/resolve", cardId=card["id"], action="revise")
    await chat.finished()
    assert chat.calls[-1] == ("Write", "denied")
