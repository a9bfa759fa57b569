"""Which changes a rewind covers, and what the user is told of those that it does not."""

import os
import shutil
import subprocess
import time

import pytest

from tests.engine.test_rewind import (
    messages,
    names,
    open_card,
    reopened,
    running,
    turn,
)
from tests.support.model_server import Hold, call, reply, say
from tests.support.watching import bash, plan, reached, read, until, write
from zengine_lsp.protocol.base import UserError


async def test_git_is_never_touched_and_a_new_repository_is_left_whole(start, project):
    command = "echo x > a.txt; echo x > inner/f; git init -q clone; echo x > clone/f"
    chat = await start(*running(command), files={"a.txt": "a\n", "inner/f": "f\n"})
    for folder in (project, project / "inner"):
        subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    subprocess.run(["git", "add", "a.txt"], cwd=project, check=True)

    def repositories():
        paths = (path for top in (".git", "inner/.git") for path in (project / top).rglob("*"))
        return {path: path.stat().st_ctime_ns for path in paths}

    before = repositories()
    await chat.send("chat/rewind", turnId=await turn(chat), scope="code")
    assert repositories() == before
    assert [(project / name).read_text() for name in ("a.txt", "inner/f")] == ["a\n", "f\n"]
    assert (project / "clone/f").exists()
    assert "A new repository is left whole: clone." in chat.notices


async def test_an_ignored_file_is_covered_where_a_call_names_it(start, project):
    files = {".gitignore": ".env\nout/\n*.log\n", ".env": "A=1\n", "out/f": "f\n", "x.log": "x"}
    calls = write("new.log"), bash("echo B=2 >> .env; rm -r out; : > .gitignore")
    chat = await start(reply(plan("Write", "Bash"), *calls), say("Ok."), files=files)
    first = await turn(chat)
    await chat.send("chat/rewind", turnId=first, scope="code")
    assert (project / ".env").read_text() == "A=1\n"
    assert names(project) == [".env", ".gitignore", "out", "out/f", "x.log"]


async def test_a_large_file_is_named_before_it_changes_and_is_never_deleted(start, project):
    settings = "[checkpoints]\nmax_file_mb = 0.001"
    script = running("echo x >> big; cp big copy; touch small")
    chat = await start(*script, files={"big": "x" * 2000}, settings=settings, mode="default")
    await chat.submit("Change it")
    assert "A change to big cannot be undone" in (await chat.answer("allow"))["text"]
    await chat.send("chat/rewind", turnId=(await chat.finished())["turnId"], scope="code")
    assert names(project) == ["big", "copy"]
    assert "there is no copy: big." in chat.notices
    assert open_card(chat)["title"] == "copy may be the only copy of big"


@pytest.mark.parametrize(
    ("setting", "reason"), [("max_files = 1", "over 1 files"), ("enabled = false", "are off")]
)
async def test_a_failed_snapshot_is_never_offered(start, project, setting, reason):
    settings = f"[checkpoints]\n{setting}"
    chat = await start(*running("touch new"), files={"a": "", "b": ""}, settings=settings)
    first = await turn(chat)
    await chat.submit("/rewind")
    assert [action["id"] for action in open_card(chat)["actions"]] == ["chat", "dismiss"]
    assert reason in open_card(chat)["text"]
    with pytest.raises(UserError, match=reason):
        await chat.send("chat/rewind", turnId=first, scope="both")
    assert messages(chat) == ["Change it"]


async def test_nothing_is_copied_before_the_first_change(start):
    hold = Hold()
    looking = reply(plan("Read", "Bash"), read("a"), bash("cat a"))
    chat = await start(looking, reply(bash("touch b"), hold=hold), say("Ok."), files={"a": "a"})
    store = chat.window.project.checkpoints.storage.folder
    await chat.submit("Change it")
    await reached(hold.reached)
    assert not store.exists()
    hold.release()
    await chat.finished()
    assert store.exists()


