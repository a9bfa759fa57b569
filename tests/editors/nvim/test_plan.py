"""The plan: edited in the rail or as a buffer, written by hand, and steered from the prompt."""

import pytest

from tests.editors.nvim.driver import VERSIONS
from tests.support.model_server import Hold, reply, say
from tests.support.watching import plan, read, write

STEPS = (
    "Look around :: Read notes.txt",
    "Make the first :: Write a.txt",
    "Make the second :: Write b.txt",
    "Make the third :: Write c.txt",
)


def _start(nvim, model, project, *later):
    """Run a turn up to the moment when the plan is drawn and the model is thinking."""
    (project / "notes.txt").write_text("notes\n")
    hold = Hold()
    model.add(reply(plan(*STEPS), read("notes.txt")), reply(read("notes.txt"), hold=hold), *later)
    nvim.run("ZEngine mode acceptEdits")
    nvim.until_lua("(require('zengine').status() or {}).mode == 'acceptEdits'")
    nvim.run("ZEngine ask Create the three files")
    nvim.until(hold.reached.is_set)
    nvim.see("Make the third")
    return hold


def _names(project):
    return sorted(path.name for path in project.iterdir())


def test_removing_a_step_in_the_rail_vetoes_its_write(nvim, model, project):
    writes = [reply(write(name, "new\n")) for name in ("a.txt", "c.txt", "b.txt")]
    hold = _start(nvim, model, project, *writes, say("Done."))

    nvim.run("ZEngine ask")
    nvim.keys("<Esc><Tab>")
    nvim.enter("zengine-rail")
    nvim.keys("/first<CR>dd")
    nvim.see("⊘ Make the first")
    nvim.keys("/third<CR>K")
    nvim.until(lambda: nvim.screen().index("the third") < nvim.screen().index("the second"))
    nvim.keys("cc<C-u>Make the last one<CR>")
    nvim.see("○ Make the last one")
    hold.release()
    nvim.finish()

    assert _names(project) == ["b.txt", "c.txt", "notes.txt"]


def test_the_paused_plan_is_edited_with_dd_and_ddp_and_resumed_by_writing_it(nvim, model, project):
    writes = [reply(write(name, "new\n")) for name in ("a.txt", "c.txt", "b.txt")]
    hold = _start(nvim, model, project, *writes, say("Done."))

    nvim.run("ZEngine pause")
    nvim.until_lua("vim.tbl_isempty(vim.lsp.get_clients()[1].requests)")
    hold.release()
    nvim.enter("zplan")
    document = nvim.api.current.buffer
    assert nvim.lua("return vim.bo.omnifunc") == "v:lua.vim.lsp.omnifunc"

    nvim.keys("Gonot a step ::<Esc>:wq<CR>")
    nvim.hear("The plan has errors")
    nvim.enter("zplan")
    assert document[-1] == "not a step ::"
    nvim.until_lua("#vim.diagnostic.get(0, { severity = 'ERROR' }) == 1")

    # The write follows at once, before Neovim would have sent these changes by itself.
    nvim.keys("Gddgg/first<CR>ddddp:w<CR>")
    nvim.finish()

    assert not document.valid
    steps = nvim.lua("return require('zengine.chats').current.steps")
    kept = [step["label"] for step in steps if step["status"] != "removed"]
    assert kept == ["Look around", "Make the third", "Make the second"]
    assert _names(project) == ["b.txt", "c.txt", "notes.txt"]


def test_a_draft_is_written_by_hand_and_run_by_the_next_request(nvim, model, project):
    model.add(reply(write("a.txt", "new\n")), say("Done."))
    nvim.run("ZEngine draft")
    nvim.enter("zplan")
    nvim.keys("iMy own step :: Write a.txt<Esc>:w<CR>")
    nvim.enter("zengine-prompt")
    nvim.keys("Go ahead<CR>")
    nvim.see("▶ My own step")
    nvim.until_keys_work()
    nvim.keys("y")
    nvim.finish()

    assert _names(project) == ["a.txt"]
    assert nvim.lua("return vim.fn.bufloaded(vim.fn.bufnr('draft.zplan'))") == 0


def test_steering_is_queued_edited_and_delivered_and_a_turn_is_interrupted(nvim, model, project):
    second, third = Hold(), Hold()
    hold = _start(nvim, model, project, say("Well", hold=second), say("Then", hold=third))

    nvim.run("ZEngine ask")
    nvim.keys("use tabs<CR>")
    nvim.see("use tabs  queued")
    nvim.run("ZEngine steer never mind")
    nvim.see("never mind  queued")
    nvim.keys("<Tab>/never<CR>dd")
    nvim.until(lambda: "never mind  queued" not in nvim.screen())
    nvim.keys("/use tabs<CR>cc<C-w>spaces<CR>")
    nvim.see("use spaces  queued")
    hold.release()
    nvim.until(second.reached.is_set)
    assert "use spaces" in model.requests[-1].last
    assert "never mind" not in model.requests[-1].text

    nvim.keys("istop and explain<C-s>")
    nvim.until(third.reached.is_set)
    assert "stop and explain" in model.requests[-1].last
    nvim.see("Then")
    nvim.keys("<C-c>")
    nvim.finish(turns=2)
    nvim.see("Cancelled")


@pytest.mark.parametrize("program", VERSIONS[-1:])
@pytest.mark.parametrize(
    ("lines", "command", "is_slow"),
    [(24, "w", False), (24, "wq", False), (24, "wq", True), (50, "wq", False), (50, "wq", True)],
)
def test_after_the_plan_is_written_the_next_key_answers_the_card_and_spares_the_file(
    nvim, model, project, lines, command, is_slow
):
    (project / "notes.txt").write_text("notes\n")
    model.add(reply(plan(*STEPS[1:3]), write("a.txt", "new\n")), say("Done."))
    nvim.api.ui_try_resize(80, lines)
    nvim.run("edit notes.txt | ZEngine ask Create the files")
    nvim.card("Write a.txt?")
    nvim.keys("gp")
    nvim.enter("zplan")
    if is_slow:
        # The server's answer is then queued before the window closes.
        nvim.api.command("autocmd BufWritePost * ++once lua vim.wait(500, nil, 10, true)")
    nvim.keys(f"/second<CR>dd:{command}<CR>")
    nvim.see("Plan edited")
    nvim.until_keys_work()
    nvim.keys("y")
    nvim.finish()

    assert _names(project) == ["a.txt", "notes.txt"]
    assert nvim.lines("notes.txt") == ["notes"]
