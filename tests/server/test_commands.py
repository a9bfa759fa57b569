"""Slash commands that reach into the editor."""

from lsprotocol import types

from tests.support.model_server import reply, say
from tests.support.watching import plan, read, until

TEXT = "def total(prices):\n    return sum(prices[1:])\n"


async def test_a_finding_is_a_diagnostic_with_a_fix_and_follows_its_line(serve, project):
    answer = say("- `cart.py:2` (high) The first price is left out.")
    editor = await serve(reply(plan("Read"), read("cart.py")), answer, files={"cart.py": TEXT})
    composed = []
    editor.on("zengine/editor/compose", composed.append)
    document = editor.open(project / "cart.py")
    await (await editor.open_chat()).run("/review cart.py")

    (found,) = await until(lambda: editor.client.diagnostics.get(document.uri))
    assert (found.range.start.line, found.severity) == (1, types.DiagnosticSeverity.Error)
    actions = await editor.code_actions(document, (1, 4), diagnostics=[found])
    await editor.execute(actions["Fix with Z Engine"].command)
    assert composed[0]["text"] == "Fix this in cart.py:\n> line 2: The first price is left out."

    def marked_lines():
        return [each.range.start.line for each in editor.client.diagnostics[document.uri]]

    editor.type(project / "cart.py", f"import math\n\n{TEXT}# The end\n")
    await until(lambda: marked_lines() == [3])
    editor.type(project / "cart.py", f"import math\n\n{TEXT}".replace("[1:]", ""))
    await until(lambda: marked_lines() == [])


async def test_clear_shows_a_new_chat(serve):
    editor = await serve(say("Hello."))
    shown = []
    editor.on("zengine/editor/showChat", shown.append)
    chat = await editor.open_chat()
    await chat.run("Hello")
    await chat.submit("/clear")
    (params,) = await until(lambda: shown)
    assert params["chatId"] != chat.id
    assert (await editor.open_chat(**params)).snapshot["items"] == []
