"""Whatever edits and commands did, a rewind restores every byte and mode, and so does its undo."""

import asyncio
import os
import shlex
import stat
from pathlib import Path

from hypothesis import HealthCheck, event, example, given, settings
from hypothesis import strategies as st

from tests.support.in_process import open_window
from tests.support.model_server import ScriptedModel, reply, say
from tests.support.watching import bash, edit, lay_out, plan, read, write

# Few names, so that files, folders and links keep taking one another's places.
NAMES = ["a", "b", "d", "d/a", "d/e", "d/e/f", "é x"]
FIRST_FILES = {"a": b"one\r\ntwo", "b": b"\0\xff", "d/a": b"le caf\xe9\n", "d/e/f": b""}
FIRST_MODES = {"a": 0o600, "b": 0o755, "d/a": 0o444, "d/e": 0o710, "d/e/f": 0o664}
COMMANDS = [
    "rm -rf '{0}'",
    "mkdir -p '{0}'",
    "mv '{0}' '{1}'",
    "cp -R '{0}' '{1}'",
    "ln -s '{0}' '{1}'",
    "rm -rf '{0}'; ln -s '{1}' '{0}'",
    "rm -rf '{0}'; mv '{1}' '{0}'",
    "rm -rf '{0}'; echo {2} > '{0}'",
    "rm -rf '{0}'; mkdir '{0}'; echo {2} > '{0}/a'",
    "printf '\\{2}\\0\\r\\n' >> '{0}'",
    "chmod {2} '{0}'",
    # The same size and time, with other bytes.
    "cp -p '{0}' t && tr a-z A-Z < t > '{0}' && touch -r t '{0}'; rm -f t",
]
names = st.sampled_from(NAMES)
commands = st.builds(
    str.format, st.sampled_from(COMMANDS), names, names, st.sampled_from(["700", "751", "555"])
)
texts = st.text("ab\né", max_size=8)


def running(line):
    return reply(plan("Bash"), bash(line))


def unnamed(line):
    """The same changes from a script, so that they are only probably the command's."""
    return f"echo {shlex.quote(line)} > ../script; sh ../script"


def writing(name, text):
    return reply(plan("Write"), read(name), write(name, text))


def editing(name, text):
    return reply(plan("Edit"), read(name), edit(name, "e", text, replace_all=True))


replies = st.one_of(
    st.lists(commands | commands.map(unnamed), min_size=1, max_size=6).map("; ".join).map(running),
    st.builds(writing, st.sampled_from(["a", "d/a", "é x", "new/deep/f"]), texts),
    st.builds(editing, st.sampled_from(["a", "d/a"]), texts),
)


def tree_of(folder):
    found = {}
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in (*folders, *files)):
            mode = path.lstat().st_mode
            content = path.read_bytes() if stat.S_ISREG(mode) else None
            found[path] = mode, path.readlink() if path.is_symlink() else content
    return found


async def rewind_all(chat, turn_id, scope):
    await chat.send("chat/rewind", turnId=turn_id, scope=scope)
    for card in chat.snapshot()["cards"]:
        if card["title"].startswith("Also take back"):
            await chat.send("card/resolve", cardId=card["id"], action="restore")


async def rewind_and_undo(project, turns, target):
    with ScriptedModel([], fallback=say("Done.")) as model:
        async with open_window(project, model.environment("openai_chat")) as window:
            chat = await window.open()
            await chat.send("chat/setMode", mode="bypass")
            starts = []
            for turn in turns:
                model.add(turn)
                tree = tree_of(project)
                starts.append(((await chat.run("Change the files"))["turnId"], tree))
            last = tree_of(project)
            event("files changed" if last != starts[0][1] else "no file changed")

            turn_id, tree = starts[target % len(starts)]
            await rewind_all(chat, turn_id, "both")
            assert tree_of(project) == tree
            await chat.submit("/rewind undo")
            assert tree_of(project) == last
            await rewind_all(chat, starts[0][0], "code")
            assert tree_of(project) == starts[0][1]


@settings(max_examples=20, suppress_health_check=list(HealthCheck))
@example(turns=[running("rm -rf a b d; mkdir a; ln -s a d"), writing("d/new", "x")], target=0)
@example(turns=[running("rm -rf d; ln -s d d")], target=0)
@example(turns=[running(f"rm b; mkdir b; {unnamed('echo x > b/made')}")], target=0)
@example(turns=[running("rm d/a"), running(unnamed("rm -r d; echo x > d"))], target=0)
@example(turns=[running("rm d/a"), running(unnamed("rm -r d"))], target=0)
@example(turns=[running(unnamed("mkdir n")), running("rm -r n; echo x > n")], target=0)
@example(
    turns=[running(unnamed("echo x > d/e/f")), running(f"touch d/e/f; {unnamed('rm -r d')}")],
    target=0,
)
@given(turns=st.lists(replies, min_size=2, max_size=6), target=st.integers(0, 5))
def test_a_rewind_restores_every_byte_and_mode(tmp_path_factory, turns, target):
    project = tmp_path_factory.mktemp("project").resolve()
    lay_out(project, FIRST_FILES)
    for name, mode in FIRST_MODES.items():
        (project / name).chmod(mode)
    asyncio.run(rewind_and_undo(project, turns, target))
