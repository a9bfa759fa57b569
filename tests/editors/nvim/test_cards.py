"""Cards: approvals, hunks, questions and proposals, and where the cursor is when they come."""

from tests.support.model_server import Hold, call, reply, say
from tests.support.sample import REQUEST, copy_sample, fix_script, sample_passes
from tests.support.watching import plan, read, write


def test_the_sample_is_fixed_with_one_key_for_each_approval(nvim, model, project):
    copy_sample(project)
    model.add(*fix_script())
    assert not sample_passes(project)

    nvim.run("ZEngine")
    nvim.keys(f"{REQUEST}<CR>")
    for title in ("Run this command?", "cart.py?", "Run this command?"):
        nvim.see(title)
        nvim.until_keys_work()
        nvim.keys("y")
    nvim.finish()

    assert sample_passes(project)
    nvim.see("Completed")
    assert nvim.filetype == "zengine-prompt"


def test_a_card_never_takes_the_keys_of_someone_who_is_typing(nvim, model, project):
    first = Hold()
    model.add(
        reply(plan("Write them :: Write"), write("a.txt", "a\n"), hold=first),
        reply(write("b.txt", "b\n")),
        say("Neither was wanted."),
    )
    nvim.run("edit notes.txt")
    nvim.run("ZEngine ask Create a.txt and b.txt")
    nvim.until(first.reached.is_set)
    nvim.keys("iany ")
    first.release()
    nvim.see("Write a.txt?")
    nvim.keys("yes")
    nvim.until(lambda: nvim.lines("notes.txt") == ["any yes"])

    nvim.run("ZEngine decline")
    nvim.run("ZEngine ask")
    nvim.keys("yes ")
    nvim.see("Write b.txt?")
    nvim.keys("and no")
    nvim.until(lambda: nvim.draft == "yes and no")

    nvim.card("Write b.txt?")
    nvim.keys("Nuse the wiki<CR>")
    nvim.finish()
    assert "use the wiki" in model.requests[-1].last
    assert list(project.iterdir()) == []
    assert nvim.draft == "yes and no"


def test_a_key_that_was_on_its_way_does_not_answer_the_next_card(nvim, model, project):
    model.add(reply(plan("Write them :: Write"), write("a.txt", "a\n"), write("b.txt", "b\n")))
    model.add(say("Done."))
    nvim.run("ZEngine ask Create a.txt and b.txt")
    nvim.card("Write a.txt?")
    # In the same tick in which the second card is drawn, its key is pressed.
    nvim.lua(
        """
        vim.api.nvim_create_autocmd("User", {
          pattern = "ZEngineCardOpened",
          callback = function()
            vim.cmd("ZEngine card")
            vim.cmd("normal y")
            vim.cmd("ZEngine accept")
          end,
        })
        """
    )
    nvim.keys("y")
    nvim.card("Write b.txt?")
    nvim.keys("n")
    nvim.finish()

    assert [path.name for path in project.iterdir()] == ["a.txt"]


def test_only_the_accepted_hunks_are_written(nvim, model, project):
    lines = [f"line {number}\n" for number in range(1, 31)]
    (project / "list.txt").write_text("".join(lines))
    proposed = ["FIRST\n", *lines[1:14], "MIDDLE\n", "AND MORE\n", *lines[15:29], "LAST\n"]
    model.add(
        reply(plan("Change it :: Write list.txt"), read("list.txt")),
        reply(write("list.txt", "".join(proposed))),
        say("Done."),
    )
    nvim.run("ZEngine ask Change list.txt")
    nvim.card("list.txt")
    nvim.keys("<CR>")
    nvim.see("3 of 3 hunks")
    assert nvim.lua("return vim.wo.diff")

    nvim.keys("ar")
    nvim.see("2/3 rejected")
    assert "MIDDLE" not in nvim.screen()
    nvim.keys("<CR>")
    nvim.finish()

    assert (project / "list.txt").read_text() == "".join(["FIRST\n", *lines[1:29], "LAST\n"])
    assert nvim.lua("return #vim.api.nvim_list_tabpages()") == 1


def test_a_form_is_answered_with_digits_and_a_proposal_is_edited_before_approval(nvim, model):
    questions = [
        {"question": "Which rounding?", "options": ["Half up", "Half even"]},
        {"question": "Which tests?", "options": ["Unit", "Browser", "Load"], "multiSelect": True},
    ]
    model.add(
        reply(call("AskUserQuestion", questions=questions)),
        reply(call("ExitPlanMode", plan="Round once.\n\nvim: set shiftwidth=13 :")),
        say("As you wish."),
    )
    nvim.lua("vim.o.modeline = true")
    nvim.run("ZEngine mode plan")
    nvim.until_lua("(require('zengine').status() or {}).mode == 'plan'")
    nvim.run("ZEngine ask Ask me which rounding and which tests to use")
    nvim.card("Which rounding?")
    nvim.keys("2130by hand<CR><CR>")

    nvim.card("Plan ready")
    answers = model.requests[-1].last
    assert "Answer: Half even" in answers
    assert "Answer: Unit, Load, by hand" in answers
    nvim.keys("<CR>")
    nvim.enter("markdown")
    assert nvim.lua("return vim.bo.shiftwidth") != 13
    nvim.keys("oKeep the cents.<Esc>")
    nvim.card("Plan ready")
    nvim.keys("y")
    nvim.finish()

    assert "Keep the cents." in model.requests[-1].last
    assert nvim.lua("return vim.fn.bufloaded(vim.fn.bufnr('proposal.md'))") == 0