async def test_old_copies_are_pruned_and_then_not_offered(start, project, monkeypatch):
    chat = await start(*running("echo new > a"), files={"a": "old\n"})
    first = await turn(chat)
    storage = chat.window.project.checkpoints.storage
    storage.prune(30)
    await chat.submit("/rewind")
    assert open_card(chat)["text"] == "Files to restore: a."

    later = time.time() + 31 * 24 * 3600
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: later)
        storage.prune(30)
    with pytest.raises(UserError, match="keep_days: a"):
        await chat.send("chat/rewind", turnId=first, scope="code")


async def test_a_store_that_was_deleted_is_made_anew(start, project):
    chat = await start(*running("touch b"), *running("rm ./*"), files={"a": "old\n"})
    await turn(chat)
    shutil.rmtree(chat.window.project.checkpoints.storage.folder)
    await chat.send("chat/rewind", turnId=await turn(chat), scope="code")
    assert (project / "a").read_text() == "old\n"


async def test_a_background_job_is_disclosed_as_not_covered(start):
    chat = await start(*running("touch a; sleep 600", run_in_background=True))
    await turn(chat)
    await chat.submit("/rewind")
    assert "background job" in open_card(chat)["text"]


async def test_a_command_that_never_ended_is_disclosed_as_not_on_record(start, project):
    chat = await start(reply(plan("Bash"), bash("touch new; sleep 600")))
    await chat.submit("Go")
    await until((project / "new").exists)
    copy = chat.window.watch(await chat.window.engine.fork(chat.id))
    await copy.submit("/rewind")
    assert "not on record" in open_card(copy)["text"]


async def test_a_subagents_changes_belong_to_the_turn(start, project):
    agent = call("Agent", description="Write", prompt="Write new.txt", subagent_type="general")
    chat = await start(reply(plan("Agent"), agent), reply(write("new.txt")), say("Ok."), say("Ok."))
    first = await turn(chat)
    assert names(project) == ["new.txt"]
    await chat.send("chat/rewind", turnId=first, scope="code")
    assert names(project) == []


async def test_many_files_with_odd_names_are_rewound_after_reopening(start, project):
    files = {f"many/{number}%20 \n\u2028é": str(number) for number in range(1200)}
    chat = await start(*running("rm -r many"), files=files)
    before = names(project)
    first = await turn(chat)
    await (await reopened(chat)).send("chat/rewind", turnId=first, scope="code")
    assert names(project) == before


@pytest.mark.parametrize(
    ("command", "moved"),
    [
        ("sh move.sh", "env.txt"),
        ("""python -c 'import os; os.rename("data", "kept")'""", "kept/a.csv"),
    ],
)
async def test_a_file_that_was_moved_in_from_an_uncovered_place_is_never_deleted(
    start, project, command, moved
):
    only_copies = {"data/a.csv": "a", ".env": "e", "../photos/p.jpg": "p"}
    files = {".gitignore": "data/\n.env\n", "move.sh": "mv .env env.txt", "old": "o", **only_copies}
    chat = await start(*running(f"{command}; cp old made; mv old renamed"), files=files)
    for name in files:
        os.utime(project / name, (1, 1))
    await chat.send("chat/rewind", turnId=await turn(chat), scope="code")
    assert {moved, "old"} <= set(names(project))
    assert not {"made", "renamed"} & set(names(project))
    assert f"so it is left where it is: {moved}" in chat.notices


@pytest.mark.parametrize(
    "command",
    ["mv data kept", "mv ../photos .", 'for each in data/*; do mv "$each" .; done', "mv data old"],
)
async def test_a_move_that_names_an_uncovered_place_goes_back_whole(start, project, command):
    files = {".gitignore": "data/\nold/\n", "data/a.csv": "a", "../photos/p.jpg": "p"}
    chat = await start(*running(command), files=files)
    before = names(project)
    await chat.send("chat/rewind", turnId=await turn(chat), scope="code")
    assert names(project) == before
    assert [(project / name).read_text() for name in files] == list(files.values())
