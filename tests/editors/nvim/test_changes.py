"""The review of changes, rewinding, and the switches of the decision features."""

import os
from pathlib import Path

import pytest

from tests.editors.scenes import LINES, three_hunks_and_a_new_file
from tests.support.model_server import reply, say
from tests.support.watching import bash, plan


@pytest.fixture
def changed(nvim, model, project):
    file = project / "a.txt"
    file.write_text(LINES)
    model.add(*three_hunks_and_a_new_file(file.name))
    nvim.run("edit a.txt")
    nvim.run("ZEngine ask Change the lines")
    nvim.card("Run this command?")
    nvim.keys("y")
    nvim.finish()
    return file


def test_hunks_are_kept_reverted_and_commented_on(nvim, model, project, changed):
    nvim.go_to("transcript", "[Review changes]")
    nvim.keys("<CR>")
    nvim.see("2 files, +5 -3")
    nvim.go_to("changes", "nine")
    nvim.keys("VjcWhy?<C-j>It was fine.<CR>")
    nvim.see("send 1 comment")

    nvim.keys("gg]cra")
    nvim.see("Change 1 of 2  ✓ kept")
    assert changed.read_text() == LINES.replace("line 9", "nine").replace("line 17", "seventeen")
    model.add(say("It reads better."))
    nvim.keys("S")
    nvim.finish(turns=2)
    told = "a.txt, lines 9-10:\n> nine\n> line 10\n\nWhy?\nIt was fine."
    assert model.requests[-1].last.endswith(told), "The comment moved up with its lines."

    nvim.keys("gR")
    nvim.see("1 file, +1 -1")
    assert changed.read_text() == LINES.replace("line 9", "nine")
    assert not (project / "new_a.txt").exists()
    nvim.keys("u")
    nvim.see("2 files, +3 -2")
    nvim.keys("q")
    nvim.enter("text")
    assert "seventeen" in nvim.lines("a.txt")


def test_a_turn_is_rewound_undone_edited_and_forked(nvim, model, changed):
    nvim.run("ZEngine rewind")
    nvim.until_keys_work()
    nvim.keys("b")
    nvim.until(lambda: nvim.draft == "Change the lines")
    assert changed.read_text() == LINES
    nvim.keys("<Esc>")
    nvim.until(lambda: nvim.api.api.get_mode()["mode"] == "n")
    nvim.go_to("transcript", "[Undo]")
    nvim.keys("<CR>")
    nvim.see("Changed.")
    assert "nine" in nvim.lines("a.txt")

    model.add(say("Only words."))
    nvim.go_to("transcript", "[Edit]")
    nvim.keys("<CR>, or rather explain them<CR>")
    nvim.finish(turns=2)
    assert model.requests[-1].last.endswith("Change the lines, or rather explain them")
    assert changed.read_text() == LINES

    nvim.go_to("transcript", "[Fork]")
    nvim.keys("0<CR>")
    nvim.pick("Fork")
    nvim.until(lambda: "(fork)" in nvim.lua("return require('zengine').status().title"))


def test_a_generators_file_is_marked_and_listed_and_an_explorers_rename_is_not(
    nvim, model, project
):
    (project / "old.txt").write_text("mine\n")
    (project / "gen.sh").write_text("echo x > made.txt; until [ -e ../go ]; do sleep 0.02; done")
    model.add(reply(plan("Bash"), bash("sh gen.sh")), say("Generated."))
    nvim.run("ZEngine ask Run the generator")
    nvim.card("Run this command?")
    nvim.keys("y")
    nvim.until((project / "made.txt").exists)
    (project / "old.txt").rename(project / "new.txt")
    # This is what a file explorer does.
    nvim.lua(
        """for _, client in ipairs(vim.lsp.get_clients()) do
          local wanted = vim.tbl_get(client.server_capabilities, "workspace", "fileOperations")
          if wanted and wanted.didRename then
            local old, new = vim.fn.getcwd() .. "/old.txt", vim.fn.getcwd() .. "/new.txt"
            local file = { oldUri = vim.uri_from_fname(old), newUri = vim.uri_from_fname(new) }
            client:notify("workspace/didRenameFiles", { files = { file } })
            client:request_sync("zengine/chat/list", vim.empty_dict(), 20000)
          end
        end"""
    )
    (project.parent / "go").touch()
    nvim.finish()
    nvim.run("ZEngine changes")
    nvim.see("1 file, +1 -0")
    nvim.see("Probably changed by a command")
    nvim.keys("q")
    nvim.run("ZEngine rewind")
    nvim.see("delete  made.txt")
    nvim.see("Files only, but leave those listed")
    nvim.until_keys_work()
    nvim.keys("f")
    nvim.until(lambda: not (project / "made.txt").exists())
    assert (project / "new.txt").exists()


def test_a_feature_is_switched_from_the_context_view(nvim):
    nvim.run("ZEngine decisions")
    nvim.enter("zengine-view")
    nvim.keys("/Loop guard<CR>fS<CR>")
    nvim.until(lambda: "[● Shadow]" in nvim.api.current.line)
    settings = Path(os.environ["ZENGINE_CONFIG_DIR"], "settings.toml")
    assert 'loop_guard = "shadow"' in settings.read_text()
