"""The user's buffers and other language servers, while the agent works in them."""

import sys
from pathlib import Path

from tests.support.model_server import call, reply, say
from tests.support.watching import edit, plan, read

WORD_SERVER = [sys.executable, str(Path(__file__).with_name("word_server.py"))]

# Each is a file's bytes, the edit, and the bytes that must result.
EDITS = {
    "no_newline.txt": (b"north\nsouth", "north", "NORTH", b"NORTH\nsouth"),
    "appended.txt": (b"north\nsouth\n", "south\n", "south\neast\n", b"north\nsouth\neast\n"),
    "gains_newline.txt": (b"north", "north", "north\n", b"north\n"),
    "windows.txt": (b"red\r\ngreen\r\n", "red\ngreen", "red\nlime", b"red\r\nlime\r\n"),
    "wide.txt": ("t = 🌲 + é\n".encode(), "é", "è", "t = 🌲 + è\n".encode()),
}


def _allow_everything(nvim):
    nvim.run("ZEngine mode bypass")
    assert "Bypass mode" in nvim.pick("Bypass")
    nvim.until_lua("require('zengine').status().mode == 'bypass'")


def _enable_word_server(nvim):
    nvim.lua("vim.lsp.config('words', { cmd = ..., filetypes = { 'python' } })", WORD_SERVER)
    nvim.lua("vim.lsp.enable('words')")


def test_an_edit_is_one_undo_step_and_keeps_the_cursor_and_the_typing(nvim, model, project):
    (project / "shop.py").write_text("price = 1\ntax = 2\n")
    changes = [
        {"old_string": "price = 1", "new_string": "import math\nprice = 10"},
        {"old_string": "tax", "new_string": "duty"},
    ]
    model.add(
        reply(plan("Change it :: Edit shop.py"), read("shop.py")),
        reply(call("MultiEdit", file_path="shop.py", edits=changes)),
        say("Done."),
    )
    nvim.run("edit shop.py")
    nvim.api.command("autocmd BufWritePre,BufWritePost shop.py call append(0, '# formatted')")
    nvim.api.command("inoremap <F2> <Cmd>ZEngine accept<CR>")
    nvim.run("ZEngine ask Change shop.py")
    nvim.card("Allow once")
    nvim.keys("<C-w>hGA  # mi<F2>")
    nvim.finish()

    assert (project / "shop.py").read_text() == "import math\nprice = 10\nduty = 2  # mi\n"
    nvim.keys("ne<Esc>")
    assert nvim.lines("shop.py") == ["import math", "price = 10", "duty = 2  # mine"]
    nvim.keys("u")
    assert nvim.lines("shop.py") == ["import math", "price = 10", "duty = 2  # mi"]
    nvim.keys("u")
    assert nvim.lines("shop.py") == ["price = 1", "tax = 2  # mi"]


def test_a_stale_edit_is_refused_and_a_save_never_overwrites_another_change(nvim, project):
    path = project / "shop.py"
    path.write_text("price = 1\n")
    nvim.run("edit shop.py")
    nvim.run("ZEngine ask /help")
    nvim.until_lua("#vim.lsp.get_clients({ bufnr = 0 }) == 1")
    version = nvim.lua("return vim.lsp.util.buf_versions[vim.fn.bufnr()]")
    nvim.keys("Otyped = 2<Esc>")
    path.write_text("from another program\n")

    # The races that lead here last a millisecond, so the requests are made by hand.
    ask = """
        local method, params = ...
        local client = vim.lsp.get_clients()[1]
        return client.handlers[method](nil, params, { client_id = client.id })
    """
    start = {"line": 0, "character": 0}
    change = {
        "textDocument": {"uri": path.as_uri(), "version": version},
        "edits": [{"range": {"start": start, "end": start}, "newText": "stale"}],
    }
    answer = nvim.lua(ask, "workspace/applyEdit", {"edit": {"documentChanges": [change]}})
    assert answer["applied"] is False
    assert nvim.lua(ask, "zengine/editor/save", {"uri": path.as_uri()}) == {"saved": False}
    assert nvim.lines("shop.py") == ["typed = 2", "price = 1"]
    assert path.read_text() == "from another program\n"


def test_typing_from_before_the_start_is_saved_unless_its_file_has_changed(nvim, model, project):
    names = ("typed.py", "pulled.py")
    for name in names:
        (project / name).write_text("price = 1\n")
        nvim.run(f"edit {name}")
        nvim.keys("omine = 2<Esc>")
    nvim.until(lambda: len(nvim.lines("pulled.py")) == 2)
    (project / "pulled.py").write_text("price = 1\ntheirs = 3\n")
    model.add(
        reply(plan("Change them :: Edit"), *map(read, names)),
        reply(*(edit(name, "price = 1", "price = 10") for name in names)),
        say("Done."),
    )
    _allow_everything(nvim)
    nvim.run("ZEngine ask Change the prices")
    nvim.finish()

    assert [nvim.lines(name) for name in names] == [["price = 10", "mine = 2"]] * 2
    assert (project / "typed.py").read_text() == "price = 10\nmine = 2\n"
    assert (project / "pulled.py").read_text() == "price = 1\ntheirs = 3\n"
    assert "not saved" in model.requests[-1].results[-1]


