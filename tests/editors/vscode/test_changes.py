"""The review of changes, rewinding, and the switches of the decision features."""

import re

import pytest
from playwright.sync_api import expect

from tests.editors.scenes import LINES, three_hunks_and_a_new_file
from tests.support.model_server import say

pytestmark = pytest.mark.xdist_group("vscode")


def change(window, model, file):
    file.write_text(LINES)
    model.add(*three_hunks_and_a_new_file(file.name))
    window.send("Change the lines")
    window.button("Allow once").click()
    window.expect_ending("completed")


def test_hunks_are_kept_reverted_and_commented_on(window, model, workspace):
    file = workspace / "kept.txt"
    change(window, model, file)
    window.button("Review changes").click()
    changes = window.panel.get_by_role("region", name="Changes")
    expect(changes).to_contain_text("2 files, +5 -3")

    expect(window.lens("Comment").nth(2)).to_be_visible()
    window.lens("Comment").nth(1).click()
    window.picker.get_by_role("textbox").fill("Why?")
    window.page.keyboard.press("Enter")
    expect(window.button("Send 1 comment")).to_be_visible()
    window.lens(re.compile(r"Revert$")).first.click()
    expect(changes).to_contain_text("2 files, +3 -2")
    assert file.read_text() == LINES.replace("line 9", "nine").replace("line 17", "seventeen")

    model.add(say("It reads better."))
    window.button("Send 1 comment").click()
    window.expect_ending("completed", turns=2)
    told = "kept.txt, line 9:\n> nine\n\nWhy?"
    assert model.requests[-1].last.endswith(told), "The comment moved up with its line."

    window.editor.locator(".view-line", has_text="nine").click()
    window.page.keyboard.press("Control+Enter")
    window.button("Revert the rest").click()
    expect(changes).to_be_hidden()
    expect(window.tab("Changes for")).to_have_count(0)
    assert file.read_text() == LINES.replace("line 9", "nine")
    assert not (workspace / "new_kept.txt").exists()


def test_a_turn_is_rewound_undone_edited_and_forked(window, model, workspace):
    file = workspace / "rewound.txt"
    change(window, model, file)
    window.run("Z Engine: Rewind…")
    window.button("Files and chat").click()
    expect(window.composer).to_have_value("Change the lines")
    assert file.read_text() == LINES
    window.button("Undo").click()
    expect(window.transcript).to_contain_text("Changed.")
    assert "nine" in file.read_text()

    model.add(say("Only words."))
    window.button("Edit").click()
    field = window.transcript.get_by_role("textbox")
    expect(field).to_have_value("Change the lines")
    field.fill("Explain the lines")
    field.press("Enter")
    expect(window.transcript).to_contain_text("Only words.")
    window.expect_ending("completed")
    assert model.requests[-1].last.endswith("Explain the lines")
    assert file.read_text() == LINES

    window.button("Fork").click()
    expect(window.shown_chat).to_contain_text("(fork)")


def test_a_feature_is_switched_from_the_context_view(window, code_server):
    window.run("Z Engine: Show Decisions")
    shadow = window.panel.get_by_role("group", name="Loop guard").get_by_text("Shadow", exact=True)
    shadow.click()
    expect(shadow).to_have_attribute("aria-current", "true")
    assert 'loop_guard = "shadow"' in code_server.settings.read_text()
