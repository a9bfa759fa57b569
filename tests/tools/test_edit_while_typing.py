"""What the user types while an edit is on its way is kept, or the edit is refused."""

import pytest

from tests.support.buffer_editor import BufferEditor
from zengine_lsp.tools.tool import ToolError
from zengine_lsp.workspace.workspace import Workspace


async def test_typing_during_approval_is_kept_and_shown(call, file):
    editor = call.attach(BufferEditor())
    editor.open(file)
    output = await call.edit(
        file, "w = 1", "w = 2", during_approval=lambda: editor.type(file, "w = 1\nmine = 7\n")
    )
    assert editor.text(file) == file.read_text() == "w = 2\nmine = 7\n"
    assert "+mine = 7" in output.text and "mine" not in output.preview.diff.split("+w = 2")[0]
    await call("Edit", file_path="a.py", old_string="7", new_string="8")


def type_across(editor, file, moment, times, typed):
    """The user types just before each of the editor's first calls of `apply` or `save`."""
    real, left = getattr(editor, moment), iter(range(times))

    async def crossed(*arguments):
        if next(left, None) is not None:
            editor.type(file, typed(editor.text(file)))
        return await real(*arguments)

    setattr(editor, moment, crossed)


CALLS = {
    "Edit": {"old_string": "w = 1", "new_string": "w = 2"},
    "MultiEdit": {"edits": [{"old_string": "1", "new_string": "2"}]},
    "Write": {"content": "w = 2  # a\nv = 0\n"},
}


@pytest.mark.parametrize("tool", CALLS)
@pytest.mark.parametrize("moment", ["after the read", "after an autosave", "at the card", "apply"])
@pytest.mark.parametrize("place", ["# a", "v = 0"])
async def test_keys_and_an_edit_that_cross_both_land(call, file, tool, moment, place):
    file.write_text("w = 1  # a\nv = 0\n")
    editor = call.attach(BufferEditor())
    editor.open(file)
    await call("Read", file_path="a.py")

    def type_all():
        editor.type(file, editor.text(file).replace(place, f"{place}!!!"))

    if moment == "apply":
        type_across(editor, file, "apply", 3, lambda text: text.replace(place, f"{place}!"))
    elif moment != "at the card":
        type_all()
    if moment == "after an autosave":
        await editor.save(file)
        editor.buffers.saved(file)
    during = type_all if moment == "at the card" else None
    output = await call(tool, file_path="a.py", during_approval=during, **CALLS[tool])
    both = "w = 2  # a\nv = 0\n".replace(place, f"{place}!!!")
    assert editor.text(file) == file.read_text() == both
    assert f"{place}!!!" in output.text.split("changed the file too")[1]


@pytest.mark.parametrize("tool", CALLS)
@pytest.mark.parametrize("moment", ["after the read", "apply"])
async def test_keys_in_the_very_words_of_an_edit_refuse_it(call, file, tool, moment):
    file.write_text("w = 1  # a\nv = 0\n")
    editor = call.attach(BufferEditor())
    editor.open(file)
    await call("Read", file_path="a.py")
    if moment == "apply":
        type_across(editor, file, "apply", 1, lambda text: text.replace("1", "17"))
    else:
        editor.type(file, "w = 17  # a\nv = 0\n")
    with pytest.raises(ToolError, match=r"changed (while|since)"):
        await call(tool, file_path="a.py", **CALLS[tool])
    assert editor.text(file) == "w = 17  # a\nv = 0\n"


async def test_a_key_while_an_edit_loads_the_typed_text_does_not_refuse_it(call, file, monkeypatch):
    editor = call.attach(BufferEditor())
    editor.open(file)
    await call("Read", file_path="a.py")
    editor.type(file, "w = 1\nmine")
    load = Workspace.read_if_present

    async def load_then_type(workspace, path):
        document = await load(workspace, path)
        monkeypatch.setattr(Workspace, "read_if_present", load)
        editor.type(file, "w = 1\nmine!")
        return document

    monkeypatch.setattr(Workspace, "read_if_present", load_then_type)
    await call("Write", file_path="a.py", content="w = 2\n")
    assert editor.text(file) == "w = 2\nmine!"


async def test_a_key_between_a_save_and_the_news_of_it_is_still_unsaved_typing(call, file):
    editor = call.attach(BufferEditor())
    editor.open(file)
    editor.type(file, "w = 1\nmine")
    await editor.save(file)
    editor.type(file, "w = 1\nmine!")
    editor.buffers.saved(file)
    await call.edit(file, "1", "2")
    assert editor.text(file) == file.read_text() == "w = 2\nmine!"
