"""Code actions on source files, for a client with a panel and for one without."""

from lsprotocol import types

from tests.support.model_server import reply, say
from tests.support.watching import plan, read, until, write

TEXT = "def f():\n    a = 1\n    return b\n# @z rename f\n# to total\n"
UNDEFINED = types.Diagnostic(
    types.Range(types.Position(2, 11), types.Position(2, 12)), "b is\nnot defined"
)


async def test_a_panel_gets_each_action_as_a_message_to_compose(serve, project):
    editor = await serve(files={"main.py": TEXT})
    composed = []
    editor.on("zengine/editor/compose", composed.append)
    document = editor.open(project / "main.py")

    assert await editor.code_actions(document, (0, 0)) == {}
    on_problem = await editor.code_actions(document, (2, 11), diagnostics=[UNDEFINED])
    on_selection = await editor.code_actions(document, (1, 0), (3, 0))
    on_comment = await editor.code_actions(document, (4, 3))
    actions = on_problem | on_selection | on_comment
    for action in actions.values():
        await editor.execute(action.command)

    assert list(actions) == [
        "Fix with Z Engine",
        "Explain with Z Engine",
        "Edit with Z Engine",
        "Send to Z Engine: rename f to total",
    ]
    assert [(each["text"], each["send"]) for each in composed] == [
        ("Fix this in main.py:\n> line 3: b is not defined", True),
        ("Explain this code.", True),
        ("Change this code: ", False),
        ("rename f\nto total", True),
    ]
    selection = {"type": "file", "uri": document.uri, "startLine": 2, "endLine": 3}
    assert composed[1]["attachments"] == [selection]
    assert editor.model.requests == []


async def test_a_panel_gets_none_of_what_stands_in_for_it(serve):
    editor = await serve(say("Hello."), client="neovim@v0.11.0")
    await (await editor.open_chat()).run("Hello")
    client = editor.client
    assert (client.messages, client.shown_documents, client.progress_reports) == ([], [], {})


async def test_without_a_panel_actions_start_turns_and_edit_starts_a_comment(serve, project):
    path = project / "main.py"
    editor = await serve(say("Fixed."), say("Changed."), files={"main.py": TEXT}, options={})
    document = editor.open(path)

    actions = await editor.code_actions(document, (2, 11), diagnostics=[UNDEFINED])
    await editor.execute(actions["Fix with Z Engine"].command)
    await until(lambda: any("Completed" in each.message for each in editor.client.messages))
    assert "line 3: b is not defined" in editor.model.requests[0].last
    assert "return b" in editor.model.requests[0].last

    actions = await editor.code_actions(document, (1, 0), (3, 0))
    editor.apply(actions["Edit with Z Engine: start an @z comment"].edit)
    assert editor.text(path).splitlines()[1] == "    # @z Change the next 2 lines: "
    editor.type(path, editor.text(path).replace("lines: ", "lines: use a"))
    [send, *_] = (await editor.code_actions(document, (1, 0))).values()
    await editor.execute(send.command)
    await until(lambda: len(editor.model.requests) == 2)
    assert "Change the next 2 lines: use a" in editor.model.requests[1].last


async def test_a_client_gets_only_the_forms_and_kinds_that_it_asked_for(serve, project):
    editor = await serve(files={"main.py": TEXT}, options={}, client=types.ClientCapabilities())
    document = editor.open(project / "main.py")

    async def offered(line, **context):
        place = types.Range(types.Position(line, 0), types.Position(line, 0))
        params = types.CodeActionParams(document, place, types.CodeActionContext([], **context))
        return list(await editor.client.text_document_code_action_async(params))

    assert [type(each) for each in await offered(3)] == [types.Command] * 2
    assert await offered(3, only=["source.fixAll"]) == []
    assert await offered(0, trigger_kind=types.CodeActionTriggerKind.Automatic) == []


async def test_a_file_that_the_last_turn_changed_offers_a_review(serve, project):
    script = [
        reply(plan("Write"), write("new.py")),
        say("Done."),
        reply(read("new.py")),
        say("Fine."),
    ]
    editor = await serve(*script, files={"main.py": TEXT})
    composed = []
    editor.on("zengine/editor/compose", composed.append)
    chat = await editor.open_chat("bypass")
    await chat.run("Go")
    assert await editor.code_actions(editor.open(project / "main.py"), (0, 0)) == {}
    actions = await editor.code_actions(editor.open(project / "new.py"), (0, 0))
    await editor.execute(actions["Run a review?"].command)
    await chat.run(composed[0]["text"])
    assert "asks for a code review" in editor.model.requests[2].last
    assert editor.model.requests[2].last.count("/review new.py") == 1
