"""The badge follows from what ran and what changed."""

import json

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
from tests.support.model_server import Hold, call, reply, say
from tests.support.watching import bash, plan, reached, read, until, write
from zengine_lsp.store.journal import decode
from zengine_lsp.verify.badge import judge_cut_short

LINT = check_table("lint", "sh -c true", "lint")
SETTINGS = verification("report", check_table(), LINT)
DONE = say("Done. All tests pass, and this turn is Verified.")
SHELL_FIX = bash("echo right > total.txt")
FOLDERS = {f"{name}/Makefile": "test:\n\t@pwd\n" for name in ("api", "web")}


@pytest.mark.parametrize(
    ("calls", "badge", "reason"),
    [
        ([FIX, verify("unit")], "verified", "unit passed"),
        ([FIX, verify("test")], "verified", "unit passed"),
        ([FIX, bash(CHECK)], "verified", "unit passed"),
        ([SHELL_FIX, bash(CHECK)], "verified", "unit passed"),
        ([bash(CHECK), FIX, bash(CHECK), bash("sh -c :")], "verified", "unit passed"),
        ([BOTCH, verify("unit"), verify("lint")], "failed", "latest run of unit failed"),
        ([bash(CHECK)], "failed", "latest run of unit failed"),
        ([bash(CHECK), FIX], "failed", "has not run again"),
        ([FIX], "unverified", "No test, build or typecheck check ran"),
        ([SHELL_FIX], "unverified", "No test, build or typecheck check ran"),
        ([FIX, verify("lint")], "unverified", "only a test, build or typecheck"),
        ([BOTCH, bash(f"{CHECK} || true")], "failed", "latest run of unit failed"),
        ([FIX, bash(f"{CHECK} | tail -1")], "verified", "unit passed"),
        ([bash(f"echo right > total.txt && {CHECK}")], "verified", "unit passed"),
        ([FIX, bash(f"{CHECK}; echo wrong > total.txt; touch b")], "unverified", "Files changed"),
        ([FIX, bash(f"{CHECK} > a.txt"), bash(f"{CHECK} | tee b.txt")], "verified", "unit passed"),
        ([FIX, bash(f"{CHECK} && echo 1 > data.txt")], "unverified", "Files changed after"),
        ([FIX, bash(f"false && {CHECK}")], "unverified", "No test"),
        ([FIX, bash(CHECK), write("README.md")], "verified", "unit passed"),
        ([FIX, bash(CHECK), write("late.txt")], "unverified", "Files changed after unit"),
        ([FIX, bash(CHECK), bash("rm total.txt")], "unverified", "Files changed after unit"),
        ([FIX, bash(CHECK, run_in_background=True)], "unverified", "No test"),
    ],
)
async def test_the_badge_rests_on_runs_and_changes_alone(start, calls, badge, reason):
    chat = await start(work(*calls), files=FILES, settings=SETTINGS, fallback=DONE)
    finished = await chat.run("Fix the total")
    assert (finished["outcome"], finished["badge"]) == ("completed", badge)
    assert reason in chips(finished)[badge.capitalize()]


@pytest.mark.parametrize("checkpoints", ["", "[checkpoints]\nenabled = false\n"])
@pytest.mark.parametrize(
    ("command", "badge"),
    [("sh -c :", "notApplicable"), ("make test", "notApplicable"), ("sh -c '>a'", "unverified")],
)
async def test_a_command_is_a_change_only_if_it_changed_more_than_a_check_s_output(
    start, checkpoints, command, badge
):
    files = {"Makefile": "test:\n\ttouch built\n"}
    chat = await start(work(bash(command)), DONE, files=files, settings=checkpoints)
    assert (await chat.run("Run it"))["badge"] == badge


async def test_a_file_that_the_user_changes_after_the_check_undoes_it(start, project):
    hold = Hold()
    script = work(FIX, verify("unit")), say("Done.", hold=hold)
    chat = await start(*script, files=FILES, settings=SETTINGS)
    await chat.submit("Fix the total")
    await reached(hold.reached)
    (project / "total.txt").write_text("the user's\n")
    hold.release()
    assert "Files changed after unit" in chips(await chat.finished())["Unverified"]


async def test_a_pass_in_an_earlier_turn_does_not_count(start):
    script = work(FIX, verify("unit")), DONE, work(write("more.txt")), DONE
    chat = await start(*script, files=FILES, settings=SETTINGS)
    assert (await chat.run("Fix the total"))["badge"] == "verified"
    assert (await chat.run("Add more"))["badge"] == "unverified"


