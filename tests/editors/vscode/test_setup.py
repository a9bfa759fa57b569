"""First run: a key, a missing server, and a workspace that has several roots and no trust."""

import json
import shutil

import pytest
from playwright.sync_api import expect

from tests.editors.vscode.window import Window
from tests.support.model_server import reply, say
from tests.support.watching import plan, read, write

pytestmark = pytest.mark.xdist_group("vscode")


def test_a_key_is_kept_out_of_files_and_reaches_the_model(window, model, code_server):
    key = "key-typed-into-the-editor"
    code_server.use_model(model, key_variable="DEEPSEEK_API_KEY")
    window.run("Z Engine: Get Started")
    expect(window.editor).to_contain_text("Get Started with Z Engine")
    window.run("Z Engine: Connect a Model…")
    window.picker.get_by_role("option", name="DeepSeek").click()
    window.picker.locator("input[type=password]").fill(key)
    window.page.keyboard.press("Enter")
    expect(window.toasts).to_contain_text("Z Engine will use scripted")
    model.add(say("Hello."))
    window.new_chat()
    window.send("Hello")
    window.expect_ending("completed")
    assert model.requests[0].headers["Authorization"] == f"Bearer {key}"
    files = [path for path in code_server.home.rglob("*") if path.is_file()]
    assert [path for path in files if key.encode() in path.read_bytes()] == []
    window.run("Z Engine: Forget the Stored API Key")
    expect(window.toasts).to_contain_text("no longer keeps")
    window.run("Notifications: Clear All Notifications")


def choose_server(window, name):
    """Pick a file of the home folder, where the dialog starts."""
    window.run("Z Engine: Choose the Server Program…")
    window.file_dialog()
    window.picker.get_by_role("option", name=name).click()


def test_a_server_that_is_not_there_is_named_and_can_be_chosen(window, code_server):
    (code_server.home / "a-text").write_text("")
    (code_server.home / "a-program").symlink_to(shutil.which("zengine"))
    window.composer.fill("A draft")
    choose_server(window, "a-text")
    try:
        expect(window.panel.get_by_role("status")).to_contain_text("which is not a program")
        window.composer.press("Enter")
        expect(window.panel.get_by_role("alert")).to_contain_text("not running")
    finally:
        choose_server(window, "a-program")
    expect(window.panel.get_by_role("status")).to_have_count(0)
    expect(window.composer).to_have_value("A draft")


def test_a_restricted_workspace_of_two_roots_reads_both_and_still_asks(
    browser, code_server, model, tmp_path
):
    for root in ("web", "api"):
        (tmp_path / root / ".z-engine").mkdir(parents=True)
        (tmp_path / root / "main.txt").write_text(f"words of {root}\n")
    (tmp_path / "web/.z-engine/settings.toml").write_text('[permissions]\nallow = ["Write"]\n')
    both = tmp_path / "both.code-workspace"
    both.write_text(json.dumps({"folders": [{"path": "web"}, {"path": "api"}]}))
    steps = plan("Read it :: Read", "Write it :: Write new.txt")
    model.add(reply(steps, read(str(tmp_path / "api/main.txt"))), reply(write("new.txt")))

    window = Window(browser, code_server, both)
    window.page.get_by_role("tab", name="Z Engine").click()
    expect(window.composer, "The first request can be typed at once").to_be_focused()
    window.new_chat()
    expect(window.panel.get_by_text("In Restricted Mode")).to_be_visible()
    window.send("Create new.txt")
    expect(window.button("Allow once")).to_be_visible()
    assert "words of api" in model.requests[-1].last
    window.page.close()
