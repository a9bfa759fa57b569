"""Which chat the panel shows, and what becomes of the last, while the server is slow."""

import pytest
from playwright.sync_api import expect

from tests.support.model_server import Hold, say

pytestmark = pytest.mark.xdist_group("vscode")


def test_a_chat_that_is_opened_during_a_restart_stays_in_view(window, model, code_server):
    model.add(say("The earlier answer."), say("The later answer."))
    window.send("A question before the restart")
    window.expect_ending("completed")
    with window.changing_chat(), code_server.stalled():
        window.run("Z Engine: Restart Server")
        expect(window.restart_banner).to_be_visible()
        window.new_chat_button.click()
    window.send("A question after the restart")
    expect(window.transcript).to_contain_text("The later answer.")
    expect(window.transcript).not_to_contain_text("The earlier answer.")


def test_a_first_message_is_answered_though_its_chat_is_left_at_once(window, model, code_server):
    # A new server is the slowest to begin a turn.
    window.restart_server()
    hold = Hold()
    model.add(say("Answered out of sight.", hold=hold))
    with window.changing_chat(), code_server.stalled():
        window.new_chat_button.click()
        window.send("A question on the way out")
    assert hold.reached.wait(timeout=60)
    hold.release()
    window.show_chat("A question on the way out")
    window.expect_ending("completed")
    expect(window.transcript).to_contain_text("Answered out of sight.")