def test_open_buffers_keep_their_bytes_and_follow_a_command(nvim, model, project):
    for name, (content, *_) in EDITS.items():
        (project / name).write_bytes(content)
        nvim.run(f"edit {name}")
    (project / "log.txt").write_text("before\n")
    nvim.run("edit log.txt | setlocal modeline")
    model.add(
        reply(plan("Change them :: Edit", "Log it :: Bash"), *map(read, EDITS)),
        reply(*(edit(name, old, new) for name, (_, old, new, _) in EDITS.items())),
        reply(call("Bash", command="echo 'after vim: set shiftwidth=13 :' > log.txt")),
        say("Done."),
    )
    _allow_everything(nvim)
    nvim.run("ZEngine ask Change the files and log it")
    nvim.finish()

    assert {name: (project / name).read_bytes() for name in EDITS} == {
        name: expected for name, (*_, expected) in EDITS.items()
    }
    assert nvim.lua("return vim.fn.getbufinfo({ bufmodified = 1, buflisted = 1 })") == []
    assert nvim.lines("appended.txt") == ["north", "south", "east"]
    assert nvim.lines("log.txt") == ["after vim: set shiftwidth=13 :"]
    assert nvim.lua("return vim.bo.shiftwidth") != 13


def test_other_servers_are_undisturbed_and_offer_a_fix(nvim, model, project):
    (project / "plain.txt").write_text("no server here\n")
    (project / "tree.py").write_text("x = '🌲' + leaf\ny = BROKEN\n")
    _enable_word_server(nvim)
    nvim.run("edit plain.txt | edit tree.py")
    nvim.until_lua("#vim.diagnostic.get(0) == 1")
    nvim.run("ZEngine ask /help")
    nvim.see("/plan")
    nvim.until_lua("#vim.lsp.get_clients({ bufnr = 0 }) == 2")

    encodings = nvim.lua(
        "return vim.tbl_map(function(c) return c.offset_encoding end, vim.lsp.get_clients())"
    )
    assert encodings == ["utf-8", "utf-8"]
    nvim.keys("gg$bK")
    nvim.see("The word is leaf.")
    nvim.keys("Go<C-x><C-o>")
    nvim.see("from_words")
    nvim.keys("<Esc>")
    nvim.lua("vim.lsp.buf.format({ timeout_ms = 30000 })")
    assert nvim.lines("tree.py") == ["# formatted", "x = '🌲' + leaf", "y = BROKEN", "from_words"]

    nvim.run("buffer plain.txt")
    nvim.until_lua("#vim.lsp.get_clients({ bufnr = 0 }) == 1")
    hooks = "return { vim.bo.omnifunc, vim.bo.formatexpr, vim.bo.tagfunc, vim.fn.maparg('K') }"
    assert nvim.lua(hooks) == ["", "", "", ""]

    model.add(say("It is a typo."))
    nvim.run("buffer tree.py")
    nvim.until_lua("vim.diagnostic.get(0)[1].lnum == 2")
    nvim.keys("/BROKEN<CR>gra")
    nvim.pick("Fix with Z Engine")
    nvim.see("It is a typo.")
    assert "A broken word" in model.requests[0].text

    nvim.keys("ggVjgra")
    nvim.pick("Edit with Z Engine")
    nvim.enter("zengine-prompt")
    nvim.keys("shorter")
    nvim.see("Change this code: shorter")
    nvim.see("+ tree.py:1-2")


def test_the_agent_learns_from_other_servers_of_files_that_are_not_open(nvim, model, project):
    (project / "open.py").write_text("y = BROKEN\n")
    (project / "tree.py").write_text("leaf = 1\nother = 2\nx = '🌲' + leaf\n")
    _enable_word_server(nvim)
    nvim.run("edit open.py")
    nvim.until_lua("#vim.diagnostic.get(0) == 1")
    symbol = {"file_path": "tree.py", "line": 3, "symbol": "leaf"}
    model.add(
        reply(
            plan("Change it :: Edit tree.py"),
            call("LSP", operation="definition", **symbol),
            call("LSP", operation="references", **symbol),
            read("tree.py"),
        ),
        reply(edit("tree.py", "other = 2", "other = BROKEN")),
        say("Done."),
    )
    _allow_everything(nvim)
    nvim.run("ZEngine ask Change tree.py")
    nvim.finish()

    _, definition, references, _ = model.requests[1].results
    assert "tree.py:1" in definition
    assert "tree.py:3" not in definition
    assert "tree.py:3" in references
    assert "line 2: error: A broken word" in model.requests[2].last
    assert nvim.lua("return #vim.fn.getbufinfo({ buflisted = 1 })") == 1
