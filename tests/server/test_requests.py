"""What a panel asks the server for, in order to draw it."""

import asyncio

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from tests.support.in_process import write_user_settings
from tests.support.model_server import reply, say
from tests.support.watching import PATIENCE, plan, read, write

LINES = "".join(f"line {number}\n" for number in range(20))


async def indexed(editor, text):
    """Wait until the index completes a mention."""
    chat = await editor.open_chat()
    async with asyncio.timeout(PATIENCE):
        while not (found := (await chat.send("chat/complete", text=text))["completions"]):
            await asyncio.sleep(0.05)
    return found


async def test_the_index_follows_unsaved_text_and_new_files(serve, project):
    editor = await serve(files={"a.py": "x = 1\n"})
    editor.open(project / "a.py")
    editor.type(project / "a.py", "def unsaved_walrus(): ...\n")
    assert (await indexed(editor, "@walrus"))[0]["label"] == "unsaved_walrus"
    (project / "penguin.py").write_text("y = 1\n")
    assert (await indexed(editor, "@pengu"))[0]["label"] == "penguin.py"


async def test_chats_are_listed_exported_forked_and_deleted(serve):
    editor = await serve(reply(plan("Write"), write("a.txt", "```\n")), say("Made **it**."))
    chat = await editor.open_chat("bypass")
    await chat.run("Make a file")
    exported = await chat.send("chat/export")
    assert exported["fileName"] == "make-a-file.md"
    assert "````diff\n@@ -0,0 +1,1 @@\n+```\n````\n\nMade **it**." in exported["markdown"]

    fork = await chat.send("chat/fork")
    await chat.send("chat/delete")
    listed = await editor.request("zengine/chat/list", {"query": "made"})
    assert [(each["chatId"], each["title"]) for each in listed["chats"]] == [
        (fork["chatId"], "Make a file (fork)")
    ]
    with pytest.raises(JsonRpcException, match="not open"):
        await chat.submit("Hello")


async def test_a_waiting_edit_is_in_the_inbox_and_its_diff_follows_the_chosen_hunks(serve):
    changed = LINES.replace("line 1\n", "first\nmore\n").replace("line 18\n", "last\n")
    editor = await serve(reply(plan("Write"), read("a"), write("a", changed)), files={"a": LINES})
    chat = await editor.open_chat()
    await chat.submit("Go")
    card = await chat.card()
    inbox = await editor.request("zengine/inbox", None)
    assert inbox == {"entries": [{"chatId": chat.id, "chatTitle": "Go", "card": card}]}
    whole = await chat.send("card/diff", cardId=card["id"])
    part = await chat.send("card/diff", cardId=card["id"], hunks=[1])
    assert (whole["before"], whole["after"]) == (LINES, changed)
    assert part["after"] == LINES.replace("line 18\n", "last\n")
    assert [(hunk["accepted"], hunk["afterStart"]) for hunk in part["hunks"]] == [
        (False, 1),
        (True, 18),
    ]


@pytest.mark.parametrize(
    ("text", "replace", "first"),
    [
        ("/pl", "/pl", "/plan "),
        ("/plan rev", "rev", "review on"),
        ("see @crt", "@crt", "@src/cart.py "),
        ("@grand", "@grand", "`grand_total` in @src/cart.py "),
        ("@my", "@my", '@"my notes.md" '),
    ],
)
async def test_commands_and_paths_are_completed(serve, text, replace, first):
    editor = await serve(
        files={"src/cart.py": "def grand_total(): ...\n", "my notes.md": "Notes\n"}
    )
    await indexed(editor, "@my")
    found = await (await editor.open_chat()).send("chat/complete", text=text)
    assert (found["replace"], found["completions"][0]["insert"]) == (replace, first)


async def test_the_effort_can_be_set_back_to_auto(serve):
    chat = await (await serve()).open_chat()
    await chat.send("chat/setEffort", effort="high")
    found = await chat.send("chat/complete", text="/effort a")
    assert "auto" in [each["label"] for each in found["completions"]]
    await chat.send("chat/setEffort", effort="auto")
    efforts = (await chat.send("chat/choices", picker="effort"))["choices"]
    assert [each["id"] for each in efforts if each["current"]] == ["auto"]


async def test_pickers_mark_the_current_choice_and_bypass_needs_confirming(serve):
    editor = await serve()
    chat = await editor.open_chat("plan")
    modes = (await chat.send("chat/choices", picker="mode"))["choices"]
    assert [each["id"] for each in modes if each["current"]] == ["plan"]
    assert [each["id"] for each in modes if "confirm" in each] == ["bypass"]
    models = (await chat.send("chat/choices", picker="model"))["choices"]
    assert models[0]["id"] in (await editor.request("zengine/setup", {}))["model"]


async def test_the_context_view_splits_the_providers_count_by_layer(serve):
    editor = await serve(say("Hi.", usage={"input_tokens": 4000, "output_tokens": 10}))
    chat = await editor.open_chat()
    await chat.run("Hello")
    context = (await chat.send("chat/context"))["sections"][0]
    assert context["text"].startswith("4.0k of")
    assert [row["label"] for row in context["rows"]] == [
        "System prompt",
        "Tools",
        "Instructions",
        "Repository map",
        "Messages",
        "Tool results",
    ]


@pytest.mark.parametrize(
    ("text", "offer"),
    [("[perm", "permissions"), ("[model]\nma", "main"), ('[permissions]\nmode = "', "acceptEdits")],
)
async def test_a_settings_file_is_completed_from_the_schema(serve, project, text, offer):
    editor = await serve()
    document = editor.open(project / ".z-engine/settings.toml", text)
    end = types.Position(text.count("\n"), len(text.rpartition("\n")[2]))
    found = await editor.client.text_document_completion_async(
        types.CompletionParams(document, end)
    )
    assert offer in [item.label for item in found.items]


async def test_exporting_a_closed_chat_runs_no_hook(serve, project):
    write_user_settings('[[hooks.SessionEnd]]\ncommand = "echo ended >> log"\n')
    editor = await serve(say("Walruses swim."))
    chat = await editor.open_chat()
    await chat.run("Tell me")
    await chat.send("chat/close")
    assert "Walruses swim." in (await chat.send("chat/export"))["markdown"]
    assert (project / "log").read_text() == "ended\n"


async def test_a_chat_that_is_left_is_closed_only_if_it_was_never_used(serve):
    editor = await serve(say("Walruses swim."))
    unused, asked, drafted = [await editor.open_chat() for _ in range(3)]
    assert await unused.send("chat/leave") == {"isClosed": True}
    with pytest.raises(JsonRpcException, match="is not open"):
        await unused.submit("Tell me")

    _, left = await asyncio.gather(asked.submit("Tell me"), asked.send("chat/leave"))
    assert left == {"isClosed": False}
    await asked.finished()
    assert await asked.send("chat/leave") == {"isClosed": False}

    await drafted.submit("/draft")
    assert await drafted.send("chat/leave") == {"isClosed": False}