@pytest.mark.parametrize(
    ("check", "badge", "reason"),
    [
        (check_table(command="no-such-program"), "unverified", "program is missing"),
        (check_table(command="sleep 60", timeout_secs=0.2), "failed", "unit failed"),
        (check_table(command="echo rewritten > total.txt"), "unverified", "while it ran"),
        (check_table(command="echo 'x = 1' > cart.py"), "unverified", "while it ran"),
        (check_table(command="echo '1 failed in 1.0s'"), "failed", "unit failed"),
        (check_table(command="echo '2 skipped in 1.0s'"), "unverified", "were skipped"),
        (check_table(command="grep -q right total.txt"), "verified", "unit passed"),
        (check_table(cwd="gone"), "unverified", "No test"),
    ],
)
async def test_a_run_counts_only_for_what_it_shows(start, check, badge, reason):
    script = work(FIX, verify("unit")), DONE
    chat = await start(*script, files=FILES, settings=verification("report", check))
    assert reason in chips(await chat.run("Fix the total"))[badge.capitalize()]


async def test_each_check_of_a_line_has_its_own_result(start):
    both = bash(f"sh -c true && {CHECK} | tail -1")
    chat = await start(work(both), DONE, files=FILES, settings=SETTINGS)
    assert {"lint: passed", "unit: failed"} <= chips(await chat.run("Check")).keys()


@pytest.mark.parametrize(("place", "badge"), [("api", "verified"), ("web", "unverified")])
async def test_a_check_runs_in_its_folder_and_speaks_only_for_it(start, project, place, badge):
    calls = write("api/cart.c"), verify(f"{place}/make:test"), bash("pwd")
    chat = await start(work(*calls), DONE, files=FOLDERS)
    assert (await chat.run("Add a cart"))["badge"] == badge
    *_, checked, after = chat.model.requests[1].results
    assert (checked.split()[0], after.strip()) == (str(project / place), str(project))


async def test_the_model_can_list_checks_and_is_told_of_a_wrong_id(start):
    calls = call("Verify", action="list"), verify("tests"), verify("test")
    chat = await start(work(*calls), files={**FOLDERS, "package.json": "{"}, fallback=DONE)
    await chat.run("Run the checks")
    _, listed, unknown, unclear = chat.model.requests[1].results
    assert "api/make:test [test] make test (in api)" in listed
    assert "package.json is not valid JSON" in listed
    assert "There is no check tests. Give one of: api/make:test, web/make:test." in unknown
    assert "Several checks" in unclear


async def test_a_check_can_be_run_in_the_reply_that_adds_it(start):
    chat = await start(work(write("Makefile", "test:\n\t./ok || :\n"), verify("make:test")), DONE)
    assert (await chat.run("Add a Makefile"))["badge"] == "verified"


@pytest.mark.parametrize(
    ("calls", "note"),
    [
        ([BOTCH, bash(f"{CHECK} | tail -1")], "unit failed, though the line exited with 0"),
        ([FIX, bash(CHECK, run_in_background=True)], "does not count as a check, as it runs in"),
        ([FIX, bash(f"{CHECK} --help")], "does not count as the check unit, as it checked nothing"),
    ],
)
async def test_the_model_hears_at_once_what_a_run_is_worth(start, calls, note):
    chat = await start(work(*calls), files=FILES, settings=SETTINGS, fallback=DONE)
    await chat.run("Fix the total")
    assert note in chat.model.requests[1].results[-1]


async def test_verify_is_judged_as_the_command_that_it_runs(start):
    settings = f'[permissions]\ndeny = ["Bash(sh -c true)"]\n{SETTINGS}'
    script = work(verify("unit"), verify("lint"))
    chat = await start(script, files=FILES, settings=settings, mode="default", fallback=DONE)
    await chat.submit("Run the checks")
    assert CHECK in str(await chat.answer("allow"))
    await chat.finished()
    assert chat.calls == [("Verify", "ok"), ("Verify", "denied")]


@pytest.mark.parametrize(
    ("is_trusted", "late", "status"),
    [
        (True, verify("api/make:test"), "ok"),
        (True, bash("make -C api test"), "ok"),
        (True, bash("make -C api test > web/Makefile"), "denied"),
        (False, verify("api/make:test"), "ok"),
    ],
)
async def test_a_project_s_check_needs_no_step(start, project, is_trusted, late, status):
    if is_trusted:
        trust_project(project)
    script = reply(plan("Glob"), call("Glob", pattern="*")), reply(late)
    chat = await start(*script, files=FOLDERS, attended=False, fallback=DONE)
    await chat.run("Look around")
    assert chat.calls[1][1] == status


