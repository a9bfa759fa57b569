"""Bare `zengine`, on a real pseudo-terminal. A start takes seconds, so each test goes far."""

import re
import shlex
import stat
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.support.environment import ZENGINE
from tests.support.model_server import Hold, ScriptedModel, call, http_error, reply, say
from tests.support.repositories import commit_all
from tests.support.sample import REQUEST, copy_sample, fix_script, sample_passes
from tests.support.terminal import ARMED, DOWN, ENTER, ESC, SHIFT_TAB, TAB, UP, Terminal, control
from tests.support.watching import bash, edit, lay_out, plan, read, write

READY = "Type a request"


@pytest.fixture
def model():
    listed = {"object": "list", "data": [{"id": f"model-{number}"} for number in range(30)]}
    with ScriptedModel([], pages={"/v1/models": listed}) as scripted:
        yield scripted
    assert scripted.rejections == []


@pytest.fixture
def talk(project, environment, model):
    with ExitStack() as stack:

        def start(*arguments, before="", rows=30, **variables):
            line = f"{before} exec {shlex.join([*ZENGINE, *arguments])}"
            variables = environment | model.environment() | variables
            return stack.enter_context(Terminal(["sh", "-c", line], project, variables, rows=rows))

        yield start


def editor(script):
    return shlex.join(["sed", "-i.bak", "-e", script])


def test_a_fix_with_an_approval_steering_a_veto_and_a_resume(talk, model, project):
    copy_sample(project)
    fix, hold = fix_script()[2].calls[0], Hold()
    steps = [
        "Fix :: Edit cart.py",
        "Log it :: Write CHANGES.md",
        "Test :: Bash python3 -m unittest",
    ]
    model.add(
        reply(plan("Look :: Read", *steps), read("cart.py"), text="Looking first.", hold=hold),
        reply(plan(*steps), fix),
        reply(write("CHANGES.md"), bash("python3 -m unittest")),
        reply(bash("python3 -m unittest")),
        say("It **rounds once** now."),
    )
    terminal = talk(REQUEST, EDITOR=editor("/CHANGES/d"))
    terminal.see("Looking first.", "Type to steer")
    terminal.send("Keep the docstring")
    terminal.see("Queued: Keep the docstring")
    hold.release()

    terminal.see("Edit cart.py?", "+    subtotal =", "Log it", ARMED)
    assert "Keep the docstring" in model.requests[1].last
    terminal.press(ESC)
    terminal.see("Plan edited: removed step")
    assert not sample_passes(project)
    terminal.answer("Edit cart.py?", "y")
    terminal.answer("Run this command?", "c" + ENTER)
    terminal.see("It rounds once now.", "Verified", "Changed: cart.py", READY)
    assert (sample_passes(project), (project / "CHANGES.md").exists()) == (True, False)
    assert terminal.text.count("+    subtotal =") == 1

    terminal.press("Half a thought" + control("c") + control("d"))
    assert terminal.exit_code() == 0
    chat_id = re.search(r"zengine --resume (\w+)", terminal.text)[1]
    model.add(say("The cart."))
    again = talk("--resume")
    again.answer("A test is failing", ENTER)
    again.see("It rounds once now.", READY)
    again.press(UP)
    again.until(lambda: again.line == "Half a thought")
    again.press(control("u"))
    again.send("What did you fix?")
    again.see("The cart.", READY)
    assert "Keep the docstring" in model.requests[-1].text
    talk("--continue").see("read-only", "/fork goes on in a copy")
    again.press(control("d"))
    assert (again.exit_code(), chat_id in again.text) == (0, True)


def test_only_a_key_that_is_meant_for_a_card_answers_it_and_no_text_is_lost(talk, model, project):
    hold = Hold()
    model.add(
        reply(plan("Write"), write("a.txt", "-\n" * 4), text="One moment.", hold=hold), say("Fine.")
    )
    terminal = talk("Write it", rows=24)
    terminal.see("One moment.")
    terminal.press("y")
    terminal.until(lambda: terminal.line == "y")
    hold.release()
    terminal.see("Write a.txt?", "goes to the card")
    terminal.press(control("u") + ENTER)
    terminal.see(ARMED)
    terminal.paste("y")
    terminal.see("goes to the card")
    terminal.paste("\N{CJK UNIFIED IDEOGRAPH-5B57}" * 280 + "end")
    terminal.until(lambda: terminal.line.endswith("end"))
    terminal.see("\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK} y")
    terminal.press(control("u"))
    terminal.see(ARMED)
    terminal.press(SHIFT_TAB * 4)
    terminal.press("please wait")
    terminal.see("goes to the card")
    terminal.press(DOWN)
    terminal.answer("Write a.txt?", "n")
    terminal.see("what to do instead")
    terminal.send("Call it b.txt")
    terminal.see("Fine.", "Completed")
    assert (terminal.line, (project / "a.txt").exists()) == ("please wait", False)
    assert "Call it b.txt" in model.requests[1].last

    terminal.press(control("u"))
    hold = Hold()
    model.add(reply(plan("Write"), write("a.txt"), text="Once more.", hold=hold), say("Heard."))
    terminal.send("Write it after all")
    terminal.see("Once more.")
    terminal.press("y")
    terminal.until(lambda: terminal.line == "y")
    hold.release()
    terminal.see("Enter sends your message")
    terminal.press(ENTER)
    terminal.see("Heard.", READY)
    assert (model.requests[-1].last[-1], (project / "a.txt").exists()) == ("y", False)

    terminal.send("/nonsense of mine")
    terminal.see("There is no command /nonsense")
    assert terminal.line == "/nonsense of mine"


