"""A command cannot change a file whose step was removed: it is read-only, or it is put back."""

import os
import subprocess

import pytest

from tests.engine.test_vetoes import OPAQUE, without
from tests.support.model_server import Hold, reply, say
from tests.support.watching import bash, incidents, lay_out, plan, reached, until

CHANGES = [
    "open('a' + '.txt', 'w').write('x')",
    "os.remove('a' + '.txt')",
    "os.chmod('a' + '.txt', 0o600)",
    "os.remove('a' + '.txt'); os.symlink('b.txt', 'a' + '.txt')",
]


@pytest.fixture
def no_sandbox(tmp_path, monkeypatch):
    lay_out(tmp_path, {"broken/bwrap": "#!/bin/sh\nexit 1\n"})
    (tmp_path / "broken/bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'broken'}{os.pathsep}{os.environ['PATH']}")


@pytest.mark.parametrize(
    ("step", "settings", "others"),
    [
        ("Edit a.txt", "", 0),
        ("Edit a.txt", "sandbox.enabled = true", 0),
        ("Edit a.txt", "checkpoints.enabled = false", 0),
        ("Edit", "", 0),
        ("Edit", "", 250),
    ],
)
async def test_with_a_sandbox_at_hand_a_revoked_file_is_read_only(
    start, project, step, settings, others
):
    lay_out(project, {".gitignore": "out/\n", "out/f": ""} | {f"n/{n}": "" for n in range(others)})
    line = "; ".join([*map(OPAQUE.format, CHANGES), OPAQUE.format("open('out/made', 'w')")])
    chat = await without(
        start, step, "Bash", then=[reply(bash(line)), say("Ok.")], settings=settings
    )
    await chat.finished()
    assert (project / "a.txt").read_text() == "alpha\n"
    assert (project / "out/made").exists()
    assert "so that is read-only" in chat.model.requests[2].last


async def test_steering_takes_the_place_of_the_card_about_a_revoked_file(
    no_sandbox, start, project
):
    then = [reply(bash(OPAQUE.format(CHANGES[0]))), say("Ok.")]
    chat = await without(start, "Edit a.txt", "Bash", then=then)
    await chat.card()
    await chat.submit("Explain it instead")
    finished = await chat.finished()
    assert "Explain it instead" in chat.model.requests[2].last
    assert "To put it back, send /changes and revert it." in incidents(finished)
    assert [file["path"] for file in finished["item"]["files"]] == ["a.txt"]


@pytest.mark.parametrize("code", CHANGES)
async def test_a_revoked_file_that_a_command_probably_changed_is_put_back_on_a_word(
    no_sandbox, start, project, code
):
    then = [reply(bash(OPAQUE.format(f"{code}; open('kept', 'w')"))), say("Ok.")]
    chat = await without(start, "Edit a.txt", "Bash", then=then)
    mode = (project / "b.txt").stat().st_mode
    assert (await chat.answer("restore"))["title"] == "a.txt changed, though you revoked that"
    finished = await chat.finished()
    path = project / "a.txt"
    assert (path.read_text(), path.lstat().st_mode) == ("alpha\n", mode)
    assert (project / "b.txt").read_text() == "beta\n"
    assert [file["path"] for file in finished["item"]["files"]] == ["kept"]
    assert "A command changed a.txt, which you had revoked. It was put back." in incidents(finished)
    assert "was put back" in chat.model.requests[2].last

    await chat.send("chat/rewind", turnId=finished["turnId"], scope="code")
    assert path.read_text() == "alpha\n"


@pytest.mark.parametrize(
    ("after", "told"),
    [("git commit -qam x", "was committed first"), ("git add -A", "was staged"), (":", "back. /r")],
)
async def test_a_script_that_names_a_revoked_file_is_undone_on_a_word(
    no_sandbox, start, project, after, told
):
    git = "git config user.name a; git config user.email a@example.invalid"
    script = f"echo x > a.txt; {after}"
    lay_out(project, {"s.sh": script, "a.txt": "alpha\n"})
    subprocess.run(
        f"git init -q; {git}; git add -A; git commit -qm i", shell=True, cwd=project, check=True
    )
    chat = await without(start, "Edit a.txt", "Bash", then=[reply(bash("sh s.sh")), say("Ok.")])
    await chat.answer("restore")
    assert told in incidents(await chat.finished())
    assert (project / "a.txt").read_text() == "alpha\n"
    await chat.submit("/recover 1")
    assert (project / "a.txt").read_text() == "x\n"


