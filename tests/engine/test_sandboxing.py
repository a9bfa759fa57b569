"""The sandbox in a chat: what runs without asking, and what is refused."""

import sys

import pytest

from tests.support.model_server import call, reply, say
from tests.support.watching import bash, plan, until
from zengine_lsp.process.confinement.self_test import find_confiner

ON = "[sandbox]\nenabled = true\n"
OUTSIDE = "touch ../outside"


@pytest.fixture(autouse=True)
def temporary_folder(project, monkeypatch):
    """The project lies in the system's temporary folder, which would leave nothing outside."""
    folder = project.parent / "temporary"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))


async def test_commands_run_without_asking_and_an_outside_write_is_refused(start, project):
    calls = (bash('touch inside "$TMPDIR/made"'), bash(OUTSIDE))
    chat = await start(reply(plan("Bash"), *calls), say("Ok."), mode="default", settings=ON)
    await chat.run("Go")
    assert chat.of("cardOpened") == []
    assert (project / "inside").exists()
    assert (project.parent / "temporary/made").exists()
    assert not (project.parent / "outside").exists()
    assert "It ran in a sandbox" in chat.model.requests[1].results[-1]


async def test_leaving_the_sandbox_takes_the_users_yes_even_in_bypass_mode(start, project):
    leaving = bash(OUTSIDE, dangerouslyDisableSandbox=True)
    chat = await start(reply(plan("Bash"), leaving), say("Ok."), settings=ON)
    await chat.submit("Go")
    card = await chat.answer("allow")
    await chat.finished()
    assert "outside the sandbox" in card["text"]
    assert (project.parent / "outside").exists()


async def test_without_auto_allow_a_command_asks_and_is_still_confined(start, project):
    script = [reply(plan("Bash"), bash(OUTSIDE)), say("Ok.")]
    chat = await start(*script, mode="default", settings=f"{ON}auto_allow = false")
    await chat.submit("Go")
    await chat.answer("allow")
    await chat.finished()
    assert chat.calls == [("Bash", "ok")]
    assert not (project.parent / "outside").exists()


async def test_a_job_is_confined_and_the_next_turn_runs_beside_it(start, project):
    job = bash(f"{OUTSIDE}; touch tried; sleep 600", run_in_background=True)
    script = [
        reply(plan("Bash"), job),
        say("Up."),
        reply(call("JobKill", job_id="job1")),
        say("Ok."),
    ]
    chat = await start(*script, mode="default", settings=ON)
    await chat.run("Go")
    await until((project / "tried").exists)
    assert (await chat.run("Stop it"))["outcome"] == "completed"
    assert [path.name for path in project.iterdir()] == ["tried"]
    assert not (project.parent / "outside").exists()
    assert ".mcp.json" not in chat.notices


@pytest.mark.parametrize(
    ("mode", "rules"),
    [("default", ""), ("bypass", ""), ("default", "permissions.allow = ['Bash']\n")],
)
async def test_where_there_is_no_sandbox_it_says_so_and_asks(start, monkeypatch, mode, rules):
    monkeypatch.setattr(
        "zengine_lsp.engine.configuration.sandbox._probed",
        lambda *_: "bubblewrap is not installed",
    )
    chat = await start(
        reply(plan("Bash"), bash("ls"), bash("touch a")), say("Ok."), mode=mode, settings=rules + ON
    )
    await chat.submit("Go")
    assert "would run without the sandbox" in (await chat.answer("deny"))["text"]
    await chat.finished()
    assert chat.calls == [("Bash", "ok"), ("Bash", "denied")]
    assert chat.notices.count("not sandboxed, so they ask in every mode: bubblewrap is not") == 1


def test_a_missing_or_failing_bubblewrap_is_explained(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    assert "not installed" in find_confiner(str(tmp_path))
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho No permission for a namespace >&2; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    assert "does not work here (No permission for a namespace)" in find_confiner(str(tmp_path))


def test_a_bubblewrap_that_confines_nothing_fails_the_self_test(tmp_path):
    lax = '#!/bin/sh\nwhile [ "$1" != -- ]; do shift; done; shift; exec "$@"'
    (tmp_path / "bwrap").write_text(lax)
    (tmp_path / "bwrap").chmod(0o755)
    assert "it let a command write outside the workspace" in find_confiner(str(tmp_path))
