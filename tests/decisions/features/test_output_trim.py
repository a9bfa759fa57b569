"""Long output is cut to what matters, inside the usual budget."""

import re
from pathlib import Path

import pytest

from tests.support.checking import check_table, trust_project, verification, work
from tests.support.decision_server import DEAD, NONSENSE, UNSURE
from tests.support.model_server import call, reply, say
from tests.support.watching import bash

FAILURE = "tests/test_cart.py::test_total FAILED - assert 19.99 == 20.0"
GAP = re.compile(r"\[\.\.\. lines (\d+)-(\d+) left out: (.*)\]")


def log(count=5000, changes=((2500, FAILURE),), padding=""):
    lines = {number: f"test_{number} PASSED{padding}" for number in range(1, count + 1)}
    return "".join(f"{line}\n" for line in (lines | dict(changes)).values())


def by_failure(state):
    return "yes" if "FAILED" in state["excerpt"] else "no"


@pytest.fixture
def run(decide):
    async def run_command(text, mode="on", answer=by_failure, name="log.txt", words="Run it"):
        chat = await decide(
            work(bash(f"cat {name}")),
            say("Done."),
            features={"output_trim": mode},
            answers={"output_relevant": answer},
            files={name: text},
        )
        await chat.run(words)
        return chat, chat.model.requests[1].results[-1]

    return run_command


def assert_accounts_for_every_line(result, text):
    lines, number = text.splitlines(), 0
    for row in result.splitlines():
        if gap := GAP.fullmatch(row):
            assert int(gap[1]) == number + 1
            number = int(gap[2])
        else:
            assert row[:100] == lines[number][:100]
            number += 1
    assert number == len(lines)


async def test_a_failure_in_the_middle_of_5000_lines_is_kept_between_the_ends(run):
    chat, result = await run(log())
    assert FAILURE in result
    assert_accounts_for_every_line(result, log())
    first, second = GAP.findall(result)
    assert (first[:2], second) == (
        ("41", "2494"),
        ("2506", "4960", "not relevant to the current task."),
    )
    assert Path(first[2].partition("The whole output is in ")[2]).read_text() == log()
    assert chat.decisions.asked == []


@pytest.mark.parametrize("padding", ["", " " + "é" * 900])
@pytest.mark.parametrize("mode", ["on", "off"])
async def test_however_many_failures_there_are_the_budget_holds(run, padding, mode):
    failures = [(number, f"test_{number} FAILED") for number in range(100, 3000, 50)]
    text = log(3000, failures, padding)
    _, result = await run(text, mode)
    assert len(result.encode()) <= 11_500
    assert "test_100 FAILED" in result
    assert "test_3000 PASSED" in result
    assert_accounts_for_every_line(result, text)


async def test_however_much_is_relevant_24_windows_are_asked_about(run):
    warnings = [(number, f"warning {number}") for number in range(100, 3000, 50)]
    chat, result = await run(log(3000, warnings), answer="yes")
    assert len(result.encode()) <= 11_500
    assert len(chat.decisions.asked) == 24


async def test_a_failure_keeps_its_name_and_repeats_take_no_room_from_one_that_differs(run):
    changes = [(1000, "____ test_first ____"), (1100, "E   KeyError: 'id'")]
    changes += [(number, "E   assert False") for number in range(1200, 4000, 10)]
    text = log(changes=[*changes, (4500, "E   OSError: disk full")])
    _, result = await run(text, answer="yes")
    for line in ("____ test_first ____", "KeyError: 'id'", "assert False", "OSError: disk full"):
        assert line in result
    assert len(result.encode()) <= 11_500 / 2
    assert_accounts_for_every_line(result, text)


async def test_a_log_too_large_to_search_keeps_its_first_failures_and_its_end(run):
    changes = [(3000 + 10 * n, f"E   KeyError: {n}") for n in range(40)]
    text = log(100_000, [*changes, (100_000, "40 failed")], padding=" ." * 40)
    _, result = await run(text, answer="yes")
    assert "KeyError: 0" in result
    assert result.splitlines()[-1] == "40 failed"
    assert_accounts_for_every_line(result, text)


async def test_a_window_that_is_not_ruled_out_stays_whole(run):
    def answer(state):
        return UNSURE if "test_400 " in state["excerpt"] else "no"

    _, result = await run(log(800, ()), answer=answer)
    assert [gap[:2] for gap in GAP.findall(result)] == [("41", "360"), ("401", "760")]


