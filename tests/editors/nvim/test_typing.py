"""Nothing that the user types or prepares is lost, and the agent's work is reviewed in the file."""

import contextlib

import psutil
import pytest

from tests.editors.nvim.driver import VERSIONS, Neovim
from tests.editors.scenes import LINES, SHARED, edits_beside_typing, three_hunks_and_a_new_file
from tests.support.model_server import Hold, call, reply, say
from tests.support.watching import bash, edit, plan, read, write

PNG = b"\x89PNG\r\n\x1a\n" + bytes(32)
in_the_newest = pytest.mark.parametrize("program", VERSIONS[-1:])


def type_until(nvim, is_done):
    """Types letters that are also the keys of cards, with no pause. Returns what was typed."""
    typed = []

    def press():
        typed.append("yncpar"[len(typed) % 6])
        nvim.keys(typed[-1])
        return is_done()

    nvim.until(press)
    return "".join(typed)


def set_mode(nvim, mode):
    nvim.run(f"ZEngine mode {mode}")
    nvim.until_lua(f"(require('zengine').status() or {{}}).mode == '{mode}'")


def review_a_turn(nvim):
    """Leaves the cursor on a changed line of the review."""
    nvim.load_plugin()
    nvim.run("ZEngine ask Change the lines")
    nvim.card("Run this command?")
    nvim.keys("y")
    nvim.finish()
    nvim.run("ZEngine changes")
    nvim.go_to("changes", "nine")


@contextlib.contextmanager
def reopened(program, project, title):
    """A new Neovim, in the earlier chat of this title."""
    with contextlib.closing(Neovim(program, project)) as nvim:
        nvim.load_plugin()
        nvim.run("ZEngine chats")
        nvim.pick(title)
        yield nvim


def shrink(nvim):
    nvim.api.ui_try_resize(80, 24)
    nvim.until_lua("vim.o.columns == 80")


def test_every_key_lands_while_edits_saves_and_a_card_arrive(nvim, model, project):
    (project / "a.txt").write_text(LINES)
    (project / "b.txt").write_text("old\n")
    model.add(
        reply(plan("Edit", "Bash"), read("b.txt")),
        reply(edit("b.txt", "old", "new"), write("c.txt"), bash("git init")),
    )
    set_mode(nvim, "acceptEdits")
    nvim.run(r"autocmd BufWritePre * %s/\s\+$//e")
    nvim.run("edit b.txt | split a.txt")
    nvim.run("ZEngine ask Change them")
    nvim.keys("O")
    typed = type_until(nvim, lambda: "git init" in "".join(nvim.lines("zengine://card")))
    typed += type_until(nvim, lambda: "1/1" in nvim.screen())

    nvim.until(lambda: nvim.lines("a.txt")[0] == typed)
    assert (project / "b.txt").read_text() == "new\n"
    assert nvim.lua("return #vim.api.nvim_list_tabpages()") == 1


def test_every_key_and_every_edit_lands_in_the_very_file_that_is_edited(nvim, model, project):
    file, hold = project / "a.txt", Hold()
    file.write_text(f"{SHARED}mine: \n")
    model.add(*edits_beside_typing("a.txt", "mine: \n", hold))
    set_mode(nvim, "acceptEdits")
    nvim.run("edit a.txt")
    nvim.run("ZEngine ask Change it")
    nvim.until(hold.reached.is_set)
    nvim.keys("GAearly ")
    hold.release()
    typed = type_until(nvim, lambda: "ZEngineTurnFinished" in nvim.lua("return events"))

    assert file.read_text().startswith(SHARED.upper())
    both = f"{SHARED.upper()}mine: early {typed}"
    nvim.until(lambda: nvim.lines("a.txt") == both.splitlines())


@in_the_newest
def test_chosen_hunks_are_applied_to_the_file_that_is_being_typed_in(nvim, model, project):
    (project / "a.txt").write_text(LINES)
    proposed = LINES.replace("line 3\n", "three\n").replace("line 15", "fifteen")
    model.add(reply(plan("Edit"), read("a.txt")), reply(write("a.txt", proposed)), say("Done."))
    nvim.run("edit a.txt")
    nvim.run("ZEngine ask Change it")
    nvim.card("a.txt?")
    nvim.keys("<CR>")
    nvim.see("2 of 2 hunks")
    nvim.keys("ar")
    nvim.see("2/2 rejected")
    nvim.keys("gT<C-w>tGomine<Esc>gt<CR>")
    nvim.finish()
    assert (project / "a.txt").read_text() == LINES.replace("line 3\n", "three\n") + "mine\n"