def test_typing_pasting_completing_and_the_keys_that_stop_a_turn(talk, model, project):
    lay_out(project, {"walrus.py": "TUSKS = 2\n"})
    first, second = Hold(), Hold()
    model.add(say("Slowly", hold=first), say("Again", hold=second))
    terminal = talk("--model", "other", before="echo 'piped words' |", EDITOR=editor("s/$/ that/"))
    terminal.see("that you piped in", "Ask \N{MIDDLE DOT} other")
    terminal.press("Read @walr")
    terminal.see("walrus.py")
    terminal.press(TAB)
    terminal.until(lambda: terminal.line == "Read @walrus.py")
    terminal.press("and\\" + ENTER)
    terminal.paste("\tindented")
    terminal.until(lambda: terminal.line == "    indented")
    terminal.press(control("u"))
    terminal.paste("\r".join(f"row {number}" for number in range(50)))
    terminal.see("[Pasted text 1: 50 lines]")
    terminal.press(ENTER)
    terminal.see("Slowly")
    request = model.requests[0]
    assert all(it in request.last for it in ("and\nrow 0\n", "row 49", "TUSKS", "piped words"))
    assert request.body["model"] == "other"

    terminal.send("Never mind")
    terminal.see("Queued: Never mind")
    terminal.press(UP)
    terminal.until(lambda: terminal.line == "Never mind" and "Queued" not in terminal.screen)
    terminal.press(control("g"))
    terminal.until(lambda: terminal.line == "Never mind that")
    terminal.press(control("s"))
    terminal.see("Interrupted", "Again")
    assert "Never mind that" in model.requests[1].last
    terminal.press(ESC)
    terminal.see("Esc again cancels")
    terminal.press(ESC)
    terminal.see("Cancelled")

    terminal.press("/effo")
    terminal.see("reasoning effort")
    terminal.press(ENTER)
    terminal.answer("Which effort?", "5")
    terminal.see("other xhigh")

    terminal.send("/model")
    terminal.see("Type to search")
    terminal.press("mod 17" + ENTER)
    terminal.see("model-17 xhigh", READY)
    terminal.send("/fork")
    terminal.see("Forked from Read")
    terminal.send("/help")
    terminal.see("/worktree")


def test_a_form_a_proposal_and_a_draft(talk, model, project):
    options = [{"label": "Red"}, {"label": "Green"}, {"label": "Blue"}]
    questions = [
        {"question": "Which name?", "options": options},
        {"question": "How many coats?", "options": [{"label": "1"}, {"label": "3"}]},
        {"question": "Which colours?", "options": options, "multiSelect": True},
    ]
    model.add(
        reply(call("AskUserQuestion", questions=questions)),
        reply(call("ExitPlanMode", plan="Paint the shed.")),
        say("Painted."),
        say("Looked.", usage={"input_tokens": 9, "cost_usd": 0.25}),
        say("Looked."),
    )
    terminal = talk(EDITOR=editor("s/shed/fence/; s/^.. One step.*/Peek :: Read/"))
    terminal.see(READY)
    terminal.press(SHIFT_TAB * 3)
    terminal.see("Plan \N{MIDDLE DOT} scripted")
    terminal.send("Ask me what to paint")
    terminal.see("Which name?", ARMED)
    terminal.send("no name")
    terminal.answer("How many coats?", "t")
    terminal.see("Type your answer")
    terminal.send("2")
    terminal.answer("Which colours?", "1")
    terminal.answer("[x] Red", "3")
    terminal.answer("[x] Blue", "d")
    terminal.answer("Red, Blue", "y")
    terminal.answer("Paint the shed.", "e")
    terminal.answer("Paint the fence.", "a")
    terminal.see("Painted.", "Auto-accept edits \N{MIDDLE DOT}", READY)
    assert re.findall("Answer: (.*)", model.requests[1].last) == ["no name", "2", "Red, Blue"]
    assert "They edited it to:\nPaint the fence." in model.requests[2].last

    terminal.send("/draft")
    terminal.see("Your draft has 1 step")
    terminal.send("Go")
    terminal.see("Looked.", "$0.25")
    assert "Peek :: Read" in model.requests[3].last


