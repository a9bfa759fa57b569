"""The transcript, the composer and the other pages of the panel."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.model_server import Hold, call, reply, say

pytestmark = pytest.mark.xdist_group("vscode")

HOSTILE = """\
<script>document.body.remove()</script> <img src=x onerror="document.body.remove()"> <b>bold</b>

![pixel](IMAGE) [quit](command:workbench.action.quit) [run](javascript:document.body.remove())
[settings](vscode://settings) <command:workbench.action.quit> [web](https://example.com/)

```html
</code><iframe src="IMAGE"></iframe>
```
"""


def test_hostile_markdown_stays_text(window, model):
    model.add(say(HOSTILE.replace("IMAGE", f"{model.url}/pixel.png")))
    window.send("Say <i>something</i>")
    window.expect_ending("completed")
    for text in ("<script>", "<b>bold</b>", "[image: pixel]", "<iframe", "<i>something</i>"):
        expect(window.transcript).to_contain_text(text)
    expect(window.transcript.locator("script, img, b, iframe, [onerror]")).to_have_count(0)
    expect(window.transcript.get_by_role("link")).to_have_text(["web"])
    assert "/pixel.png" not in [path for path, _ in model.look_ups]


def test_an_answer_has_highlighted_code_folded_reasoning_and_links_to_lines(
    window, model, workspace
):
    (workspace / "linked.py").write_text("one = 1\ntwo = 2\nthree = 3\n")
    model.add(say("See linked.py:3.\n\n```python\nreturn 3\n```", reasoning="First I ponder."))
    window.send("Where is three?")
    window.expect_ending("completed")
    expect(window.transcript.locator(".hljs-keyword")).to_have_text("return")
    expect(
        window.transcript.get_by_role("button", name="Reasoning", expanded=False)
    ).to_be_visible()
    window.transcript.get_by_role("link", name="linked.py:3").click()
    expect(window.tab("linked.py")).to_be_visible()
    expect(window.page.locator(".statusbar")).to_contain_text("Ln 3, Col 1")


def test_a_message_carries_a_completed_path_the_selection_and_an_image(window, model, workspace):
    (workspace / "mentioned.txt").write_text("the mentioned words\n")
    (workspace / "selected.txt").write_text("the selected words\nthe other words\n")
    model.add(say("Seen."))
    window.open_file(workspace / "selected.txt")
    window.page.keyboard.press("Shift+ArrowDown")
    expect(window.panel.get_by_role("button", name="selected.txt:1", pressed=True)).to_be_visible()
    window.paste_image()
    window.composer.fill("Look at @mentio")
    expect(window.panel.get_by_role("option")).to_have_text(["mentioned.txt"])
    window.composer.press("Enter")
    expect(window.composer).to_have_value("Look at @mentioned.txt ")
    window.composer.press("Enter")
    window.expect_ending("completed")
    [request] = model.requests
    assert "the mentioned words" in request.text
    assert "the selected words" in request.text
    assert "the other words" not in request.text
    assert b"data:image/png;base64," in request.raw
    window.composer.press("ArrowUp")
    expect(window.composer).to_have_value("Look at @mentioned.txt")


def test_a_refused_message_stays_in_the_composer(window):
    window.send("/plan nonsense")
    expect(window.panel.get_by_role("alert")).to_contain_text("does not understand")
    expect(window.composer).to_have_value("/plan nonsense")


def test_bypass_needs_a_confirmation_and_the_other_pickers_reach_the_model(window, model):
    window.choose("Mode", "Bypass")
    window.button("Cancel").click()
    expect(window.button("Mode: Ask")).to_be_visible()
    window.choose("Mode", "Bypass")
    window.button("Use Bypass").click()
    expect(window.button("Mode: Bypass")).to_be_visible()
    window.choose("Effort", "high")
    expect(window.button("Effort: high")).to_be_visible()
    window.choose("Model", "another-model")
    expect(window.button("Model: another-model")).to_be_visible()
    model.add(say("Hello."))
    window.send("Hello")
    window.expect_ending("completed")
    assert model.requests[0].body["model"] == "another-model"
    window.panel.get_by_role("button", name="Context:").click()
    expect(window.panel.get_by_role("progressbar").first).to_be_visible()


def test_a_chat_is_found_renamed_exported_and_deleted(window, model, workspace):
    model.add(say("A quokka is a marsupial."))
    window.send("Name an animal")
    window.expect_ending("completed")
    window.run("Z Engine: Show Chats")
    window.panel.get_by_role("searchbox").fill("quokka")
    row = window.panel.get_by_role("listitem")
    expect(row).to_have_count(1)
    row.get_by_role("button", name="Rename").click()
    window.page.keyboard.type("Animals\n")
    expect(row).to_have_attribute("aria-label", "Animals")
    row.get_by_role("button", name="Export").click()
    expect(window.file_dialog()).to_have_value(re.compile(r"\.md$"))
    window.picker.get_by_role("button", name="OK").click()
    expect(window.editor).to_contain_text("marsupial")
    row.get_by_role("button", name="Delete").click()
    window.page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(window.panel.get_by_text("No chat matches.")).to_be_visible()


def test_a_server_that_dies_comes_back_with_the_chat_and_the_draft(window, model, code_server):
    model.add(say("The first answer."), say("Half an answer", hold=Hold()), say("The last answer."))
    window.send("First question")
    window.expect_ending("completed")
    window.send("Second question")
    expect(window.transcript).to_contain_text("Half an answer")
    window.composer.fill("A draft")
    for server in code_server.language_servers():
        server.kill()
    expect(window.receipts).to_have_count(2)
    expect(window.transcript).to_contain_text("The first answer.")
    expect(window.composer).to_have_value("A draft")
    window.composer.press("Enter")
    window.expect_ending("completed", turns=3)
    assert "The first answer." in model.requests[-1].text


def test_the_start_of_a_long_chat_follows_its_end(window, model):
    sums = [call("calculate", expression=f"{number} + 1") for number in range(410)]
    model.add(reply(*sums), say("Counted."))
    window.send("Count on and on")
    window.expect_ending("completed")
    window.new_chat()
    window.run("Z Engine: Show Chats")
    window.panel.get_by_title("Count on and on").click()
    expect(window.panel.get_by_text("Counted.")).to_be_visible()
    expect(window.panel.get_by_role("log").get_by_text("Count on and on")).to_be_attached()
