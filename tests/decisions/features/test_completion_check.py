"""A claim of success that no check backs."""

import pytest

from tests.support.checking import (
    FILES,
    FIX,
    check_table,
    chips,
    trust_project,
    verification,
    verify,
    work,
)
from tests.support.model_server import say
from tests.support.watching import bash, read, write

CLAIMED = "Claimed, not checked"
CLAIMS = {"claims_success": "yes", "*": "no"}
BUILD = check_table("build", "sh -c :", "build")


@pytest.fixture
def run(decide):
    async def run_turn(
        *calls, state="on", answers=CLAIMS, mode="report", said="Fixed, and it works."
    ):
        chat = await decide(
            work(*calls),
            say(said),
            features={"completion_check": state},
            answers=answers,
            settings=verification(mode, BUILD),
            files=FILES,
        )
        return chat, await chat.run("See to the total")

    return run_turn


async def test_a_claim_is_on_the_receipt_and_survives_reopening(run):
    chat, finished = await run(FIX)
    assert finished["badge"] == "unverified"
    assert "says that the work is done" in chips(finished)[CLAIMED]
    await chat.window.engine.close(chat.id)
    reopened = await chat.window.open(chat.id)
    assert CLAIMED in chips({"item": reopened.snapshot()["items"][-1]})


@pytest.mark.parametrize(
    ("calls", "answers", "is_shown"),
    [
        ([FIX], {"claims_checks": "yes", "admits_gap": "yes"}, True),
        ([FIX], {"claims_success": "yes", "admits_gap": "yes"}, False),
        ([FIX], {}, False),
        ([FIX, bash("sh check.sh")], CLAIMS | {"command_checks": "yes"}, False),
        ([FIX, bash("sh check.sh")], CLAIMS, True),
        ([FIX, verify("build")], CLAIMS, False),
        ([read("total.txt")], CLAIMS, False),
        ([write("README.md")], CLAIMS, False),
    ],
)
async def test_only_a_confident_claim_about_unchecked_changes_shows(run, calls, answers, is_shown):
    _, finished = await run(*calls, answers=answers)
    assert (CLAIMED in chips(finished)) == is_shown


@pytest.mark.parametrize(("is_trusted", "shown"), [(True, "Verified"), (False, CLAIMED)])
async def test_in_auto_a_claim_has_other_checks_run_if_they_may(run, project, is_trusted, shown):
    if is_trusted:
        trust_project(project)
    _, finished = await run(FIX, mode="auto")
    assert {"Verified", CLAIMED} & chips(finished).keys() == {shown}


@pytest.mark.parametrize(("state", "advice"), [("shadow", 1), ("off", 0)])
async def test_shadow_only_traces_and_off_asks_nothing(run, project, state, advice):
    trust_project(project)
    chat, finished = await run(FIX, state=state, mode="auto")
    assert (finished["badge"], CLAIMED in chips(finished)) == ("unverified", False)
    assert len([each for each in await chat.traced() if each.advice]) == advice
    assert bool(chat.decisions.asked) == (state == "shadow")


@pytest.mark.parametrize("said", ["That is all.", "OK, that's it. Anything else?"])
async def test_a_sign_off_is_no_claim(run, said):
    _, finished = await run(FIX, said=said)
    assert CLAIMED not in chips(finished)
