"""What runs by itself at the end of a turn, and when the model is sent back."""

import pytest

from tests.support.checking import (
    BOTCH,
    CHECK,
    FILES,
    FIX,
    check_table,
    chips,
    trust_project,
    verification,
    verify,
    work,
)
from tests.support.model_server import reply, say
from tests.support.watching import bash, edit, incidents, read, until

DONE = say("Done.")
NO_CLAIM = say("I changed the sum, and have not tested it.")
"""After a claim of success the engine would run the checks itself."""
BUILD = check_table("build", "sh -c :", "build")


@pytest.fixture
def begin(start, project):
    async def start_trusted(verification_settings, *script, **options):
        trust_project(project)
        return await start(*script, files=FILES, settings=verification_settings, **options)

    return start_trusted


def runs(chat):
    return [status for tool, status in chat.calls if tool == "Verify"]


async def test_off_shows_no_badge_and_records_nothing(begin):
    chat = await begin(verification("off"), work(BOTCH, bash(CHECK)), DONE)
    finished = await chat.run("Fix the total")
    assert finished["badge"] == "unverified"
    assert not {"Unverified", "Failed", "unit: failed"} & chips(finished).keys()


async def test_report_runs_nothing(begin):
    chat = await begin(verification("report"), work(FIX), DONE)
    assert ((await chat.run("Fix the total"))["badge"], runs(chat)) == ("unverified", [])


async def test_auto_runs_the_tests_with_no_card_and_no_further_request(begin):
    settings = verification("auto", check_table(), BUILD)
    chat = await begin(settings, work(FIX), DONE, mode="acceptEdits")
    finished = await chat.run("Fix the total")
    assert (finished["badge"], runs(chat), chat.of("cardOpened")) == ("verified", ["ok"], [])
    assert len(chat.model.requests) == 2


@pytest.mark.parametrize(("calls", "count"), [([read("total.txt")], 0), ([FIX, verify("unit")], 1)])
async def test_auto_runs_nothing_that_has_no_need_to(begin, calls, count):
    chat = await begin(verification("auto"), work(*calls), fallback=DONE)
    await chat.run("Look at the total")
    assert len(runs(chat)) == count


async def test_auto_sends_a_failure_back_with_its_output(begin):
    script = work(BOTCH), DONE, reply(edit("total.txt", "wrong again", "right")), DONE
    chat = await begin(verification("auto"), *script)
    finished = await chat.run("Fix the total")
    assert (finished["badge"], finished["incidents"]) == ("verified", [])
    assert "<output>\nwrong again\n</output>" in chat.model.requests[2].last


@pytest.mark.parametrize("mode", ["auto", "strict"])
async def test_failures_go_back_three_times_at_most(begin, mode):
    tries = [reply(edit("total.txt", "wrong", f"wrong {number}")) for number in range(3)]
    script = [work(BOTCH), DONE, *(each for attempt in tries for each in (attempt, DONE))]
    chat = await begin(verification(mode), *script)
    finished = await chat.run("Fix the total")
    assert (finished["outcome"], finished["badge"], len(runs(chat))) == ("completed", "failed", 4)
    assert "sent back 3 times" in incidents(finished)


async def test_auto_lets_a_model_stop_that_leaves_a_failure_alone(begin):
    chat = await begin(verification("auto"), work(BOTCH), DONE, say("It failed before too."))
    assert ((await chat.run("Fix the total"))["badge"], len(runs(chat))) == ("failed", 1)


async def test_auto_runs_a_check_again_that_failed_before_the_last_change(begin):
    settings = verification("auto", check_table(kind="lint"), check_table("tests", "sh -c :"))
    chat = await begin(settings, work(verify("unit"), FIX), DONE)
    assert (await chat.run("Fix the total"))["badge"] == "verified"


async def test_only_strict_keeps_an_unverified_turn_going(begin):
    script = work(FIX), NO_CLAIM, reply(verify("build")), DONE
    chat = await begin(verification("strict", BUILD), *script)
    assert (await chat.run("Fix the total"))["badge"] == "verified"
    assert "not Verified yet" in chat.model.requests[2].last
    chat = await begin(verification("auto", BUILD), work(FIX), NO_CLAIM)
    assert (await chat.run("Fix the total"))["badge"] == "unverified"


@pytest.mark.parametrize(("check", "requests"), [(BUILD, 5), ("\n", 2)])
async def test_strict_gives_up_at_the_bound_or_at_once_with_no_check(begin, check, requests):
    chat = await begin(verification("strict", check), work(FIX), fallback=NO_CLAIM)
    finished = await chat.run("Fix the total")
    assert (finished["badge"], len(chat.model.requests)) == ("unverified", requests)
    assert "Not verified" in incidents(finished)


@pytest.mark.parametrize("mode", ["auto", "strict"])
async def test_nothing_runs_by_itself_in_an_untrusted_project(start, mode):
    chat = await start(work(FIX), DONE, files=FILES, settings=verification(mode))
    assert ((await chat.run("Fix the total"))["badge"], runs(chat)) == ("unverified", [])
    assert "not trusted" in chat.notices


async def test_a_check_that_the_user_denies_is_not_pressed_on_them(begin):
    settings = f'[permissions]\nask = ["Bash({CHECK})"]\n{verification("strict")}'
    chat = await begin(settings, work(FIX), DONE, mode="acceptEdits")
    await chat.submit("Fix the total")
    await chat.answer("deny")
    assert ((await chat.finished())["badge"], runs(chat)) == ("unverified", ["denied"])


async def test_a_cancel_ends_an_automatic_check(begin, project):
    check = check_table(command="touch began; sleep 60")
    chat = await begin(verification("auto", check), work(FIX), DONE)
    await chat.submit("Fix the total")
    await until((project / "began").exists)
    await chat.send("chat/cancel")
    finished = await chat.finished()
    assert (finished["outcome"], finished["badge"]) == ("cancelled", "unverified")


async def test_a_failure_goes_back_though_nobody_was_there_to_approve_a_command(begin):
    script = work(BOTCH, bash("sh other.sh")), DONE, reply(edit("total.txt", " again", "")), DONE
    check = check_table(command="grep -qx wrong total.txt")
    chat = await begin(verification("auto", check), *script, mode="acceptEdits", attended=False)
    assert (await chat.run("Fix the total"))["badge"] == "verified"


async def test_a_failure_does_not_go_back_past_the_users_no(begin):
    script = work(BOTCH, bash("sh other.sh")), DONE
    chat = await begin(verification("auto"), *script, mode="acceptEdits")
    await chat.submit("Fix the total")
    await chat.answer("deny")
    assert ((await chat.finished())["badge"], len(chat.model.requests)) == ("failed", 2)


async def test_a_check_whose_program_is_a_variable_runs_with_no_card(begin):
    check = check_table(command="${RUNNER:-sh} check.sh")
    chat = await begin(
        verification("auto", check), work(FIX), DONE, mode="acceptEdits", attended=False
    )
    assert (await chat.run("Fix the total"))["badge"] == "verified"


async def test_a_named_file_that_a_script_changed_is_no_gap(begin):
    script = work(bash("sh fix.sh")), DONE
    chat = await begin(verification("auto"), *script)
    (chat.context.workspace.root / "fix.sh").write_text("echo right > total.txt")
    finished = await chat.run("Fix total.txt")
    assert (finished["badge"], finished["incidents"]) == ("verified", [])
    assert len(chat.model.requests) == 2
