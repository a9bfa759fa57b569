"""An agent that goes round in circles is reminded, and at last the user is asked."""

import pytest

from tests.support.model_server import call, reply, say
from tests.support.watching import bash, edit, plan, read, write

CHECK = bash("sh check.sh")
AGAIN = "Bash sh check.sh failed in the same way again after an edit."
FAILING = 'echo "AssertionError at cart.py:$(wc -c < a.txt), in 0.$$s"; exit 1'


def across_edits(repeated, times):
    """The call, with another edit before each of its runs."""
    return [each for size in range(times) for each in (write("a.txt", "x" * size), repeated)]


@pytest.fixture
def guarded(decide):
    async def start_chat(*calls, check=FAILING, state="on", most=3, script=(), **more):
        steps = plan(*dict.fromkeys(each.name for each in calls))
        return await decide(
            *(script or [reply(steps, calls[0]), *map(reply, calls[1:])]),
            features={"loop_guard": state},
            settings=f'permissions.allow = ["Bash"]\ndecisions.loop_guard.max_reminders = {most}\n',
            files={"check.sh": check, "b.txt": "b\n"},
            fallback=say("Done."),
            **{"mode": "acceptEdits", "answers": {"*": "dead"}, **more},
        )

    return start_chat


@pytest.mark.parametrize(
    ("check", "advice"),
    [
        (FAILING, "fix the code in another way"),
        ("echo 'error: HTTP 503 Service Unavailable'; exit 1", "retry once more"),
        ("echo 'No module named yaml'; exit 1", "Fix the environment"),
    ],
)
async def test_a_failure_that_outlives_an_edit_gets_advice_that_fits(guarded, check, advice):
    chat = await guarded(*across_edits(CHECK, 2), check=check)
    assert (await chat.run("Go"))["outcome"] == "completed"
    assert chat.notices == f"Loop guard: {AGAIN} Reminded the agent (1 of 3)."
    assert advice in chat.model.requests[4].last


async def test_the_same_result_is_noticed_at_three_and_again_at_six(guarded):
    chat = await guarded(*across_edits(read("b.txt"), 7))
    await chat.run("Go")
    assert chat.notices.splitlines() == [
        "Loop guard: Read b.txt gave the same result 3 times. Reminded the agent (1 of 3).",
        "Loop guard: Read b.txt gave the same result 6 times. Reminded the agent (2 of 3).",
    ]


@pytest.mark.parametrize("check", ["echo fine", 'echo "$(wc -c < a.txt) failed"; exit 1'])
async def test_a_check_that_passes_or_fails_anew_after_each_edit_is_no_loop(guarded, check):
    chat = await guarded(*across_edits(CHECK, 4), check=check)
    await chat.run("Go")
    assert chat.notices == ""


async def test_waits_on_a_silent_job_are_noticed(guarded):
    start = bash("sleep 600", run_in_background=True)
    chat = await guarded(start, *[call("JobOutput", job_id="job1")] * 3)
    assert (await chat.run("Go"))["outcome"] == "completed"
    assert "Wait longer in one call" in chat.model.requests[4].last


async def test_a_subagent_is_watched_and_reminded_by_itself(guarded):
    looks = [reply(read("b.txt"), write("a.txt", "x" * size)) for size in range(3)]
    launch = call("Agent", prompt="look", subagent_type="general")
    chat = await guarded(script=[reply(plan("Read", "Agent"), read("b.txt"), launch), *looks])
    await chat.run("Go")
    assert chat.notices.endswith("3 times. Reminded the agent (1 of 3). (general subagent)")
    reminded = ["seem to be in a loop" in each.text for each in chat.model.requests]
    assert reminded[:6] == [False, False, False, False, True, False]


async def test_the_main_agents_three_calls_in_a_row_are_left_to_the_stop(guarded):
    chat = await guarded(*[read("b.txt")] * 3)
    assert (await chat.run("Go"))["outcome"] == "stopped"
    assert "Loop guard" not in chat.notices


@pytest.mark.parametrize(
    ("check", "reminders"),
    [
        ("echo start $1; echo \"KeyError 'id'\"; echo '3 failed'; exit 1", 2),
        ('echo "run $1"; echo "--- FAIL: TestTotal (0.$1s)"', 2),
        ('echo "FAILED test_cart.py::test_total"; echo "$((9 - $1)) failed"; exit 1', 0),
        ('echo "FAILED test_cart.py::test_$1"; exit 1', 0),
        ('echo "FAILED a.py::test_total"; echo "$((9 - $1)) failed, $((9 - $1)) passed"', 2),
        ("exit 1", 0),
        ('echo "run $1"; echo " 9 fail"', 2),
    ],
    ids=[
        "one cause",
        "exit code hidden",
        "fewer each time",
        "another test",
        "narrower runs",
        "no output",
        "a count",
    ],
)
async def test_one_failure_is_known_however_the_command_is_worded(guarded, check, reminders):
    chat = await guarded(*(bash(f"sh check.sh {number}") for number in range(7)), check=check)
    await chat.run("Go")
    assert chat.notices.count("met the same failure") == reminders
    assert chat.decisions.asked == []


