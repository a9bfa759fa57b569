"""A server that ends in the middle of a turn says so, and Continue keeps the user's edits."""

import pytest

from tests.support.model_server import reply, say
from tests.support.watching import plan, write
from zengine_lsp.system.paths import path_from_uri

STEPS = plan("First :: Write a", "Second :: Write b", "Third :: Write c")


@pytest.mark.parametrize("is_killed", [False, True])
def test_continue_keeps_the_removals_of_the_rail_and_of_the_paused_document(
    launch, project, is_killed
):
    client = launch(reply(STEPS, write("a")))
    client.open("default")
    client.request("zengine/chat/submit", client.chat | {"text": "Make them"})
    client.receive(type="cardOpened")
    removal = {"version": 1, "edits": [{"type": "remove", "step": 2}]}
    assert "error" not in client.request("zengine/plan/edit", client.chat | removal)
    client.request("zengine/plan/pause", client.chat)
    status = client.request("zengine/chat/open", client.chat)["result"]["snapshot"]["status"]
    path_from_uri(status["planUri"]).write_text("#1 [>] First :: Write a\n")
    if is_killed:
        client.process.kill()
    else:
        client.request("shutdown", None)
        client.send({"method": "exit"})
    client.process.wait()

    again = launch(reply(write("a"), write("b"), write("c")), fallback=say("Done."))
    snapshot = again.request("zengine/chat/open", client.chat)["result"]["snapshot"]
    receipt, [card] = snapshot["items"][-1], snapshot["cards"]
    assert receipt["outcome"] == "interrupted"
    assert "restarted in the middle" in receipt["incidents"][0]["text"]
    assert [step["status"] for step in snapshot["steps"]] == ["pending", "removed", "removed"]
    assert "planUri" not in snapshot["status"]

    again.request("zengine/chat/setMode", client.chat | {"mode": "bypass"})
    answer = {"cardId": card["id"], "action": "continue"}
    again.request("zengine/card/resolve", client.chat | answer)
    again.receive(type="turnFinished", outcome="completed")
    assert [path.name for path in project.iterdir()] == ["a"]
