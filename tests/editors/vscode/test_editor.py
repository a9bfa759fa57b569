"""The agent and the editor's other language servers work together."""

import pytest
from playwright.sync_api import expect

from tests.support.model_server import call, reply, say
from tests.support.watching import edit, plan, read

pytestmark = pytest.mark.xdist_group("vscode")


def open_with_a_problem(window, file, text):
    file.write_text(text)
    window.open_file(file)
    expect(window.editor.locator(".squiggly-error").first).to_be_attached()


def test_fix_with_z_engine_sends_another_extensions_diagnostic(window, model, workspace):
    model.add(say("A value is missing."))
    # The indent gives the bulb room. VS Code does not always draw one that has to go in the gutter.
    open_with_a_problem(window, workspace / "broken.json", '{\n        "limit": }')
    window.page.keyboard.press("Control+End")
    window.page.keyboard.press("ArrowLeft")
    # The light bulb offers a fix only if the editor passed the diagnostic on unasked.
    expect(window.editor.locator(".lightBulbWidget")).to_be_visible()
    window.code_action("Fix with Z Engine")
    window.expect_ending("completed")
    assert "Value expected" in model.requests[0].text


def test_edit_leaves_the_selection_in_the_composer(window, workspace):
    (workspace / "rewrite.txt").write_text("one\ntwo\nthree\n")
    window.open_file(workspace / "rewrite.txt")
    window.page.keyboard.press("Shift+ArrowDown")
    window.page.keyboard.press("Shift+ArrowDown")
    window.code_action("Edit with Z Engine")
    expect(window.composer).to_be_focused()
    window.button("Remove rewrite.txt:1-2").click()


def test_an_error_that_an_edit_adds_goes_back_to_the_model(window, model, workspace):
    open_with_a_problem(window, workspace / "edited.css", "a { color: ; }\nb { margin: 0; }\n")
    model.add(
        reply(plan("Change it :: Edit edited.css"), read("edited.css")),
        reply(edit("edited.css", "margin: 0", "margin 0")),
        say("Oops."),
    )
    window.send("Change edited.css")
    window.button("Allow once").click()
    window.expect_ending("completed")
    assert "line 2: error: colon expected" in model.requests[-1].last
    assert "line 1: error" not in model.requests[-1].last


def test_the_lsp_tool_is_answered_by_the_editors_language_servers(window, model, workspace):
    styles = ":root { --gap: 1px; }\na { margin: var(--gap); }\nb { color: ; }\n"
    open_with_a_problem(window, workspace / "styles.css", styles)
    place = {"file_path": "styles.css", "line": 2, "symbol": "--gap"}
    model.add(
        reply(
            plan("Look it up :: LSP"),
            call("LSP", operation="definition", **place),
            call("LSP", operation="references", **place),
            call("LSP", operation="diagnostics", file_path="styles.css"),
        ),
        say("Found."),
    )
    window.send("Where is the gap set?")
    window.expect_ending("completed")
    _, definition, references, problems = model.requests[-1].results
    assert "styles.css:1" in definition
    assert "styles.css:2" in references
    assert "line 3: error" in problems
    window.transcript.get_by_role("button", name="tool calls", expanded=False).click()
    expect(window.transcript.locator(".tool", has_text="LSP")).to_have_count(3)


def test_an_open_file_keeps_its_mixed_endings_and_then_offers_a_review(window, model, workspace):
    file = workspace / "endings.txt"
    file.write_bytes(b"red\r\ngreen\r\nblue\nplum")
    window.open_file(file)
    model.add(
        reply(plan("Change it :: Edit endings.txt"), read(file.name)),
        reply(edit(file.name, "red\ngreen", "red\nlime\nmint")),
        say("Done."),
        reply(read(file.name)),
        say("Nothing to report."),
    )
    window.send("Change endings.txt")
    window.button("Allow once").click()
    window.expect_ending("completed")
    assert file.read_bytes() == b"red\r\nlime\r\nmint\r\nblue\nplum"

    window.open_file(file)
    window.code_action("Run a review?")
    window.expect_ending("completed", turns=2)
    assert "/review endings.txt" in model.requests[-1].text


def test_a_file_that_was_read_ahead_is_shown_and_opens(window, model, workspace):
    (workspace / "ahead.md").write_text("The shop opens at nine.\n")
    model.add(say("At nine."))
    window.send("What do the notes in ahead.md say?")
    window.expect_ending("completed")
    assert "The shop opens at nine." in model.requests[0].text
    window.transcript.get_by_role("button", name="ahead.md", exact=True).click()
    expect(window.tab("ahead.md")).to_be_visible()
