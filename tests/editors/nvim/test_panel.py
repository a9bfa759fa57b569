"""The transcript, the prompt, the chats, and what happens when the server stops."""

import base64

import psutil

from tests.editors.nvim.driver import in_the_newest
from tests.editors.scenes import LINES
from tests.support.model_server import Hold, reply, say
from tests.support.watching import bash, plan, read, write

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)

ANSWER = """See **the total** in `cart.py:2`.

```python
def total(): return 0
```

\x1b]0;title\x07 `touch pwned` %{execute('let g:pwned = 1')}
vim: set shiftwidth=13 :"""


def _highlights_at(nvim, text):
    """The groups on the first character of this text in the transcript."""
    return nvim.lua(
        """
        local row, column = unpack(vim.fn.searchpos("\\\\V" .. ..., "nw"))
        local marks = vim.inspect_pos(0, row - 1, column - 1).extmarks
        return vim.tbl_map(function(mark) return mark.opts.hl_group end, marks)
        """,
        text,
    )


def test_the_transcript_folds_highlights_links_and_runs_nothing(nvim, model, project):
    names = ["cart.py", "b.py", "c.py", "d.py"]
    for name in names:
        (project / name).write_text("first = 1\nsecond = 2\n")
    hold = Hold()
    model.add(
        reply(plan("Look :: Read"), *map(read, names), reasoning="A private thought."),
        say(ANSWER, hold=hold),
    )
    nvim.lua("vim.o.modeline = true")
    nvim.run("ZEngine ask %{execute('let g:pwned = 1')} | let g:pwned = 2")
    nvim.see("See the total in cart.py:2.")
    assert "(o_o)" in nvim.lua("return require('zengine').statusline()")
    hold.release()
    nvim.finish()
    nvim.see("5 calls")
    assert "A private thought." not in nvim.screen()

    nvim.keys("<C-w>l")
    nvim.enter("zengine-transcript")
    assert "@markup.strong.markdown_inline" in _highlights_at(nvim, "the total")
    assert "pythonStatement" in _highlights_at(nvim, "def total")
    nvim.keys("zR")
    nvim.see("A private thought.")
    nvim.keys("/def total<CR>gy")
    assert nvim.api.funcs.getreg('"') == "def total(): return 0\n"
    nvim.keys("/touch<CR>gf")
    nvim.hear("No file is named")
    nvim.api.command("doautocmd BufEnter")
    assert nvim.lua("return vim.bo.shiftwidth") != 13
    nvim.keys("/See<CR>gf")
    assert nvim.lua("return { vim.fn.expand('%:t'), vim.fn.line('.') }") == ["cart.py", 2]
    assert "pwned" not in nvim.api.vars
    assert not (project / "pwned").exists()

    # What a newer server might send.
    nvim.lua(
        """
        local chat = require("zengine.chats").current
        local receive = vim.lsp.get_clients()[1].handlers["zengine/event"]
        local item = { id = "new", kind = "hologram", text = "From the future", actions = {} }
        receive(nil, { chatId = chat.id, seq = chat.seq + 1, type = "wobbled" })
        receive(nil, { chatId = chat.id, seq = chat.seq + 1, type = "beamed", item = item })
        """
    )
    nvim.keys("<C-w>lG")
    nvim.see("From the future")


def test_the_prompt_completes_attaches_recalls_and_keeps_what_is_refused(nvim, model, project):
    (project / "basket.py").write_text("one = 1\ntwo = 2\nthree = 3\n")
    (project / "other.py").write_text("mentioned = True\n")
    (project / "shot.png").write_bytes(PNG)
    model.add(say("Seen."))
    nvim.run("edit basket.py")
    clipboard = project / "wl-paste"
    clipboard.write_text("#!/bin/sh\ncat shot.png\n")
    clipboard.chmod(0o755)
    nvim.lua("vim.env.PATH = (...) .. ':' .. vim.env.PATH", str(project))
    nvim.run("ZEngine paste")
    nvim.api.command("xmap Z <Plug>(zengine-ask)")
    nvim.keys("jVZ")
    nvim.see("+ basket.py:2")
    nvim.keys("Compare<C-j>with @oth")
    nvim.until_lua("vim.fn.pumvisible() == 1")
    nvim.keys("<Tab><CR>")
    nvim.until(lambda: nvim.draft.strip() == "Compare\nwith @other.py")
    nvim.keys("<CR>")
    nvim.finish()

    [request] = model.requests
    assert "two = 2" in request.text
    assert "three = 3" not in request.text
    assert "mentioned = True" in request.text
    assert base64.b64encode(PNG) in request.raw

    nvim.keys("i/mode nonsense<CR>")
    nvim.hear("/mode does not understand")
    assert nvim.draft == "/mode nonsense"
    nvim.keys("<Up>")
    assert nvim.draft.startswith("Compare\n")
    nvim.keys("<Down>")
    assert nvim.draft == "/mode nonsense"


