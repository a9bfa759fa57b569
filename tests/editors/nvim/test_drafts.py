"""What the user has written and not yet sent is never lost."""

import contextlib

import psutil
import pytest

from tests.editors.nvim.driver import Neovim, in_the_newest
from tests.editors.scenes import LINES, three_hunks_and_a_new_file
from tests.support.model_server import Hold, call, reply, say
from tests.support.watching import plan, write

PNG = b"\x89PNG\r\n\x1a\n" + bytes(32)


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
