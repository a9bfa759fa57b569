"""The user types in a file while the agent changes it, and its hunks follow."""

from tests.editors.nvim.driver import in_the_newest
from tests.editors.scenes import LINES, SHARED, edits_beside_typing, three_hunks_and_a_new_file
from tests.support.model_server import Hold, reply, say
from tests.support.watching import bash, edit, plan, read, write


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
