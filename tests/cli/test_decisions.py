"""`zengine decisions ask` and `eval`, as real processes."""

import json
import signal
import subprocess
import time

import pytest

from tests.support.decision_server import DEAD, UNSURE, ScriptedDecisions
from tests.support.environment import ZENGINE
from tests.support.in_process import write_user_settings
from tests.support.model_server import ScriptedModel, say

RULE = "From now on, always run the linter before you commit."
REQUEST = "Can you fix the typo in the footer?"


def line(text, label=None, question="standing_rule"):
    return json.dumps({"question": question, "state": {"text": text}, "label": label}) + "\n"


def replies(done):
    return [json.loads(each) for each in done.stdout.splitlines()]


@pytest.fixture
def decisions(project, environment):
    def run(*arguments, lines="", variables=()):
        return subprocess.run(
            [*ZENGINE, "decisions", *arguments],
            cwd=project,
            env=environment | dict(variables),
            input=lines,
            capture_output=True,
            text=True,
        )

    return run


@pytest.fixture
def echoing():
    """A decision server whose answer is the state's text."""
    with ScriptedDecisions({"*": lambda state: state["text"]}) as server:
        write_user_settings(server.settings({}))
        yield server


def test_the_built_in_model_answers_with_no_settings(decisions):
    done = decisions("ask", lines=line(RULE) + "\n" + line(REQUEST) + line("word " * 2_000_000))

    assert (done.returncode, done.stderr) == (0, "")
    rule, request, huge = replies(done)
    assert (rule["answer"], rule["confident"]) == ("yes", True)
    assert (request["answer"], request["confident"]) == ("no", True)
    assert list(huge) == ["answer", "confidence", "confident"]


def test_the_deadline_of_a_turn_does_not_apply_but_the_threshold_does(decisions):
    write_user_settings("decisions.timeout_ms = 1\ndecisions.threshold = 1.0")

    [reply] = replies(decisions("ask", lines=line(RULE)))

    assert (reply["answer"], reply["confident"]) == ("yes", False)


def test_each_line_is_answered_as_it_comes_until_an_interrupt(project, environment, echoing):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [*ZENGINE, "decisions", "ask"]
    with subprocess.Popen(command, cwd=project, env=environment, text=True, **pipes) as process:
        for answer in ("yes", "no"):
            print(line(answer), file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["answer"] == answer
        time.sleep(0.2)  # Lets it begin to wait for the next line, which is the hard case.
        process.send_signal(signal.SIGINT)
        assert (process.wait(30), process.stderr.read()) == (130, "")


def test_a_bad_line_is_explained_and_the_rest_are_answered(decisions, echoing):
    bad = {
        "hello\n": "not JSON",
        "[1]\n": 'no "question"',
        "[" * 100_000 + "\n": "nested too deeply",
        line("yes", question="standing"): "Use one of: standing_rule,",
        line("yes", question=["a"]): "is not a question",
        line("yes", question="risky_call"): "input, tool, request",
    }

    done = decisions("ask", lines="".join(bad) + line("yes"))

    *errors, good = replies(done)
    for error, cause in zip(errors, bad.values(), strict=True):
        assert (error["answer"], error["confident"]) == (None, False)
        assert cause in error["error"]
    assert (done.returncode, good["answer"]) == (2, "yes")
    assert done.stderr.startswith("Line 1: It is not JSON")


def test_a_runtime_that_fails_is_named(decisions, echoing):
    done = decisions("ask", lines=line(DEAD))

    assert done.returncode == 1
    assert f"{echoing.url.removeprefix('http://')} broke off" in replies(done)[0]["error"]


def test_a_runtime_that_is_not_set_up_says_how_to(decisions):
    write_user_settings('decisions.runtime = "endpoint"')

    done = decisions("ask", lines=line(RULE))

    assert (done.returncode, done.stdout) == (2, "")
    assert "`decisions.endpoint`" in done.stderr


def test_the_chat_model_answers_if_it_is_the_runtime(decisions):
    write_user_settings('decisions.runtime = "llm"')
    script = [say('{"answer": "no", "confidence": 0.875}')]
    with ScriptedModel(script, script_side_requests=True) as model:
        done = decisions("ask", lines=line(RULE), variables=model.environment())

    assert replies(done) == [{"answer": "no", "confidence": 0.875, "confident": True}]


def test_eval_scores_the_configured_runtime_beside_the_rules(decisions, project, echoing):
    labelled = [("yes", "yes"), ("yes", "no"), ("no", "no"), ("no", "no"), (UNSURE, "yes")]
    (project / "own.jsonl").write_text("".join(line(*case) for case in labelled))

    [score] = replies(decisions("eval", "--cases", "own.jsonl", "--json"))

    assert score.pop("p95_ms") > 0
    assert score == {
        "question": "standing_rule",
        "cases": 5,
        "unanswered": 0,
        "accuracy": 0.8,
        "precision": 0.75,
        "coverage": 0.8,
        "yes_precision": 0.5,
        "yes_recall": 0.5,
        "calibration_error": pytest.approx((4 * 0.99 - 3 + 0.5) / 5),
        "rules_accuracy": 0.6,
    }


def test_eval_marks_a_miss_on_the_cases_of_the_package(decisions):
    with ScriptedDecisions({"*": "yes"}) as server:
        write_user_settings(server.settings({}))
        done = decisions("eval", "is_secret")

    heading, row, *_ = done.stdout.splitlines()
    assert heading.split()[:5] == ["Question", "Cases", "Accuracy", "Precision", "Coverage"]
    assert row.split()[:3] == ["is_secret", "*", str(len(server.asked))]


def test_eval_stops_when_the_runtime_stays_silent(decisions, project, echoing):
    (project / "own.jsonl").write_text(line(DEAD, "yes") * 50)

    done = decisions("eval", "--cases", "own.jsonl")

    assert (done.returncode, len(echoing.asked)) == (2, 5)
    assert "broke off its answer" in done.stderr


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "could not be read"), ("", "has no cases"), (line("a", "maybe"), "line 1: Its")],
)
def test_eval_explains_a_bad_file_of_cases(decisions, project, content, cause):
    if content is not None:
        (project / "own.jsonl").write_text(content)

    done = decisions("eval", "--cases", "own.jsonl")

    assert (done.returncode, done.stdout) == (2, "")
    assert cause in done.stderr
