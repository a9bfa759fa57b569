"""The agent's hunks are reviewed in the file itself, and the agent knows where the user is."""

import pytest
from playwright.sync_api import expect

from tests.editors.scenes import LINES, three_hunks_and_a_new_file
from tests.support.model_server import reply, say
from tests.support.watching import bash, plan

pytestmark = pytest.mark.xdist_group("vscode")


def test_hunks_follow_typing_and_are_kept_and_reverted_in_the_file(window, model, workspace):
    file = workspace / "live.txt"
    file.write_text(LINES)
    window.open_file(file)
    model.add(*three_hunks_and_a_new_file(file.name))
    window.send("Change the lines")
    window.button("Allow once").click()
    window.expect_ending("completed")
    status, keyboard = window.page.locator(".statusbar"), window.page.keyboard
    expect(status).to_contain_text("3 changes to review")
    expect(window.editor).to_contain_text("seventeen")

    window.editor.locator(".view-line", has_text="line 5").click()
    keyboard.press("End")
    keyboard.type("\n55\n555")
    keyboard.press("Alt+F5")
    expect(status).to_contain_text("Ln 12, Col 1")
    keyboard.press("Control+K")
    keyboard.press("Control+Backspace")
    expect(status).to_contain_text("2 changes to review")
    keyboard.press("Shift+Alt+F5")
    expect(status).to_contain_text("Ln 1, Col 1")
    expect(window.lens("Keep")).to_have_count(2)
    window.lens("Keep").first.click()
    expect(status).to_contain_text("1 change to review")
    expect(window.lens("Revert")).to_have_count(1)
    window.lens("Revert").click()
    expect(status).not_to_contain_text("to review")
    kept = LINES.replace("line 1\n", "one\nand more\n")
    window.expect_saved_as(file, kept.replace("line 5\n", "line 5\n55\n555\n"))


def test_a_deleted_files_chip_opens_its_diff(window, model, workspace):
    (workspace / "doomed.txt").write_text("its last words\n")
    model.add(reply(plan("Bash"), bash("rm doomed.txt")), say("Gone."))
    window.send("Delete the doomed file")
    window.button("Allow once").click()
    window.button("doomed.txt").click()
    expect(window.tab("doomed.txt (changes)")).to_be_visible()
    expect(window.editor).to_contain_text("its last words")


def test_a_message_says_where_the_user_is_until_the_chip_is_turned_off(window, model, workspace):
    for name in ("also_open.txt", "in_use.txt"):
        (workspace / name).write_text("one\ntwo\n")
        window.open_file(workspace / name)
        window.page.keyboard.press("Control+K")
        window.page.keyboard.press("Enter")
    window.page.keyboard.press("ArrowDown")
    chip = window.button("Tell the agent where you are")
    expect(chip).to_have_text("in_use.txt:2+1")
    model.add(say("It counts."), say("Hello."))
    window.send("What does this do?")
    window.expect_ending("completed")
    assert "in_use.txt" in model.requests[0].last
    assert "also_open.txt" in model.requests[0].last

    chip.click()
    window.send("Say hello")
    window.expect_ending("completed", turns=2)
    chip.click()
    assert "in_use.txt" not in model.requests[1].last


def test_a_job_of_another_chat_is_in_sight_and_can_be_stopped(window, model):
    model.add(
        reply(plan("Bash"), bash("tail -f /dev/null", run_in_background=True)), say("It runs.")
    )
    window.choose("Mode", "Bypass")
    window.button("Use Bypass").click()
    window.send("Start the watcher")
    window.expect_ending("completed")
    window.new_chat()
    jobs = window.panel.get_by_role("region", name="Running jobs")
    expect(jobs).to_contain_text("Start the watcher")
    jobs.get_by_role("button", name="Stop").click()
    expect(jobs).to_be_hidden()