async def test_a_cancel_in_the_middle_of_a_change_leaves_the_turn_unverified(start, project):
    calls = FIX, bash(CHECK), bash("echo wrong > total.txt; touch began; sleep 60")
    chat = await start(work(*calls), files=FILES, settings=SETTINGS)
    await chat.submit("Fix the total")
    await until((project / "began").exists)
    await chat.send("chat/cancel")
    assert (await chat.finished())["badge"] == "unverified"


async def test_the_receipt_lists_checks_and_files_and_the_journal_keeps_the_run(start):
    chat = await start(
        work(SHELL_FIX, verify("unit")), files=FILES, settings=SETTINGS, fallback=DONE
    )
    finished = await chat.run("Fix the total")
    assert list(chips(finished))[:3] == ["Completed", "Verified", "unit: passed"]
    assert f"`{CHECK}` exited with 0 after" in chips(finished)["unit: passed"]
    assert [link["path"] for link in finished["item"]["files"]] == ["total.txt"]
    lines = (chat.context.folder.path / "journal.jsonl").read_text().splitlines()
    (run,) = [line for line in lines if json.loads(line)["type"] == "checkRan"]
    assert all(f'"{field}"' in run for field in ("command", "exitCode", "seconds", "fingerprint"))


async def test_a_changed_file_with_unsaved_text_is_not_verified(start, project):
    hold = Hold()
    script = work(FIX, verify("unit")), say("Done.", hold=hold)
    chat = await start(*script, files=FILES, settings=SETTINGS)
    await chat.submit("Fix the total")
    await reached(hold.reached)
    chat.context.workspace.buffers.opened(project / "total.txt", "typed\n", 1)
    hold.release()
    assert "unsaved text of total.txt" in chips(await chat.finished())["Unverified"]


async def test_a_save_counts_though_the_editor_has_not_told_of_it(start, project):
    hold = Hold()
    script = work(FIX), reply(verify("unit"), hold=hold), DONE
    chat = await start(*script, files=FILES, settings=SETTINGS)
    await chat.submit("Fix the total")
    await reached(hold.reached)
    file = project / "total.txt"
    typed = file.read_text() + "\n"
    chat.context.workspace.buffers.opened(file, typed, 1)
    file.write_text(typed)
    hold.release()
    assert "Verified" in chips(await chat.finished())


@pytest.mark.parametrize(
    ("calls", "badge"), [([FIX], "unverified"), ([FIX, verify("unit")], "verified")]
)
async def test_a_subagent_s_changes_and_checks_count_for_the_turn(start, calls, badge):
    script = work(call("Agent", prompt="Fix the total")), reply(read("total.txt"), *calls)
    chat = await start(*script, files=FILES, settings=SETTINGS, fallback=DONE)
    finished = await chat.run("Have the total fixed")
    assert finished["badge"] == badge
    assert [link["path"] for link in finished["item"]["files"]] == ["total.txt"]


@pytest.mark.parametrize(
    ("rules", "mode", "statuses"),
    [
        ('deny = ["Verify"]', "bypass", ["denied", "ok"]),
        ('ask = ["Verify"]\nallow = ["Bash"]', "default", ["denied", "ok"]),
        ('allow = ["Verify"]', "default", ["ok", "denied"]),
    ],
)
async def test_a_rule_for_verify_holds_for_its_runs_alone(start, project, rules, mode, statuses):
    trust_project(project)
    settings = f"[permissions]\n{rules}\n{SETTINGS}"
    script = work(verify("unit"), bash(CHECK)), DONE
    chat = await start(
        *script, files=FILES, settings=settings, mode=mode, attended=False, fallback=DONE
    )
    await chat.run("Run the checks")
    assert [status for _, status in chat.calls] == statuses


def test_a_run_in_a_journal_of_format_1_still_decides_the_badge():
    line = (
        b'{"type":"checkRan","checks":["lint","unit"],"kind":"lint","command":"a && b",'
        b'"folder":"/shop","exitCode":1,"seconds":0.5,"fingerprint":"ab"}'
    )
    assert judge_cut_short([decode(line)], True).reason == "The latest run of lint or unit failed."
