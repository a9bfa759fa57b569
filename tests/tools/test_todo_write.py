import pytest

from zengine_lsp.protocol.plan import Todo
from zengine_lsp.tools.tool import ToolError


async def test_the_list_is_replaced_unless_two_items_are_in_progress(call):
    todo = {"content": "Fix it", "status": "in_progress", "activeForm": "Fixing it"}
    await call("TodoWrite", todos=[todo])
    with pytest.raises(ToolError, match="2 todos are in_progress"):
        await call("TodoWrite", todos=[todo, todo])
    assert call.todos == (Todo(content="Fix it", status="in_progress"),)
    await call("TodoWrite", todos=[])
    assert call.todos == ()
