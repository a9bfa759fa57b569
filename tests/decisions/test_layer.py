import json
import subprocess
import threading

import pytest

from tests.support.decision_server import DEAD, NONSENSE, SLOW
from tests.support.environment import ZENGINE
from tests.support.in_process import write_user_settings
from tests.support.model_server import ScriptedModel, say
from tests.support.watching import until
from zengine_lsp.decisions.features import user_signal
from zengine_lsp.protocol.base import UserError

LARGE = "Move every service from the old queue to the new one"


@pytest.fixture
def suggesting(decide):
    async def start_chat(answer, mode="on", **more):
        features, answers = {"plan_suggest": mode}, {"*": answer}
        return await decide(
            features=features, answers=answers, mode=None, fallback=say("OK"), **more
        )

    return start_chat


def section(chat, title):
    return next(each for each in chat.face.context().sections if each.title == title)


@pytest.mark.parametrize(
    ("answer", "timeout_ms", "reason"),
    [
        (SLOW, 50, "timeout"),
        (DEAD, 30_000, "unavailable"),
        (NONSENSE, 30_000, "malformed"),
        ("unsure", 30_000, "low confidence"),
    ],
)
async def test_an_abstention_is_traced_with_its_reason(suggesting, answer, timeout_ms, reason):
    chat = await suggesting(answer, timeout_ms=timeout_ms)
    await chat.context.project.ready()
    assert (await chat.run(LARGE))["outcome"] == "completed"
    [decision] = await chat.traced()
    assert (decision.asked[0].abstained, decision.advice) == (reason, None)


async def test_the_threshold_is_a_setting(suggesting):
    chat = await suggesting("yes", settings="decisions.threshold = 0.995")
    await chat.run(LARGE)
    assert chat.of("cardOpened") == []


async def test_an_answer_is_cached(suggesting):
    chat = await suggesting("yes")
    await chat.run(LARGE)
    await chat.run(LARGE)
    assert (len(chat.decisions.asked), len(chat.of("cardOpened"))) == (1, 2)


async def test_features_at_one_seam_ask_together(decide):
    both = threading.Barrier(2)

    def meeting(_):
        both.wait(20)
        return "yes"

    features = {"plan_suggest": "on", "memory_suggest": "on"}
    chat = await decide(say("OK"), features=features, answers={"*": meeting}, mode=None)
    await chat.run(LARGE)
    assert len(chat.of("cardOpened")) == 2


async def test_a_turn_never_waits_for_shadow(suggesting):
    chat = await suggesting(SLOW, mode="shadow", timeout_ms=600_000)
    assert (await chat.run(LARGE))["outcome"] == "completed"
    await until(lambda: chat.decisions.asked)
    assert (await chat.run(LARGE))["outcome"] == "completed"


async def test_a_feature_that_raises_has_abstained(decide, monkeypatch):
    monkeypatch.setattr(user_signal, "last_sentence", lambda text: 1 / 0)
    chat = await decide(features={"user_signal": "on"}, answers={"*": "yes"}, fallback=say("OK"))
    await chat.run("One")
    assert (await chat.run("No, two"))["outcome"] == "completed"
    [decision] = await chat.traced()
    assert decision.notes == ("abstained after an error of its own: ZeroDivisionError",)


async def test_enabled_false_turns_every_feature_off(suggesting):
    chat = await suggesting("yes", settings="decisions.enabled = false")
    await chat.run(LARGE)
    assert chat.decisions.asked == []
    assert chat.context.project.services.decisions.status == "Not loaded"
    assert {row.value for row in section(chat, "Decision features").rows} == {"Off"}
    with pytest.raises(UserError, match=r"`decisions\.enabled` overrides"):
        await chat.send("card/resolve", cardId="feature:hints", action="on")


async def test_the_view_shows_the_trace_and_switches_a_feature(suggesting):
    chat = await suggesting("yes", mode="shadow")
    await chat.run(LARGE)
    await chat.traced()
    [row] = section(chat, "Decisions").rows
    assert (row.label, row.value) == ("Plan suggestion (Shadow)", "would offer Plan mode")
    assert row.detail.startswith("large_change: yes (99%); in ")
    rows = section(chat, "Decision features").rows
    switch = next(each for each in rows if each.label == "Plan suggestion")
    assert (len(rows), [action.label for action in switch.actions]) == (21, ["Off", "Shadow", "On"])
    await chat.send("card/resolve", cardId=switch.id, action="on")
    await chat.run(LARGE)
    await chat.answer("dismiss")
    values = [each.value for each in section(chat, "Decisions").rows]
    assert values == ["you chose dismiss", "offer Plan mode", "would offer Plan mode"]


async def test_the_report_sums_up_the_trace_and_quotes_no_message(suggesting, project):
    chat = await suggesting("yes")
    await chat.run(LARGE)
    await chat.answer("dismiss")

    def report(*flags):
        command = [*ZENGINE, "decisions", "report", *flags]
        return subprocess.run(
            command, cwd=project, capture_output=True, text=True, check=True
        ).stdout

    assert report().splitlines()[1].split()[:7] == [
        "plan_suggest",
        "on",
        "1",
        "0",
        "1",
        "1",
        "dismiss",
    ]
    asked, clicked = map(json.loads, report("--json").splitlines())
    assert (asked["asked"][0]["answer"], clicked["click"]) == ("yes", "dismiss")
    assert "queue" not in report("--json")


def test_a_run_leaves_shadow_the_time_to_trace_its_end(decision_models, environment, project):
    write_user_settings(decision_models({"turn_tone": "smooth"}).settings({"pet_mood": "shadow"}))
    with ScriptedModel([say("Hello.")]) as model:
        options = {"cwd": project, "env": environment | model.environment(), "text": True}
        subprocess.check_output([*ZENGINE, "run", "hi"], **options)
    traced = subprocess.check_output([*ZENGINE, "decisions", "report", "--json"], **options)
    assert "look content" in traced


async def test_a_variable_turns_every_feature_off(suggesting, monkeypatch):
    monkeypatch.setenv("ZENGINE_DECISIONS", "Off")
    chat = await suggesting("yes")
    await chat.run(LARGE)
    assert chat.decisions.asked == []
