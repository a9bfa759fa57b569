"""A real disk of 4 MB, and files that the server may not write, also when the tests run as root."""

import subprocess
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE

import psutil
import pytest

from tests.support.environment import ZENGINE
from tests.support.model_server import ScriptedModel, reply, say
from tests.support.watching import bash, edit, incidents, lay_out, plan, read, write

UNPRIVILEGED = ("bwrap", "--dev-bind", "/", "/", "--cap-drop", "ALL", "--die-with-parent")
OLD = "old\n" + "line\n" * 2000


def results(client):
    finished = (each for each in client.events if each["type"] == "toolFinished")
    return [(each["status"], each["item"]["text"]) for each in finished if each["tool"] != "Plan"]


@pytest.fixture
def on_small_disk(launch, project):
    """The project, the data folder and temporary files share the disk."""

    def start(*script, **options):
        disk = project.parent
        mount = ("--size", "4000000", "--tmpfs", str(disk), "--dir", str(project))
        variables = {"ZENGINE_DATA_DIR": str(disk / "data"), "TMPDIR": str(disk)}
        client = launch(*script, wrapper=(*UNPRIVILEGED, *mount), variables=variables, **options)
        server = psutil.Process(client.process.pid).children()[0]
        client.project = Path(f"/proc/{server.pid}/root{project}")
        return client

    return start


def fill(client):
    ballast = client.project.with_name("ballast")
    with suppress(OSError), ballast.open("ab", buffering=0) as file:
        while True:
            file.write(b"x" * 4096)
    return ballast


def test_a_disk_that_fills_in_a_turn_damages_nothing_and_the_chat_goes_on(on_small_disk):
    longer = "new\n" * 5000
    changes = edit("a", "old\n", longer), edit("linked", "old\n", longer), write("b"), bash("id -u")

    def once_it_is_full(request):
        fill(client)
        return reply(*changes)

    client = on_small_disk(
        reply(plan("Read", "Edit", "Write", "Bash"), read("a"), read("linked")),
        once_it_is_full,
        fallback=say("Ok."),
    )
    lay_out(client.project, {"a": OLD, "linked": OLD})
    (client.project / "twin").hardlink_to(client.project / "linked")
    client.open()
    finished = client.run("Change them")
    assert finished["outcome"] == "failed"
    assert "The chat cannot be saved" in incidents(finished)
    assert all("No space left" in text for _, text in results(client)[2:5])
    files = {path.name: path.read_text() for path in client.project.iterdir()}
    assert files == dict.fromkeys(["a", "linked", "twin"], OLD)
    assert "Make room" in client.request("zengine/chat/fork", client.chat)["error"]["message"]

    fill(client).unlink()
    client.model.add(reply(plan("Write"), write("b")))
    assert client.run("Try b again")["outcome"] == "completed"
    assert (client.project / "b").exists()
    shown = client.request("zengine/chat/open", client.chat)["result"]["snapshot"]["items"]
    client.request("zengine/chat/close", client.chat)
    kept = client.request("zengine/chat/open", client.chat)["result"]["snapshot"]["items"]
    assert [each for each in shown if each["kind"] != "notice"] == [
        each for each in kept if each["kind"] != "notice"
    ]
    assert len(client.request("zengine/chat/list", {})["result"]["chats"]) == 1


def test_a_last_answer_that_cannot_be_saved_is_disclosed(on_small_disk):
    client = on_small_disk(lambda _: fill(client) and say("word " * 2000))
    client.open()
    assert "The chat cannot be saved" in incidents(client.run("Go"))


def test_no_chat_is_begun_on_a_full_disk_and_one_is_once_there_is_room(on_small_disk):
    client = on_small_disk(say("Ok."))
    ballast = fill(client)
    assert "Make room" in client.request("zengine/chat/open", {})["error"]["message"]
    ballast.unlink()
    client.open()
    assert client.run("Go")["outcome"] == "completed"


def test_a_run_whose_output_cannot_be_written_says_so(project, environment):
    with ScriptedModel([say("Four.")]) as model, Path("/dev/full").open("w") as full:
        options = {"cwd": project, "env": environment | model.environment(), "text": True}
        done = subprocess.run([*ZENGINE, "run", "Go"], stdout=full, stderr=PIPE, **options)
    assert done.returncode == 2
    assert done.stderr.endswith("No space left on device. Make room for it.\n")


def test_a_read_only_file_or_folder_is_left_alone_with_the_reason(launch, project):
    lay_out(project, {"locked": OLD, "closed/open": OLD})
    (project / "locked").chmod(0o444)
    (project / "closed").chmod(0o555)
    changes = edit("locked", "old", "new"), write("closed/new"), edit("closed/open", "old", "new")
    client = launch(
        reply(plan("Read", "Edit"), read("locked"), read("closed/open")),
        *map(reply, changes),
        fallback=say("Ok."),
        wrapper=UNPRIVILEGED,
    )
    client.open()
    client.run("Go")
    locked, new, in_place = results(client)[2:]
    assert "locked cannot be written: The file is read-only" in locked[1]
    assert "closed/new cannot be written: Permission denied" in new[1]
    assert in_place[0] == "ok"
    assert (project / "locked").read_text() == OLD
    assert (project / "closed/open").read_text().startswith("new")


def test_a_chat_that_may_not_be_written_is_refused_with_the_reason(launch, environment):
    client = launch(say("Ok."), wrapper=UNPRIVILEGED)
    client.open()
    client.run("Go")
    client.request("zengine/chat/close", client.chat)
    (journal,) = Path(environment["ZENGINE_DATA_DIR"]).glob("chats/*/*/journal.jsonl")
    for path in (journal, journal.with_name("lock")):
        path.touch()
        path.chmod(0o444)
        refusal = client.request("zengine/chat/open", client.chat)["error"]["message"]
        assert "Permission denied. Check its permissions" in refusal