def test_a_plan_that_is_broken_or_forbids_much_waits_and_a_closed_terminal_loses_nothing(
    talk, model, project, tmp_path
):
    model.add(reply(plan("Write a.txt", "Tidy :: Edit"), write("a.txt")))
    script = tmp_path / "edits.sed"
    script.write_text("s/Tidy :: Edit/Tidy ::/")
    terminal = talk("Write it", EDITOR=shlex.join(["sed", "-i.bak", "-f", str(script)]))
    terminal.answer("Write a.txt?", ESC)
    terminal.see("The plan has errors", "line 2")
    script.write_text("/Tidy/d")
    terminal.answer("The turn is paused", "e")
    terminal.see('You removed "Tidy"', "every write")
    terminal.press("not sent")
    terminal.until(lambda: terminal.line == "not sent")
    terminal.hang_up()

    again = talk("--continue")
    again.see("Write it", "Continue", ARMED)
    again.press(control("r") + "sent" + ENTER)
    again.until(lambda: again.line == "not sent")
    assert not (project / "a.txt").exists()


def test_review_rewind_and_apply_in_a_worktree(talk, model, project):
    lay_out(project, {"a.txt": "one\n" + "-\n" * 9 + "two\n" + "=\n" * 9 + "three\n"})
    commit_all(project)
    edits = [edit("a.txt", word, word.upper()) for word in ("one", "two", "three")]
    model.add(reply(plan("Read", "Edit"), read("a.txt"), *edits), say("Ok."), say("Noted."))
    terminal = talk("--worktree", "--mode", "acceptEdits", "Shout in a.txt")
    terminal.see("Review changes", READY)
    terminal.press(control("o"))
    terminal.until(lambda: terminal.text.count("+THREE") == 2)
    terminal.press(TAB)
    terminal.see("What next?")
    terminal.answer("What next?", re.search(r"(\d)  Review changes", terminal.screen)[1])
    terminal.answer("1 of 3", "k")
    terminal.answer("2 of 3", "r")
    terminal.answer("3 of 3", "c")
    terminal.see("What should the agent change?")
    terminal.send("Too loud")
    terminal.see("Noted.", READY)
    assert "> THREE\n\nToo loud" in model.requests[-1].last

    terminal.press(ESC * 2)
    terminal.answer("Rewind to before which message?", "1")
    terminal.answer("Chat only", "c")
    terminal.until(lambda: terminal.line == "Too loud")
    # The screen offers Tab for Undo, though the rewound message is now on the line.
    terminal.press(TAB)
    terminal.see("What next?", "Undo")
    terminal.press(ESC)
    terminal.until(lambda: "What next?" not in terminal.screen and terminal.line == "Too loud")
    terminal.press(control("c"))
    assert "ONE" not in (project / "a.txt").read_text()
    terminal.send("/apply")
    terminal.until(lambda: "ONE" in (project / "a.txt").read_text())
    assert re.findall(r"\w+", (project / "a.txt").read_text()) == ["ONE", "two", "THREE"]

    terminal.see("Applied")
    terminal.send("/clear")
    terminal.see("New chat")
    terminal.send("/resume shout")
    terminal.answer("Go on in which chat?", "1")
    terminal.until(lambda: terminal.text.count("Ok.") == 2)
    terminal.send("/worktree")
    terminal.until(lambda: terminal.text.count("New chat") == 2)
    terminal.send("/changes")
    terminal.see("no changes to review", "scripted \N{MIDDLE DOT} zengine-")


def test_a_first_run_leads_to_a_model_and_saves_it_privately(project, environment):
    with (
        ScriptedModel(pages={"/v1/models": http_error(401)}) as refusing,
        ScriptedModel([say("Hello.")]) as model,
        Terminal([*ZENGINE, "Hi there"], project, environment) as terminal,
    ):
        terminal.see("Connect a model", ARMED)
        terminal.paste("my-own-key-pasted-too-soon")
        terminal.see("Choose a row first")
        terminal.press(DOWN)
        for server in (refusing, model):
            terminal.answer("Connect a model", "6")
            terminal.see("What is its URL?")
            terminal.send(f"{server.url}/v1")
            terminal.see("Paste its API key")
            terminal.paste("my-own-key-0123456789")
            terminal.press(ENTER)
            terminal.see("Which model?")
            terminal.send("scripted")
        terminal.answer("Keep this for next time?", "y")
        terminal.see("Hello.", READY)
    settings = Path(environment["ZENGINE_CONFIG_DIR"], "settings.toml")
    assert model.url in settings.read_text()
    assert stat.S_IMODE(settings.stat().st_mode) == 0o600
    assert model.requests[0].headers["Authorization"] == "Bearer my-own-key-0123456789"
    assert b"my-own-key" not in terminal.raw


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "zengine run PROMPT"),
        (["run"], "`zengine run -`"),
        (["docter"], "did you mean `zengine doctor`"),
        (["--model", "big", "run", "Go"], "put the options after the command"),
    ],
)
def test_a_line_that_cannot_be_meant_as_a_conversation_is_refused(project, arguments, words):
    done = subprocess.run([*ZENGINE, *arguments], cwd=project, capture_output=True, text=True)
    assert (done.returncode, words in done.stderr) == (2, True)


def test_a_run_and_the_language_server_do_without_prompt_toolkit():
    modules = "zengine_lsp.cli.run, zengine_lsp.cli.terminal.live, zengine_lsp.server.app"
    check = f"import sys, {modules}; assert 'prompt_toolkit' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)