@pytest.mark.parametrize(
    ("mode", "count", "padding", "failure"),
    [
        ("off", 5000, "", FAILURE),
        ("shadow", 5000, "", "src/cart.rs:4:9: error[E0382]: the value was moved"),
        ("off", 100_000, " ." * 40, "--- FAIL: TestTotal (0.00s)"),
        ("on", 100, " ." * 100, "E   KeyError: 'id'"),
    ],
    ids=["off", "shadow", "9 MB", "under four windows"],
)
async def test_the_usual_cut_keeps_a_failure_and_fills_its_room_with_the_ends(
    run, mode, count, padding, failure
):
    text = log(count, [(count // 2, failure)], padding)
    _, result = await run(text, mode)
    assert failure in result
    assert 10_500 < len(result.encode()) <= 11_500
    assert "test_9 PASSED" in result
    assert f"test_{count - 15} PASSED" in result
    assert_accounts_for_every_line(result, text)


async def test_a_test_with_many_messages_does_not_crowd_out_the_next(run):
    changes = [(1000 + 4 * n, f"a_test.go:{n}: {'long ' * 70}") for n in range(40)]
    changes += [(1160, "--- FAIL: TestA"), (1170, "b_test.go:7: nil"), (1180, "--- FAIL: TestB")]
    _, result = await run(log(changes=changes, padding=" ." * 100), answer="yes")
    assert "b_test.go:7: nil" in result


@pytest.mark.parametrize("source", ['    ["{}"],', '        r"{}"', "wanted = compile('{}')"])
async def test_errors_that_a_test_quotes_in_its_source_do_not_crowd_out_its_own(run, source):
    changes = [(1000 + 4 * n, source.format(f"Error: {n} {'long ' * 50}")) for n in range(40)]
    changes += [(990, "_ test_with_a_long_name _"), (1300, "E   KeyError: 'id'")]
    _, result = await run(log(changes=changes, padding=" ." * 100), answer="yes")
    assert "_ test_with_a_long_name _" in result
    assert "KeyError: 'id'" in result


async def test_a_line_that_the_request_asks_for_is_put_to_the_model(run):
    def answer(state):
        return "yes" if "B7741" in state["excerpt"] else "no"

    text = log(changes=[(1234, "shipped order B7741")])
    assert "order B7741" in (await run(text, answer=answer, words="Find order B7741"))[1]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (log(159, (), "x" * 100), "log.txt"),
        (log(300, ()), "log.txt"),
        (log(), "big.py"),
        ("--- a/x\n+++ b/x\n@@ -1 +1 @@\n" + log(), "change.txt"),
    ],
    ids=["under four windows", "fits", "source", "diff"],
)
async def test_short_output_and_code_are_never_trimmed(run, text, name):
    chat, result = await run(text, name=name)
    assert not GAP.search(result)
    assert chat.decisions.asked == []


async def test_matches_in_source_are_not_taken_for_failures(decide):
    chat = await decide(
        work(bash("grep -rn KeyError src")),
        say("Done."),
        features={"output_trim": "on"},
        files={"src/cart.py": "    except KeyError:\n" * 900},
    )
    await chat.run("Where is it caught?")
    assert "bytes left out" in chat.model.requests[1].results[-1]


@pytest.mark.parametrize(
    ("mode", "answer"),
    [("off", "no"), ("shadow", by_failure), ("on", UNSURE), ("on", DEAD), ("on", NONSENSE)],
)
async def test_off_shadow_and_no_answer_all_give_the_usual_cut(run, mode, answer):
    chat, result = await run(log(changes=()), mode, answer)
    assert "bytes left out" in result
    advice = [each.advice for each in await chat.traced() if each.advice]
    assert advice == (["keep 80 of 5,000 lines"] if mode == "shadow" else [])
    assert bool(chat.decisions.asked) == (mode != "off")


async def test_jobs_and_checks_are_trimmed_too(decide, project):
    trust_project(project)
    chat = await decide(
        work(bash("cat log.txt", run_in_background=True)),
        reply(call("JobOutput", job_id="job1", wait=30_000)),
        reply(call("Verify", action="run", id="unit")),
        say("Done."),
        features={"output_trim": "on"},
        answers={"output_relevant": by_failure},
        settings=verification("report", check_table(command="cat log.txt")),
        files={"log.txt": log()},
    )
    await chat.run("Go")
    assert [FAILURE in request.results[0] for request in chat.model.requests[2:]] == [True, True]