@pytest.mark.parametrize("line", ["sh s.sh", "sh s.sh a.txt", "sh s.sh \"open('a.txt', 'r')\""])
async def test_another_programs_save_stays_though_a_command_spells_the_revoked_file(
    no_sandbox, start, project, line
):
    lay_out(project, {"s.sh": "cat a.txt; touch began; until [ -e go ]; do sleep 0.02; done"})
    chat = await without(start, "Edit a.txt", "Bash", then=[reply(bash(line)), say("Ok.")])
    await until((project / "began").exists)
    lay_out(project, {"a.txt": "mine\n"})
    (project / "go").touch()
    await chat.card()
    assert (project / "a.txt").read_text() == "mine\n"


@pytest.mark.parametrize("step", ["Write gen/new.txt", "Write gen/**", "Write **/new.txt", "Write"])
async def test_a_revoked_file_that_a_command_creates_is_moved_away(start, project, step):
    code = "os.mkdir('gen'); open('gen/new.txt', 'w').write('x')"
    chat = await without(start, step, "Bash", then=[reply(bash(OPAQUE.format(code))), say("Ok.")])
    assert "It was removed. /recover brings" in incidents(await chat.finished())
    assert not (project / "gen/new.txt").exists()


@pytest.mark.parametrize(
    ("name", "told", "text"),
    [("'a.txt'", "was put back", "alpha\n"), ("'a' + '.txt'", "may be somebody else's", "")],
)
async def test_a_cancel_does_not_hide_a_change_to_a_revoked_file(
    no_sandbox, start, project, name, told, text
):
    code = f"open({name}, 'w').close(); open('began', 'w'); import time; time.sleep(600)"
    chat = await without(start, "Edit a.txt", "Bash", then=[reply(bash(OPAQUE.format(code)))])
    await until((project / "began").exists)
    await chat.send("chat/cancel")
    assert told in incidents(await chat.finished())
    assert (project / "a.txt").read_text() == text


async def test_a_job_that_was_running_already_does_not_defeat_a_veto_unseen(start, project):
    line, hold = "until [ -e go ]; do sleep 0.02; done; f=a; echo x > $f.txt; touch done", Hold()
    job = reply(plan("Bash", "Edit a.txt"), bash(line, run_in_background=True))
    chat = await start(job, say("Ok.", hold=hold), files={"a.txt": "alpha\n"}, fallback=say("Ok."))
    await chat.submit("Go")
    await reached(hold.reached)
    await chat.edit_plan({"type": "remove", "step": 2})
    (project / "go").touch()
    await until((project / "done").exists)
    hold.release()
    await chat.answer("restore")
    assert "A background job changed a.txt" in incidents(await chat.finished())
    assert (project / "a.txt").read_text() == "alpha\n"


async def test_an_ignored_file_is_put_back_when_every_write_is_revoked(no_sandbox, start, project):
    lay_out(project, {".gitignore": ".env\n", ".env": "kept\n"})
    then = [reply(bash(OPAQUE.format("open('.env', 'w').close()"))), say("Ok.")]
    await (await without(start, "Edit", "Bash", then=then)).finished()
    assert (project / ".env").read_text() == "kept\n"


async def test_a_step_that_is_removed_while_a_command_runs_holds_that_command(start, project):
    line = "touch began; until [ -e go ]; do sleep 0.02; done; f=a; echo x > $f.txt"
    script = [reply(plan("Bash", "Edit a.txt"), bash(line)), say("Ok.")]
    chat = await start(*script, files={"a.txt": "alpha\n"})
    await chat.submit("Go")
    await until((project / "began").exists)
    await chat.edit_plan({"type": "remove", "step": 2})
    (project / "go").touch()
    await chat.answer("restore")
    assert "was put back" in incidents(await chat.finished())
    assert (project / "a.txt").read_text() == "alpha\n"


async def test_a_file_that_was_ignored_is_never_taken_for_a_new_one(start, project):
    ignored = {".gitignore": "*.db\ngen/\n", "data/local/users.db": "mine", "data/gen/old": "mine"}
    lay_out(project, ignored)
    code = "open('data/local/log', 'w'); open('.git' + 'ignore', 'w')"
    then = [reply(bash(OPAQUE.format(code))), say("Ok.")]
    finished = await (await without(start, "Edit data/**", "Bash", then=then)).finished()
    assert [(project / name).exists() for name in (*ignored, "data/local/log")] == [True] * 3 + [
        False
    ]
    assert len(finished["incidents"]) == 1
    assert "It was removed." in incidents(finished)
