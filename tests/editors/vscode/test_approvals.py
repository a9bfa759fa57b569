"""Edits and commands wait for the user, in the panel and in the diff view."""

import pytest
from playwright.sync_api import expect

from tests.support.model_server import reply, say
from tests.support.sample import REQUEST, copy_sample, fix_script, sample_passes
from tests.support.watching import edit, plan, read, write

pytestmark = pytest.mark.xdist_group("vscode")


def test_the_sample_is_fixed_with_approvals(window, model, workspace):
    copy_sample(workspace)
    assert not sample_passes(workspace)
    model.add(*fix_script())
    window.send(REQUEST)
    asked = window.approve_until_the_end()
    assert asked == ["Run this command?", "Edit cart.py?", "Run this command?"]
    window.expect_ending("completed")
    assert sample_passes(workspace)
    assert model.remaining == 0


def propose_two_hunks(window, model, file):
    """Returns the lines between them."""
    middle = "".join(f"line {number}\n" for number in range(10))
    file.write_text(f"first\n{middle}last\n")
    model.add(
        reply(plan(f"Shout :: Write {file.name}"), read(file.name)),
        reply(write(file.name, f"FIRST\n{middle}LAST\n")),
        say("Done."),
    )
    window.send(f"Change {file.name}")
    return middle


@pytest.mark.parametrize("approved_in", ["diff", "panel"])
def test_only_the_accepted_hunks_are_applied(window, model, workspace, approved_in):
    file = workspace / f"hunks_{approved_in}.txt"
    middle = propose_two_hunks(window, model, file)
    window.lens("Reject change 2").click()
    expect(window.card).to_contain_text("1 of 2 changes will be applied")
    if approved_in == "diff":
        window.lens("Apply 1 of 2 changes").first.click()
    else:
        window.button("Allow once").click()
    window.expect_ending("completed")
    assert file.read_text() == f"FIRST\n{middle}last\n"
    assert "LAST" in model.requests[-1].last, "The model is told what was left out."
    expect(window.tab("(proposed)")).to_have_count(0)


def test_the_button_in_the_title_bar_rejects_the_hunk_at_the_cursor(window, model, workspace):
    file = workspace / "title_bar.txt"
    middle = propose_two_hunks(window, model, file)
    expect(window.lens("Reject change 1")).to_be_visible()
    window.page.get_by_role("button", name="Reject or Restore the Change").click()
    expect(window.card).to_contain_text("1 of 2 changes will be applied")
    window.button("Allow once").click()
    window.expect_ending("completed")
    assert file.read_text() == f"first\n{middle}LAST\n"


def test_a_denial_carries_its_note_from_the_keyboard(window, model, workspace):
    model.add(reply(plan("Write it :: Write denied.txt"), write("denied.txt")), say("As you wish."))
    window.send("Create denied.txt")
    expect(window.status_bar).to_contain_text("1 waiting")
    expect(window.button("Allow once")).to_be_enabled()
    keyboard = window.page.keyboard
    keyboard.press("Enter")
    expect(window.button("Allow once")).to_be_focused()
    for _ in range(window.card.locator(".actions button:visible").count()):
        keyboard.press("Tab")
    keyboard.type("no, use yaml")
    keyboard.press("Enter")
    expect(window.receipts).to_have_count(1)
    expect(window.composer).to_be_focused()
    assert not (workspace / "denied.txt").exists()
    assert "no, use yaml" in model.requests[-1].last


def test_an_edit_keeps_unsaved_text_and_is_saved_without_formatting(window, model, workspace):
    file = workspace / "buffer.json"
    file.write_text('{"limit":   1}')
    window.open_file(file)
    window.page.keyboard.type("    ")
    model.add(
        reply(plan("Raise it :: Edit buffer.json"), read(file.name)),
        reply(edit(file.name, "1", "2")),
        say("Done."),
    )
    window.send("Change the limit in buffer.json")
    window.button("Allow once").click()
    window.expect_ending("completed")
    assert file.read_text() == '    {"limit":   2}'


def test_typing_from_before_the_start_is_not_saved_over_a_newer_file(window, model, workspace):
    file = workspace / "pulled.txt"
    file.write_text("limit 1")
    window.open_file(file)
    window.page.keyboard.type("my ")
    expect(window.editor).to_contain_text("my limit 1")
    file.write_text("limit 1, and theirs")
    window.restart_server()
    model.add(
        reply(plan("Raise it :: Edit pulled.txt"), read(file.name)),
        reply(edit(file.name, "1", "2")),
        say("Done."),
    )
    window.send("Change the limit in pulled.txt")
    window.button("Allow once").click()
    window.expect_ending("completed")
    assert "not saved" in model.requests[-1].last
    assert file.read_text() == "limit 1, and theirs"
    window.open_file(file)
    window.run("File: Revert File")
    expect(window.editor).to_contain_text("and theirs")


def test_a_card_of_another_chat_is_answered_from_the_inbox(window, model, workspace):
    model.add(reply(plan("Write it :: Write inbox.txt"), write("inbox.txt")), say("Written."))
    window.send("Create inbox.txt")
    expect(window.card).to_be_visible()
    window.new_chat()
    expect(window.page.locator(".activitybar .badge:visible")).to_have_text("1")
    window.panel.get_by_title("Waiting in other chats").click()
    window.button("Allow once").click()
    expect(window.panel.get_by_text("Nothing is waiting for you.")).to_be_visible()
    window.run("Z Engine: Show Chats")
    window.panel.get_by_title("Create inbox.txt").click()
    window.expect_ending("completed")
    assert (workspace / "inbox.txt").exists()
