"""Rewind and review over LSP: with buffers, with a panel, and with no plugin."""

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from tests.engine.test_changes_review import TWO_HUNKS
from tests.engine.test_rewind import LINES, editing, running
from tests.server.plain_editor import PlainEditor
from tests.support.model_server import reply, say
from tests.support.watching import plan, until, write


async def test_a_rewind_goes_through_the_buffer_and_spares_unsaved_typing(serve, project):
    editor = await serve(*editing("line 2\n", "two\n"), files={"a.txt": LINES})
    path = project / "a.txt"
    editor.open(path)
    chat = await editor.open_chat("bypass")
    turn_id = (await chat.run("Change it"))["turnId"]
    editor.type(path, editor.text(path) + "typed\n")

    await chat.send("chat/rewind", turnId=turn_id, scope="code")
    assert editor.text(path) == LINES + "typed\n"
    assert "two" not in path.read_text()


async def test_a_rewind_deletes_no_text_that_only_the_disk_has(serve, project):
    editor = await serve(reply(plan("Write a.txt"), write("a.txt")), say("Done."))
    path = project / "a.txt"
    chat = await editor.open_chat("bypass")
    turn_id = (await chat.run("Write it"))["turnId"]
    editor.open(path)
    editor.type(path, "typed\n")
    await chat.send("review/get")
    path.write_text("from another program\n")

    await chat.send("chat/rewind", turnId=turn_id, scope="code")
    await chat.send("card/resolve", cardId=(await chat.card())["id"], action="restore")
    assert path.read_text() == "from another program\n"


async def test_what_the_user_saves_while_a_command_runs_is_not_rewound(serve, project):
    command = "touch began; until [ -e go ]; do sleep 0.02; done"
    editor = await serve(*running(command), files={"a.txt": LINES})
    path = project / "a.txt"
    document = editor.open(path)
    chat = await editor.open_chat("bypass")
    await chat.submit("Change it")
    await until((project / "began").exists)
    editor.type(path, "mine\n")
    path.write_text("mine\n")
    editor.client.text_document_did_save(types.DidSaveTextDocumentParams(document))
    await chat.send("review/get")
    (project / "go").touch()

    await chat.send("chat/rewind", turnId=(await chat.finished())["turnId"], scope="code")
    assert path.read_text() == "mine\n"
    assert not (project / "began").exists()


async def test_a_panel_is_asked_to_show_reviews_forks_and_the_rewound_message(serve, project):
    editor = await serve(*running(TWO_HUNKS), say("Ok."), files={"a.txt": LINES})
    asked = {}
    for name in ("showReview", "showChat", "compose"):
        editor.on(f"zengine/editor/{name}", lambda params, name=name: asked.update({name: params}))
    chat = await editor.open_chat("bypass")
    receipt = (await chat.run("Change it"))["item"]
    await chat.send("card/resolve", cardId=receipt["id"], action="reviewChanges")
    params = await until(lambda: asked.get("showReview"))
    assert params == {"chatId": chat.id, "turnId": receipt["turnId"]}

    [file] = (await chat.send("review/get", **params))["files"]
    left = await chat.send("review/decide", action="revert", ids=[file["hunks"][0]["id"]])
    assert left["summary"] == "1 file, +1 -1"
    with pytest.raises(JsonRpcException, match="no turn"):
        await chat.send("review/get", turnId="turn-0")
    await chat.send("review/comment", comments=[{"uri": file["uri"], "line": 9, "text": "Why?"}])
    await chat.finished()

    await chat.submit("/rewind 2 both")
    assert (await until(lambda: asked.get("compose")))["text"] == "Change it"
    notice = chat.of("notice")[-1]["item"]
    await chat.send("card/resolve", cardId=notice["id"], action="earlierChat")
    earlier = await editor.open_chat(**await until(lambda: asked.get("showChat")))
    assert sum(item["kind"] == "user" for item in earlier.snapshot["items"]) == 2
    copy = await earlier.send("chat/fork", turnId=receipt["turnId"])
    assert all(item["kind"] != "user" for item in copy["snapshot"]["items"])


async def changed_in_plain_editor(serve, project, *more):
    (project / "a.txt").write_text(LINES)
    plain = await PlainEditor.start(serve, project, *running(TWO_HUNKS), *more)
    await plain.say("change it")
    (await plain.prompt()).choose("Allow")
    await plain.hear("Completed")
    return plain


async def test_with_no_plugin_the_review_is_a_page_with_code_actions(serve, project):
    plain = await changed_in_plain_editor(serve, project, say("Ok."))
    editor = plain.editor
    await plain.do("Review the changes")
    path = await plain.opened("changes.diff")
    page = editor.open(path)

    async def do(title, at):
        line = editor.text(path).split("\n").index(at)
        actions = await editor.code_actions(page, (line, 0))
        await editor.execute(actions[f"Z Engine: {title}"].command)

    commented = editor.text(path).replace("+two\n", "+two\n@z Why?\n")
    editor.type(path, commented.replace("-line 9\n", "-line 9\n@z I liked it.\n"))
    await do("Send the comments", "+two")
    await plain.hear("Completed")
    assert plain.model.requests[-1].last.endswith(
        "a.txt, line 2:\n> two\n\nWhy?\n\na.txt as it was before, line 9:\n> line 9\n\nI liked it."
    )

    await do("Revert this hunk", "+nine")
    assert (project / "a.txt").read_text() == LINES.replace("line 2", "two")
    await do("Revert a.txt", "+two")
    assert (project / "a.txt").read_text() == LINES


async def test_with_no_plugin_a_turn_is_rewound_undone_forked_and_replaced(serve, project):
    plain = await changed_in_plain_editor(serve, project, say("Instead."))
    path = project / "a.txt"
    await plain.do("Z Engine: Rewind")
    (await plain.prompt()).choose("Files only")
    await plain.hear("Restored 1 file")
    assert path.read_text() == LINES
    await plain.do("Undo the last rewind")
    assert "two" in path.read_text()

    await plain.do("Fork the chat")
    await plain.hear("(fork)")
    await plain.say("only explain it", "in its place")
    await plain.hear("Completed")
    assert path.read_text() == LINES
    assert "Ran it." not in plain.model.requests[-1].text
