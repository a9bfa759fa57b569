"""A chat that was stored in any released format opens whole. Never regenerate these journals."""

import shutil
from pathlib import Path

from tests.support.in_process import open_window
from tests.support.model_server import ScriptedModel, reply, say
from tests.support.watching import write


async def test_format_1(project):
    with ScriptedModel([reply(write("b.txt")), say("Left it.")]) as model:
        async with open_window(project, model.environment("anthropic")) as window:
            stored = await window.open()
            await stored.send("chat/rename", title="A place for the journal")
            await window.engine.close(stored.id)
            shutil.copy(Path(__file__).with_name("format_1.jsonl"), stored.context.folder.journal)

            chat = await window.open(stored.id)
            snapshot = chat.snapshot()
            await chat.send("card/resolve", cardId=snapshot["cards"][0]["id"], action="continue")
            finished = await chat.finished()

    assert " ".join(item["kind"] for item in snapshot["items"]) == (
        "user assistant receipt divider user reasoning assistant tool tool tool notice tool receipt"
    )
    assert [step["status"] for step in snapshot["steps"]] == ["done", "done", "removed"]
    assert snapshot["todos"] == [{"content": "Tidy up", "status": "pending"}]
    assert (snapshot["status"]["title"], snapshot["status"]["effort"]) == ("Hi", "high")
    for remembered in ("replaced by this summary", "Change a.txt", "alpha"):
        assert remembered in model.requests[-1].text
    assert chat.calls == [("Write", "denied")]
    # Its reasoning was signed under another release's prompt, which must not stop the chat.
    assert finished["outcome"] == "completed"