ANSWER_LAST_FIRST = """
local server = require("zengine.server")
local request, answers, asked = server.request, {}, 0
function server.request(method, params, on_result, on_error)
  if method ~= "zengine/card/diff" then
    return request(method, params, on_result, on_error)
  end
  asked = asked + 1
  local place = asked
  request(method, params, function(diff)
    answers[place] = function() on_result(diff) end
    if answers[1] and answers[2] then
      answers[2]()
      answers[1]()
      _G.answered = true
    end
  end, on_error)
end
"""


@in_the_newest
def test_a_rejected_hunk_stays_so_when_an_earlier_answer_comes_late(nvim, model, project):
    (project / "a.txt").write_text(LINES)
    proposed = LINES.replace("line 3\n", "three\n").replace("line 15", "fifteen")
    model.add(reply(plan("Edit"), read("a.txt")), reply(write("a.txt", proposed)))
    nvim.run("ZEngine ask Change it")
    nvim.card("a.txt?")
    nvim.keys("<CR>")
    nvim.see("2 of 2 hunks")
    nvim.lua(ANSWER_LAST_FIRST)
    nvim.keys("ar")
    nvim.until_lua("answered")
    assert "2/2 rejected" in nvim.screen()


def test_hunks_are_marked_in_the_file_follow_typing_and_are_kept_or_reverted(nvim, model, project):
    (project / "a.txt").write_text(LINES)
    model.add(*three_hunks_and_a_new_file("a.txt"))
    nvim.run("edit a.txt")
    nvim.run("ZEngine ask Change the lines")
    nvim.card("Run this command?")
    nvim.keys("y")
    nvim.finish()
    nvim.see(r"1/3  \a keep  \r revert  ]g next")
    nvim.see("line 9")

    nvim.keys(r"<C-w>t5Gomine<CR>too<Esc>]g\r")
    nvim.see("2/2")
    nvim.keys(r"[g\a")
    nvim.see("1/1")
    nvim.run("ZEngine revert file")
    nvim.until(lambda: nvim.lua("return vim.fn.maparg(']g')") == "")
    expected = LINES.replace("line 1\n", "one\nand more\n").replace("4\n", "4\nmine\ntoo\n", 1)
    assert nvim.lines("a.txt") == expected.splitlines()


@in_the_newest
def test_a_queued_message_waits_while_it_is_edited(nvim, model):
    hold = Hold()
    model.add(say("One.", hold=hold), say("Two."))
    nvim.run("ZEngine ask Go")
    nvim.until(hold.reached.is_set)
    nvim.run("ZEngine steer use tabs")
    nvim.go_to("rail", "use tabs")
    nvim.keys("cc<C-w>")
    nvim.enter("zengine-writing")
    nvim.lua("require('zengine.server').request('zengine/inbox', {}, function() heard = 1 end)")
    nvim.until_lua("heard")
    hold.release()
    nvim.finish()
    nvim.keys("spaces<CR>")
    nvim.finish(turns=2)
    assert "use spaces" in model.requests[-1].last
    assert "use tabs" not in model.requests[-1].text


@in_the_newest
def test_a_form_moves_with_arrows_and_is_kept_across_another_chat(nvim, model):
    questions = [
        {"question": "Which rounding?", "options": ["Half up", "Half even"]},
        {"question": "Which tests?", "options": ["Unit", "Browser"]},
    ]
    model.add(reply(call("AskUserQuestion", questions=questions)), say("Ok."))
    nvim.run("ZEngine ask Ask me which rounding and which tests to use")
    nvim.card("Which rounding?")
    nvim.keys("<Down><Down><CR>")
    nvim.see("Which tests?")
    nvim.run("ZEngine new")
    nvim.see("Ask a question")
    nvim.run("ZEngine inbox")
    nvim.pick("Questions for you")
    nvim.card("Which tests?")
    nvim.keys("<Left>")
    nvim.see("● Half even")
    nvim.keys("<Right><Down><CR>")
    nvim.finish()
    assert "Answer: Half even" in model.requests[-1].last
    assert "Answer: Unit" in model.requests[-1].last


