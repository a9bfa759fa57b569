"""The language features of a plan document."""

import sys

import pytest
from lsprotocol import types
from pygls.exceptions import JsonRpcException

from tests.support.environment import REPOSITORY
from tests.support.in_process import write_user_settings
from tests.support.model_server import reply, say
from tests.support.watching import plan, read, until, write

STEPS = ("Look :: Read a.txt", "Save :: Write b.txt", "Rest :: Edit")


@pytest.fixture
async def editor(serve):
    """An editor that has the plan open, paused after its first step."""
    script = [reply(plan(*STEPS), read("a.txt"), write("b.txt")), *[say("Ok.")] * 2]
    editor = await serve(*script, files={"a.txt": "alpha\n", "src/cart.py": ""})
    chat = editor.chat = await editor.open_chat("bypass")
    await chat.submit("/plan review on")
    await chat.submit("Go")
    await chat.paused()
    await chat.send("plan/resume")
    editor.path = await chat.paused()
    editor.document = editor.open(editor.path)
    return editor


async def diagnostics_of(editor, text):
    editor.type(editor.path, text)
    await editor.request("zengine/inbox", {})
    found = editor.client.diagnostics[editor.document.uri]
    return [(each.range.start.line, each.severity, each.message) for each in found]


async def lenses(editor):
    return await editor.client.text_document_code_lens_async(types.CodeLensParams(editor.document))


async def test_an_unreadable_line_is_an_error_and_an_unknown_tool_a_warning(editor):
    found = await diagnostics_of(editor, editor.text(editor.path) + "Nonsense ::\nFly :: Wings\n")
    assert [each[:2] for each in found] == [(3, 1), (4, 2)]
    assert "no tool named Wings" in found[1][2]
    with pytest.raises(JsonRpcException, match="line 4"):
        await editor.chat.send("plan/resume")


async def test_a_removal_warns_of_what_it_will_revoke(editor):
    first, second, third = editor.text(editor.path).splitlines(keepends=True)
    assert await diagnostics_of(editor, first + third) == [
        (0, 2, 'Removing step 2 "Save" revokes changes to b.txt for this turn.')
    ]
    assert [each[2] for each in await diagnostics_of(editor, first + second)] == [
        'Removing step 3 "Rest" revokes every write for this turn.',
        "This step will not run. Revoked by the removal of step 3.",
    ]
    assert await diagnostics_of(editor, second + third) == []


async def test_resuming_reads_the_buffer_and_not_the_file(editor, project):
    editor.type(editor.path, editor.text(editor.path).replace("#2 [ ] Save :: Write b.txt\n", ""))
    resume = next(lens for lens in await lenses(editor) if lens.command.title == "Resume")
    await editor.execute(resume.command)
    await editor.chat.finished()
    assert not (project / "b.txt").exists()


async def test_stop_cancels_the_turn(editor):
    await editor.execute((await editor.code_actions(editor.document, (0, 0)))["Stop"].command)
    assert (await editor.chat.finished())["outcome"] == "cancelled"


@pytest.mark.parametrize("by", ["lens", "action"])
@pytest.mark.parametrize(
    ("title", "line", "left"),
    [
        ("Skip", 1, ["#2 [-]", "#3 [ ]"]),
        ("Move down", 1, ["#3 [ ]", "#2 [ ]"]),
        ("Move up", 2, ["#3 [ ]", "#2 [ ]"]),
        ("Remove", 1, ["#3 [ ]"]),
    ],
)
async def test_lenses_and_actions_edit_the_buffer(editor, by, title, line, left):
    if by == "lens":
        offered = {
            (lens.range.start.line, lens.command.title): lens for lens in await lenses(editor)
        }
        await editor.execute(offered[line, title].command)
    else:
        editor.apply((await editor.code_actions(editor.document, (line, 0)))[title].edit)
    assert [text[:6] for text in editor.text(editor.path).splitlines()[1:]] == left


async def test_a_lens_from_before_an_edit_is_not_applied_blindly(editor):
    remove = [lens for lens in await lenses(editor) if lens.command.title == "Remove"][-1]
    editor.type(editor.path, "New :: Read\n" + editor.text(editor.path))
    with pytest.raises(JsonRpcException, match="has changed"):
        await editor.execute(remove.command)


async def test_an_edit_from_the_panel_reaches_the_open_buffer(editor):
    await editor.chat.edit_plan({"type": "reword", "step": 2, "label": "Keep"})
    await until(lambda: "#2 [ ] Keep :: Write b.txt" in editor.text(editor.path))


async def test_hover_shows_a_steps_calls_and_results(editor):
    params = types.HoverParams(editor.document, types.Position(0, 9))
    hover = await editor.client.text_document_hover_async(params)
    assert "**Read** a.txt: 1 line" in hover.contents.value


@pytest.mark.parametrize(
    ("typed", "offer"), [("New :: Ba", "Bash"), ("New :: edit car", "src/cart.py")]
)
async def test_tools_and_paths_are_completed(editor, typed, offer):
    editor.type(editor.path, typed)
    params = types.CompletionParams(editor.document, types.Position(0, len(typed)))
    found = await editor.client.text_document_completion_async(params)
    item = next(item for item in found.items if item.label == offer)
    assert item.text_edit.range.start.character == typed.rindex(" ") + 1


async def test_semantic_tokens_mark_each_part_in_utf_16(editor):
    editor.type(editor.path, "// note\n#1 [x] 🌲 :: Read a\n")
    params = types.SemanticTokensParams(editor.document)
    data = (await editor.client.text_document_semantic_tokens_full_async(params)).data
    registered = next(each for each in editor.registrations if each.id == "semantic_tokens")
    kinds = registered.register_options["legend"]["tokenTypes"]
    assert [(*data[at : at + 3], kinds[data[at + 3]]) for at in range(0, len(data), 5)] == [
        (0, 0, 7, "comment"),
        (1, 0, 2, "number"),
        (0, 3, 3, "keyword"),
        (0, 7, 2, "operator"),
        (0, 3, 4, "function"),
        (0, 5, 1, "string"),
    ]


async def test_the_features_are_claimed_for_plans_alone_where_the_client_allows(serve, editor):
    assert editor.capabilities.hover_provider is None
    hover = next(each for each in editor.registrations if each.id == "hover")
    assert hover.register_options == {"documentSelector": [{"pattern": "**/*.zplan"}]}
    assert (await serve(client=types.ClientCapabilities())).capabilities.hover_provider


async def test_a_step_may_name_a_running_mcp_server(serve, project):
    program = str(REPOSITORY / "tests/extensions/mcp/odd_server.py")
    write_user_settings(f"[mcp.servers.odd]\ncommand = {sys.executable!r}\nargs = [{program!r}]\n")
    editor = await serve(files={"own.zplan": ""})
    chat = await editor.open_chat()
    await chat.submit("/mcp reconnect odd")
    await until(lambda: "odd: ready" in chat.notices)
    editor.path = project / "own.zplan"
    editor.document = editor.open(editor.path)
    found = await diagnostics_of(editor, "Ask :: mcp__odd\nAsk :: mcp__absent\n")
    assert [line for line, _, _ in found] == [1]
