"""What the workspace index gives a turn: the repository map, and the LSP tool with no editor."""

import re

from tests.support.model_server import Hold, call, reply, say
from tests.support.watching import reached, read

FILES = {
    "shop/cart.py": "def grand_total(items):\n    return sum(items)\n",
    "shop/pay.py": "from shop.cart import grand_total\n\n\ndef f():\n    return grand_total([])\n",
    "shop/secret.py": "def hidden_function(): ...\n",
}
MAP = "A map of the workspace"


async def test_the_map_is_sent_once_and_stays_the_same_for_the_chat(start, project):
    settings = 'permissions.deny = ["Read(shop/secret.py)"]'
    chat = await start(*[say("Ok.")] * 3, files=FILES, settings=settings)
    await chat.run("Hello")
    (project / "shop/new.py").write_text("def newcomer(): ...\n")
    await chat.run("Again")
    await chat.submit("/compact")
    await chat.run("Once more")
    maps = [
        re.findall(f"{MAP}.*?</z-engine>", each.text, re.DOTALL) for each in chat.model.requests
    ]
    assert maps[0] == maps[1] == maps[2]
    (text,) = maps[0]
    assert "grand_total" in text
    assert "hidden_function" not in text


async def test_a_cold_index_holds_no_request_up_and_its_map_is_appended_later(start):
    hold = Hold()
    chat = await start(
        reply(read("shop/pay.py"), hold=hold), say("Ok."), files=FILES, indexed=False
    )
    await chat.submit("Go")
    await reached(hold.reached)
    chat.window.engine.start_indexing()
    await chat.window.project.index.ready()
    hold.release()
    await chat.finished()
    first, second = chat.model.requests
    assert (MAP in first.text, MAP in second.last) == (False, True)


async def test_the_map_keeps_to_its_budget(start):
    many = {f"pkg/m{n}.py": f"def function_{n}(): ...\n" for n in range(200)}
    chat = await start(say("Ok."), files=many, settings="context.repo_map_chars = 500")
    await chat.run("Hello")
    text = re.search(f"{MAP}.*?\n\n(.*?)\n</z-engine>", chat.model.requests[0].text, re.DOTALL)[1]
    assert 100 < len(text) <= 500


async def test_the_lsp_tool_is_answered_by_the_index_when_no_editor_is_there(start):
    asks = [
        call("LSP", operation=operation, file_path="shop/pay.py", line=5, symbol="grand_total")
        for operation in ("definition", "references")
    ]
    chat = await start(reply(*asks), say("Ok."), files=FILES)
    await chat.run("Go")
    definition, references = chat.model.requests[1].results
    assert definition.startswith("shop/cart.py:1: def grand_total(items):")
    assert "shop/pay.py:5: return grand_total([])" in references