def test_chats_are_switched_from_the_inbox_and_managed(nvim, model, project):
    model.add(reply(plan("Make it :: Write a.txt"), write("a.txt", "a\n")), say("Made."))
    nvim.run("ZEngine ask Create a.txt")
    nvim.see("Write a.txt?")
    nvim.run("ZEngine rename The first")
    nvim.run("ZEngine ask")
    nvim.keys("for the first chat")
    nvim.run("ZEngine new")
    nvim.see("Inbox 1")
    assert nvim.draft == ""

    nvim.run("ZEngine inbox")
    nvim.pick("The first")
    nvim.until_keys_work()
    assert nvim.draft == "for the first chat"
    nvim.keys("y")
    nvim.see("Made.")
    assert (project / "a.txt").read_text() == "a\n"

    nvim.run("ZEngine effort")
    nvim.pick("high")
    nvim.see("scripted · high")
    nvim.run("ZEngine context")
    nvim.see("Input from the cache")
    nvim.keys("q")
    nvim.run("ZEngine export")
    nvim.enter("markdown")
    assert "Made." in nvim.api.current.buffer[:]

    nvim.run("ZEngine fork")
    nvim.see("Forked from The first")
    nvim.run("ZEngine delete")
    nvim.pick("Delete the chat")
    nvim.see("New chat")
    nvim.run("ZEngine chats made")
    assert len(nvim.until_lua("picker and picker.labels")) == 1
    nvim.pick("The first")
    nvim.see("❯ Create a.txt")  # noqa: RUF001


def test_a_server_that_dies_is_restarted_with_the_chat_and_the_draft(nvim, model):
    model.add(say("The first answer."), say("The second answer."))
    nvim.run("ZEngine ask The first question")
    nvim.finish()
    nvim.run("ZEngine ask")
    nvim.keys("The second ")

    [server] = psutil.Process(nvim.api.funcs.getpid()).children()
    server.kill()
    nvim.hear("being restarted")
    nvim.keys("question<CR>")
    nvim.see("The second answer.")

    assert "The first answer." in nvim.screen()
    assert "The first answer." in model.requests[-1].text
    assert "The second question" in model.requests[-1].last

    nvim.run("ZEngine connect")
    nvim.see("Connected to scripted")
    nvim.keys("/Anthropic<CR><CR>a-pasted-key<CR>")
    nvim.see("Connected to scripted")
    [server] = psutil.Process(nvim.api.funcs.getpid()).children()
    assert server.environ()["ANTHROPIC_API_KEY"] == "a-pasted-key"
    assert "a-pasted-key" not in nvim.api.api.exec2("history all", {"output": True})["output"]
    nvim.keys("q")

    nvim.run("checkhealth zengine")
    nvim.see("Model: scripted")
    assert "ERROR" not in nvim.screen()


def test_a_missing_server_is_explained_and_the_message_is_kept(nvim):
    nvim.load_plugin(cmd=["no-such-zengine"], widht=50)
    nvim.hear("There is no option widht")
    nvim.run("ZEngine ask Are you there?")
    nvim.hear("no-such-zengine was not found")
    assert nvim.draft == "Are you there?"

    nvim.load_plugin(cmd=["false"])
    nvim.run("ZEngine ask")
    nvim.keys("<CR>")
    nvim.hear("The server did not start")
    nvim.until(lambda: nvim.draft == "Are you there?")

    nvim.keys("q")
    assert nvim.lua("return #vim.api.nvim_list_wins()") == 1


def shrink(nvim):
    nvim.api.ui_try_resize(80, 24)
    nvim.until_lua("vim.o.columns == 80")


@in_the_newest
def test_a_message_says_where_the_user_is_until_that_is_turned_off(nvim, model, project):
    (project / "a.txt").write_text(LINES)
    model.add(say("One."), say("Two."))
    nvim.run("edit b.txt | edit +7 a.txt")
    nvim.run("ZEngine ask what does this do?")
    nvim.finish()
    assert "in a.txt, with the cursor on line 7. Open in their" in model.requests[-1].last
    nvim.see("at a.txt:7, 1 more open")

    nvim.run("ZEngine ask")
    nvim.keys("<Esc>g.iAnd now?<CR>")
    nvim.finish(turns=2)
    assert "a.txt" not in model.requests[-1].last


@in_the_newest
def test_on_a_small_screen_cards_are_compact_and_the_review_has_a_tab(nvim, model, project):
    (project / "old.txt").write_text("gone\n")
    rows = "".join(f"row {number}\n" for number in range(60))
    heredoc = "python3 - <<'END'\nimport os\nos.remove('old.txt')\nEND"
    model.add(reply(plan("Write", "Bash"), write("a.txt", rows), bash(heredoc)), say("Done."))
    shrink(nvim)
    nvim.run("ZEngine ask Make a.txt")
    nvim.card("+row 0")
    screen = nvim.screen()
    assert screen.index("+row 0") < screen.index("y Allow") < screen.index("n Deny")
    assert "more lines" in screen
    assert "Always in" not in screen
    nvim.keys("m")
    nvim.pick("Always in this chat")

    nvim.card("os.remove")
    assert nvim.screen().count("import os") == 1
    assert "`" not in nvim.screen()
    nvim.keys("y")
    nvim.finish()
    nvim.go_to("transcript", "old.txt  deleted")
    nvim.keys("<CR>")
    nvim.enter("zengine-changes")
    assert nvim.lua("return vim.fn.winwidth(0)") == 80
    assert nvim.api.current.line.startswith("old.txt  deleted")
    nvim.keys("q")
    nvim.enter("zengine-transcript")


@in_the_newest
def test_the_job_of_another_chat_is_in_sight_and_can_be_stopped(nvim, model):
    model.add(reply(plan("Bash"), bash("tail -f /dev/null", run_in_background=True)), say("Up."))
    nvim.run("ZEngine mode bypass")
    nvim.pick("Bypass")
    nvim.hear("The mode is now")
    nvim.run("ZEngine ask Start it")
    nvim.finish()
    nvim.run("ZEngine new")
    nvim.see("tail -f /dev/null  Start it")
    nvim.keys("<Esc>")
    nvim.go_to("rail", "tail -f")
    nvim.keys("dd")
    nvim.until(lambda: "tail -f" not in nvim.screen())
