import os

import anyio
import pytest

from tests.support.buffer_editor import BufferEditor
from zengine_lsp.workspace.changes import FileChange
from zengine_lsp.workspace.errors import WorkspaceError
from zengine_lsp.workspace.workspace import Workspace


@pytest.fixture
def file(project):
    path = project / "a.py"
    path.write_bytes(b"w = 1\n")
    return path


def opened(file, encoding="utf-8", **habits):
    editor = BufferEditor(**habits)
    editor.open(file, encoding)
    return editor, Workspace((file.parent,), editor.buffers, editor)


async def edit(workspace, file, old="w = 1", new="w = 2"):
    text = (await workspace.read(file)).text
    return await workspace.write(FileChange(file, text, text.replace(old, new)))


async def test_unsaved_typing_is_read_edited_and_saved(file):
    editor, workspace = opened(file)
    editor.type(file, "w = 1\nmine = 7\n")
    assert (await workspace.read(file)).unsaved
    written = await edit(workspace, file)
    assert editor.applied == ["w = 2\nmine = 7\n"]
    assert written.saved and file.read_text() == "w = 2\nmine = 7\n"


async def test_a_buffer_that_opens_with_unsaved_typing_is_the_truth(file):
    workspace = Workspace((file.parent,))
    workspace.buffers.opened(file, "restored\n", 1)
    assert (await workspace.read(file)).text == "restored\n"


async def test_a_buffer_is_found_through_a_link(file):
    link = file.with_name("link.py")
    link.symlink_to(file)
    editor, workspace = opened(link)
    editor.type(link, "typed\n")
    assert (await workspace.read(file)).text == "typed\n"


async def test_a_stale_buffer_gives_way_to_the_disk(file):
    editor, workspace = opened(file)
    file.write_text("w = 1\nformatted = True\n")
    await edit(workspace, file)
    assert file.read_text() == "w = 2\nformatted = True\n"
    assert editor.applied == []


async def test_a_reload_is_not_taken_for_typing(file):
    editor, workspace = opened(file)
    file.write_text("second\n")
    editor.reload(file)
    file.write_text("the third\n")
    assert (await workspace.read(file)).text == "the third\n"


async def test_a_deleted_file_is_gone_although_its_buffer_is_open(file):
    _, workspace = opened(file)
    file.unlink()
    assert await workspace.read_if_present(file) is None


async def test_typing_is_not_saved_over_a_change_on_disk(file):
    editor, workspace = opened(file)
    editor.type(file, "w = 1\nmine = 7\n")
    file.write_text("from a command\n")
    written = await edit(workspace, file)
    assert "changed on disk" in written.unsaved_reason
    assert (editor.text(file), file.read_text()) == ("w = 2\nmine = 7\n", "from a command\n")


async def test_an_editor_that_cannot_save_gets_only_edits_to_unsaved_text(file):
    editor, workspace = opened(file, can_save=False)
    assert (await edit(workspace, file)).saved
    assert (file.read_text(), editor.applied) == ("w = 2\n", [])

    editor.reload(file)
    editor.type(file, "w = 2\nmine = 7\n")
    assert not (await edit(workspace, file, "w = 2", "w = 3")).saved
    assert (file.read_text(), editor.text(file)) == ("w = 2\n", "w = 3\nmine = 7\n")


@pytest.mark.parametrize("habit", ["evens_endings", "adds_final_newline"])
@pytest.mark.parametrize("is_typed_in", [False, True])
@pytest.mark.parametrize(
    ("data", "encoding"),
    [
        (b"a\r\nw = 1\r\nb\nc\r\nend", "utf-8"),
        (b"a\nw = 1\nb\r\nend\n", "utf-8"),
        (b"\xef\xbb\xbfa\r\nw = 1\r\n", "utf-8-sig"),
        (b"a\n# Gr\xfc\xdfe\nw = 1\n", "latin-1"),
        ("a\r\nw = 1\r\né".encode("utf-16"), "utf-16"),
    ],
)
async def test_an_edit_through_the_editor_changes_no_other_byte(
    file, habit, is_typed_in, data, encoding
):
    file.write_bytes(data)
    editor, workspace = opened(file, encoding, **{habit: True})
    assert not (await workspace.read(file)).unsaved
    expected = data.decode(encoding).replace("w = 1", "w = 2")
    if is_typed_in:
        editor.type(file, editor.text(file).replace("a", "typed"))
        expected = expected.replace("a", "typed")
    written = await edit(workspace, file)
    assert len(editor.applied) == 1
    assert file.read_bytes() == expected.encode(encoding)
    assert written.saved and not written.document.unsaved


async def test_a_buffer_in_the_wrong_encoding_never_reaches_the_disk(file):
    file.write_bytes(b"# Gr\xfc\xdfe\nw = 1\n")
    editor, workspace = opened(file, "utf-8")
    await edit(workspace, file)
    editor.reload(file)
    editor.type(file, editor.text(file) + "mine = 7\n")
    written = await edit(workspace, file, "w = 2", "w = 3")
    assert "encoding" in written.unsaved_reason
    assert file.read_bytes() == b"# Gr\xfc\xdfe\nw = 2\n"


async def test_a_change_to_text_that_has_moved_on_is_refused(file):
    with pytest.raises(WorkspaceError, match="changed while"):
        await Workspace((file.parent,)).write(FileChange(file, "older\n", "new\n"))
    assert file.read_text() == "w = 1\n"


async def test_a_refusal_by_the_editor_changes_nothing(file):
    editor, workspace = opened(file)

    async def refuse(path, version, text):
        return False

    editor.apply = refuse
    with pytest.raises(WorkspaceError, match="editor refused"):
        await edit(workspace, file)
    assert file.read_text() == "w = 1\n"


async def test_a_cancel_between_applying_and_saving_still_saves(file):
    editor, workspace = opened(file)
    save = editor.save

    async def cancel_then_save(path):
        scope.cancel()
        await anyio.lowlevel.checkpoint()
        return await save(path)

    editor.save = cancel_then_save
    with anyio.CancelScope() as scope:
        await edit(workspace, file)
    assert file.read_text() == "w = 2\n"


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (os.mkfifo, "a pipe"),
        (os.mkdir, "a folder"),
        (lambda path: path.write_bytes(b"\x7fELF\0\0"), "binary"),
        (lambda path: (path.touch(), os.truncate(path, 2**31)), "too large"),
        (lambda path: path.symlink_to(path), "cannot be read"),
        (lambda path: None, "does not exist"),
    ],
)
async def test_what_is_not_a_text_file_is_refused(project, make, reason):
    make(project / "odd")
    with pytest.raises(WorkspaceError, match=f"odd .*{reason}"):
        await Workspace((project,)).read(project / "odd")
