"""A chat in its own worktree."""

import pytest
from playwright.sync_api import expect

from tests.editors.vscode.window import Window
from tests.support.model_server import reply, say
from tests.support.repositories import commit_all
from tests.support.watching import plan, write

pytestmark = pytest.mark.xdist_group("vscode")


def test_a_worktree_chat_is_started_listed_and_applied(browser, code_server, model, project):
    commit_all(project)
    model.add(reply(plan("Write"), write("a.py")), say("Done."))
    window = Window(browser, code_server, project)
    window.new_chat()
    window.run("Z Engine: New Chat in a Worktree")
    expect(window.button("Apply to the checkout")).to_be_visible()
    window.send("Write the file")
    window.button("Allow once").click()
    window.expect_ending("completed")
    assert not (project / "a.py").exists()

    window.run("Z Engine: Show Chats")
    row = window.panel.get_by_role("listitem", name="Write the file")
    expect(row).to_contain_text("Not applied · Unverified")
    window.button("Back to the chat").click()
    window.button("Apply to the checkout").click()
    expect(window.transcript).to_contain_text("Applied 1 file")
    assert (project / "a.py").read_text() == "new\n"
    window.page.close()
