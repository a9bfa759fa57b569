"""Automatic checks that a change cannot have affected are left out."""

import pytest

from tests.support.checking import trust_project, verification, work
from tests.support.decision_server import FAIRLY
from tests.support.model_server import say
from tests.support.watching import write

FILES = {f"{name}/Makefile": "test:\n\t@pwd\n" for name in ("api", "jobs", "web")}
EVERY = ["api", "jobs", "web"]


@pytest.fixture
def run(decide, project):
    async def run_turn(path, state="on", answer="no", mode="auto"):
        trust_project(project)
        chat = await decide(
            work(write(path)),
            say("Done."),
            features={"check_select": state},
            answers={"check_affected": answer},
            settings=verification(mode, "\n"),
            files=FILES,
        )
        await chat.run("Add the file")
        titles = [each["item"]["title"] for each in chat.of("toolFinished")]
        return chat, [name for name in EVERY if f"cd ./{name} && make test" in titles]

    return run_turn


async def test_the_check_that_owns_a_change_runs_and_the_others_are_skipped(run):
    chat, ran = await run("api/cart.c")
    assert ran == ["api"]
    assert "Skipped jobs/make:test, web/make:test" in chat.notices
    asked = chat.decisions.states("check_affected")
    assert {"check": "test: make test (in web)", "files": "api/cart.c"} in asked


@pytest.mark.parametrize(
    ("path", "answer"),
    [
        ("api/tests/cart.c", "no"),
        ("api/cart.c", "unsure"),
        ("api/cart.c", FAIRLY + "no"),
        ("api/cart.c", lambda state: "yes" if "web" in state["check"] else "no"),
    ],
)
async def test_a_changed_test_or_any_doubt_has_every_check_run(run, path, answer):
    assert (await run(path, answer=answer))[1] == EVERY


@pytest.mark.parametrize(("mode", "expected"), [("auto", []), ("strict", ["api"])])
async def test_strict_keeps_a_check_that_can_verify(run, mode, expected):
    assert (await run("README.md", mode=mode))[1] == expected


@pytest.mark.parametrize(("state", "advice"), [("shadow", 1), ("off", 0)])
async def test_shadow_only_traces_and_off_asks_nothing(run, state, advice):
    chat, ran = await run("api/cart.c", state=state)
    assert ran == EVERY
    assert len([each for each in await chat.traced() if each.advice]) == advice
    assert bool(chat.decisions.asked) == (state == "shadow")
