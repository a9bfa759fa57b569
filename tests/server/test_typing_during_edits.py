"""Keys that arrive while an edit runs are the user's, in a review and in a revert."""

import pytest
from lsprotocol import types

from tests.support.model_server import reply, say
from tests.support.watching import edit, plan, read

BEFORE = "theirs\n\n\n\nmine\n"


@pytest.mark.parametrize(("moment", "first_line"), [("apply", "theirs"), ("save", "THEIRS")])
async def test_typing_that_crosses_an_edit_is_not_the_agents(serve, project, moment, first_line):
    editor = await serve(
        reply(plan("Edit a.txt"), read("a.txt")),
        reply(edit("a.txt", "theirs", "THEIRS")),
        say("Done."),
        files={"a.txt": BEFORE},
    )
    file = project / "a.txt"
    editor.open(file)

    def type_on():
        editor.type(file, editor.text(file).replace("mine", "mine, and more"))

    def refuse(_params):
        type_on()
        return types.ApplyWorkspaceEditResult(applied=False)

    def save(_params):
        file.write_text(editor.text(file))
        type_on()
        return {"saved": True}

    method = types.WORKSPACE_APPLY_EDIT if moment == "apply" else "zengine/editor/save"
    editor.client.protocol.fm.features[method] = refuse if moment == "apply" else save
    chat = await editor.open_chat(mode="acceptEdits")
    await chat.run("Change a.txt")

    assert editor.text(file) == f"{first_line}\n\n\n\nmine, and more\n"
    live = await editor.request("zengine/review/live", {"chatId": chat.id, "uri": file.as_uri()})
    removed = [hunk["removed"] for hunk in live["hunks"]]
    assert removed == ([] if moment == "apply" else [["theirs"]])