@in_the_newest
@pytest.mark.parametrize("end", [Neovim.close, Neovim.kill])
def test_drafts_images_and_comments_outlast_neovim_each_with_its_chat(program, project, model, end):
    (project / "a.txt").write_text(LINES)
    (project / "dot.png").write_bytes(PNG)
    model.add(*three_hunks_and_a_new_file("a.txt"))
    first = Neovim(program, project)
    try:
        review_a_turn(first)
        first.keys("cWhy?<CR>")
        first.see("send 1 comment")
        first.run("ZEngine add dot.png")
        first.run("ZEngine ask")
        first.keys("/status<Esc><CR>")
        first.see("Running")
        first.see("+ image")
        first.keys("ifor the old chat")
        first.run("ZEngine new")
        first.until(lambda: first.draft == "")
        first.keys("for a new chat")
        first.until(lambda: first.draft == "for a new chat")
        if end is Neovim.kill:
            first.until(lambda: "for a new chat" in first.kept())
        [server] = psutil.Process(first.api.funcs.getpid()).children()
    finally:
        end(first)
    psutil.wait_procs([server], timeout=40)

    second = Neovim(program, project)
    try:
        second.load_plugin()
        second.run("ZEngine")
        second.until(lambda: second.draft == "for a new chat")
        second.keys("<C-u>")
        second.run("ZEngine chats")
        second.pick("Change the lines")
        second.until(lambda: second.draft == "for the old chat")
        second.see("+ image")
        second.run("ZEngine changes")
        second.see("Why?")
        model.add(say("A dot."))
        second.run("ZEngine ask")
        second.keys("<C-u><CR>")
        second.see("A dot.")
    finally:
        second.close()


def test_a_comment_that_is_half_written_outlasts_a_kill(program, project, model):
    (project / "a.txt").write_text(LINES)
    model.add(*three_hunks_and_a_new_file("a.txt"), say("Because."))
    first = Neovim(program, project)
    try:
        review_a_turn(first)
        first.keys("cWhy is th")
        first.until(lambda: "Why is th" in first.kept())
    finally:
        first.kill()

    with reopened(program, project, "Change the lines") as second:
        second.see("Changed.")
        second.run("ZEngine changes")
        second.go_to("changes", "Why is th")
        second.keys("dd")
        second.until(lambda: second.kept() == "")


@in_the_newest
@pytest.mark.parametrize("is_queued", [True, False])
def test_a_message_that_is_half_reworded_outlasts_a_kill(program, project, model, is_queued):
    hold = Hold()
    model.add(say("One.", hold=hold if is_queued else None))
    first = Neovim(program, project)
    try:
        first.load_plugin()
        first.run("ZEngine ask Use tabs")
        if is_queued:
            first.until(hold.reached.is_set)
            first.run("ZEngine steer Indent with tabs")
            first.go_to("rail", "Indent with tabs")
            first.keys("cc")
        else:
            first.finish()
            first.go_to("transcript", "Edit")
            first.keys("<CR>")
        first.enter("zengine-writing")
        first.keys("<C-w>four spaces")
        first.until(lambda: "four spaces" in first.kept())
    finally:
        first.kill()

    with reopened(program, project, "Use tabs") as second:
        second.see("four spaces")


@in_the_newest
def test_a_draft_stays_with_the_neovim_that_is_still_running(nvim, program, project):
    nvim.run("ZEngine")
    nvim.keys("the first draft")
    nvim.until(lambda: "the first draft" in nvim.kept())
    with contextlib.closing(Neovim(program, project)) as second:
        second.load_plugin()
        second.run("ZEngine")
        second.until_lua("require('zengine').status()")
        second.keys("the second draft")
        second.until(lambda: "the second draft" in second.kept())
        assert second.draft == "the second draft"
    assert nvim.kept().count("the first draft") == 1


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
def test_a_kill_while_paused_at_a_card_keeps_unsaved_removals_and_closes_the_plan(
    nvim, model, project
):
    model.add(reply(plan("First :: Write a", "Second :: Write b"), write("a")))
    nvim.run("ZEngine ask Make them")
    nvim.card("Write a?")
    nvim.keys("gp")
    nvim.until_lua("vim.fn.bufwinid('plan.zplan') ~= -1")
    nvim.lua("vim.fn.deletebufline(vim.fn.bufnr('plan.zplan'), 2)")
    [server] = psutil.Process(nvim.api.funcs.getpid()).children()
    server.kill()

    nvim.see("restarted in the middle")
    nvim.until_lua("vim.fn.bufwinid('plan.zplan') == -1")
    nvim.see("⊘ Second")
    nvim.see("c Continue")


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