@pytest.mark.parametrize(
    "output",
    [
        "src/a.rs:$1:2: error[E0308]: mismatched types",
        "/b/$1/a.c:$1:1: error: unknown type name",
        "cart.go:$1:4: undefined: total",
        "  $1:7  error  Unexpected any  no-explicit-any",
        "\\033[31mFAILED\\033[0m test_cart.py::test_total - assert $1 == 9",
        "CartTest > adds FAILED $1",
        "fatal: object 4be91c0$1 is corrupt",
        "Error in step $1\\nTypeError: the page has already been closed",
        "Found 2 errors in $1 files.",
    ],
)
async def test_a_failure_is_known_behind_a_pipe_and_across_edits(guarded, output):
    runs = [(write("a.txt", "x" * n), bash(f"sh check.sh {n} | tail")) for n in (1, 2, 3)]
    chat = await guarded(*(it for run in runs for it in run), check=f'printf "{output}"; exit 1')
    await chat.run("Go")
    assert chat.notices.count("met the same failure") == 1


@pytest.mark.parametrize(("has_edits", "reminders"), [(False, 1), (True, 0)])
async def test_errors_that_differ_by_a_name_are_one_only_without_edits(
    guarded, has_edits, reminders
):
    runs = [(write("a.txt", key), bash(f"sh check.sh {key}"))[not has_edits :] for key in "abc"]
    check = "echo \"KeyError: '$1'\"; exit 1"
    chat = await guarded(*(it for run in runs for it in run), check=check)
    await chat.run("Go")
    assert chat.notices.count("met the same failure") == reminders


async def test_a_check_that_passes_between_its_failures_is_no_loop(guarded):
    check = 'n=$(wc -c < a.txt); [ $((n % 2)) = 1 ] || { echo "1 failed, $n passed"; exit 1; }'
    chat = await guarded(*across_edits(CHECK, 5), check=check)
    await chat.run("Go")
    assert chat.notices == ""


async def test_edits_that_keep_misquoting_are_noticed(guarded):
    chat = await guarded(read("b.txt"), *(edit("b.txt", word, "c") for word in "xyz"))
    await chat.run("Go")
    assert "Edit b.txt met the same failure as 2 calls before it" in chat.notices
    assert "Read the file again" in chat.model.requests[4].last


@pytest.mark.parametrize("action", ["allow", "deny"])
async def test_after_the_last_reminder_the_next_allowed_call_asks_once(guarded, action):
    chat = await guarded(*across_edits(CHECK, 3), write("c.txt"), write("d.txt"), most=2)
    await chat.submit("Go")
    card = await chat.answer(action, text="Look at the fixture")
    assert (await chat.finished())["outcome"] == "completed"
    assert (card["title"], card["text"].startswith(f"Loop guard: {AGAIN}")) == (
        "Write c.txt?",
        True,
    )
    assert chat.calls[-2:] == [("Write", "ok" if action == "allow" else "denied"), ("Write", "ok")]
    assert "Look at the fixture" in chat.model.requests[7].last


async def test_bypass_gets_only_notices_and_each_turn_counts_afresh(guarded):
    turn = [reply(plan("Edit", "Bash"), *across_edits(CHECK, 2), write("c.txt")), say("Done.")]
    chat = await guarded(script=turn * 2, most=1, mode="bypass")
    await chat.run("Go")
    await chat.run("Again")
    assert chat.of("cardOpened") == []
    assert (chat.notices.count("(1 of 1)"), chat.notices.count("no reminders left")) == (2, 2)


@pytest.mark.parametrize(("state", "advice"), [("shadow", 1), ("off", 0)])
async def test_shadow_only_traces_and_off_does_nothing(guarded, state, advice):
    chat = await guarded(*across_edits(CHECK, 2), write("c.txt"), most=1, state=state)
    await chat.run("Go")
    assert (chat.notices, chat.of("cardOpened")) == ("", [])
    assert "loop" not in chat.model.requests[-1].text.replace(str(chat.context.workspace.root), "")
    traced = [each.advice for each in await chat.traced()]
    assert traced == ["remind the agent (1 of 1)", "ask, as reminders have run out"] * advice
