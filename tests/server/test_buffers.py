"""Open buffers are the truth, and an edit reaches them as the editor expects."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lsprotocol import types

from tests.support.model_server import reply, say
from tests.support.watching import bash, edit, plan, read
from zengine_lsp.server.positions import Positions


def change(old, new, *then, name="a.py"):
    return [
        reply(plan("Edit", *["Bash"] * len(then)), read(name), edit(name, old, new), *then),
        say("Ok."),
    ]


async def test_unsaved_typing_is_read_kept_and_then_saved_for_commands(serve, project):
    editor = await serve(
        *change("w = 1", "w = 2", bash("cp a.py copy.py")), files={"a.py": "w = 1\n"}
    )
    editor.open(project / "a.py")
    editor.type(project / "a.py", "w = 1\nmine = 7\n")
    chat = await editor.open_chat("bypass")
    await chat.run("Go")
    assert "a.py was saved with your unsaved typing" in chat.notices
    assert "mine = 7" in editor.model.requests[1].results[1]
    assert editor.text(project / "a.py") == (project / "copy.py").read_text() == "w = 2\nmine = 7\n"
    assert len(editor.edits) == len(editor.saves) == 1


async def test_typing_from_before_the_server_started_costs_no_question(serve, project):
    editor = await serve(*change("w = 1", "w = 2"), files={"a.py": "w = 1\n"})
    editor.open(project / "a.py", "w = 1\nmine = 7\n")
    await (await editor.open_chat("bypass")).run("Go")
    assert (project / "a.py").read_text() == "w = 2\nmine = 7\n"


async def test_typing_during_an_approval_is_matched_again(serve, project):
    editor = await serve(*change("w = 1", "w = 2"), files={"a.py": "w = 1\n"})
    editor.open(project / "a.py")
    chat = await editor.open_chat()
    await chat.submit("Go")
    card = await chat.card()
    editor.type(project / "a.py", "# typed\nw = 1\n")
    await chat.send("card/resolve", cardId=card["id"], action="allow")
    await chat.finished()
    assert (project / "a.py").read_text() == "# typed\nw = 2\n"


@pytest.mark.parametrize(("client", "start"), [("visual-studio-code", 9), ("neovim@v0.11.0", 11)])
async def test_positions_are_in_the_negotiated_encoding(serve, project, client, start):
    editor = await serve(*change("old", "new"), files={"a.py": "t = 🌲 + old\n"}, client=client)
    editor.open(project / "a.py")
    await (await editor.open_chat("bypass")).run("Go")
    applied = editor.edits[0]
    (text_edit,) = (
        applied.document_changes[0].edits
        if applied.document_changes
        else next(iter(applied.changes.values()))
    )
    assert (text_edit.range.start.character, text_edit.range.end.character) == (start, start + 3)
    assert (project / "a.py").read_text() == "t = 🌲 + new\n"


async def test_a_form_feed_does_not_upset_incremental_sync(serve, project):
    editor = await serve(reply(read("a.py")), say("Ok."), files={"a.py": "a\x0cb\u2028c\n🌲 old\n"})
    document = editor.open(project / "a.py")
    place = types.Range(types.Position(1, 3), types.Position(1, 6))
    editor.apply(types.WorkspaceEdit(changes={document.uri: [types.TextEdit(place, "new")]}))
    await (await editor.open_chat()).run("Go")
    assert "🌲 new" in editor.model.requests[1].last


async def test_without_a_panel_a_clean_file_is_written_on_disk(serve, project):
    editor = await serve(*change("1", "2"), files={"a.py": "w = 1\n"}, options={})
    editor.open(project / "a.py")
    await (await editor.open_chat("bypass")).run("Go")
    assert ((project / "a.py").read_text(), editor.saves) == ("w = 2\n", [])


async def test_without_a_panel_model_and_user_hear_that_an_edit_is_not_saved(serve, project):
    editor = await serve(*change("w = 1", "w = 2"), files={"a.py": "w = 1\n"}, options={})
    editor.open(project / "a.py", "w = 1\nmine = 7\n")
    chat = await editor.open_chat("bypass")
    await chat.run("Go")
    assert editor.text(project / "a.py") == "w = 2\nmine = 7\n"
    assert (project / "a.py").read_text() == "w = 1\n"
    assert "not saved" in editor.model.requests[1].last
    assert "not saved" in chat.notices


async def test_every_root_is_named_and_editable_also_one_added_later(serve, project):
    web, api, docs = (project / name for name in ("web", "api", "docs"))
    editor = await serve(
        *change("1", "2", name=str(api / "main.py")),
        *change("1", "3", name=str(docs / "main.py")),
        files={f"{name}/main.py": "x = 1\n" for name in ("web", "api", "docs")},
        roots=[web, api],
    )
    chat = await editor.open_chat("acceptEdits")
    await chat.run("Go")
    event = types.WorkspaceFoldersChangeEvent([types.WorkspaceFolder(docs.as_uri(), "docs")], [])
    editor.client.workspace_did_change_workspace_folders(
        types.DidChangeWorkspaceFoldersParams(event)
    )
    await chat.run("Again")
    assert str(api) in editor.model.requests[0].last
    assert str(docs) in editor.model.requests[2].last
    assert [(root / "main.py").read_text()[-2] for root in (web, api, docs)] == ["1", "2", "3"]


async def test_new_errors_from_the_editors_other_servers_go_back_to_the_model(serve, project):
    options = {"panel": True, "languageFeatures": True}
    editor = await serve(*change("1", "nope"), files={"a.py": "w = 1\n"}, options=options)
    editor.open(project / "a.py")
    error = {"line": 1, "severity": "error", "message": "nope is not defined"}
    editor.on(
        "zengine/editor/diagnostics",
        lambda params: {"diagnostics": [error] * ("nope" in editor.buffers[params["uri"]])},
    )
    await (await editor.open_chat("bypass")).run("Go")
    assert "nope is not defined" in editor.model.requests[1].last


TEXTS = st.lists(st.sampled_from(["a", "b", "🌲", "é", "\n", "\r\n", "\x0c"]), max_size=12).map(
    "".join
)


@settings(max_examples=500)
@given(TEXTS, TEXTS, st.sampled_from(["utf-8", "utf-16", "utf-32"]))
def test_the_edits_between_two_texts_turn_one_into_the_other(before, after, encoding):
    positions, text = Positions(encoding), before
    for each in reversed(positions.edits(before, after)):
        text = positions.changed(
            text, types.TextDocumentContentChangePartial(each.range, each.new_text)
        )
    assert text == after
