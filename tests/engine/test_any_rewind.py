"""Whatever edits and commands did, a rewind restores every byte and mode, and so does its undo."""

import asyncio
import os
import stat
from pathlib import Path

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.in_process import open_window
from tests.support.model_server import ScriptedModel, reply, say
from tests.support.watching import bash, lay_out, plan, read, write

# Few names, so that files, folders and links keep taking one another's places.
NAMES = ["a", "b", "d", "d/a", "d/e", "d/e/f", "é x"]
FIRST_FILES = {"a": b"one\r\ntwo", "b": b"\0\xff", "d/a": b"caf\xe9\n", "d/e/f": b""}
COMMANDS = [
    "rm -rf '{0}'",
    "mkdir -p '{0}'",
    "mv '{0}' '{1}'",
    "cp -R '{0}' '{1}'",
    "ln -s '{0}' '{1}'",
    "rm -rf '{0}'; ln -s '{1}' '{0}'",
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
lines = st.lists(commands, min_size=1, max_size=5).map(lambda each: [bash("; ".join(each))])
writes = st.builds(lambda name, text: [read(name), write(name, text)], names, st.text("ab\né"))
turns = st.lists(st.lists(lines | writes, min_size=1, max_size=3), min_size=1, max_size=3)


def tree_of(folder):
    found = {}
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in (*folders, *files)):
            mode = path.lstat().st_mode
            content = path.read_bytes() if stat.S_ISREG(mode) else None
            found[path] = mode, path.readlink() if path.is_symlink() else content
    return found


async def rewind_and_undo(project, turns, target):
    script = []
    for steps in turns:
        script += (reply(plan("Write", "Bash")), *(reply(*calls) for calls in steps), say("Done."))
    with ScriptedModel(script, fallback=say("Done.")) as model:
        async with open_window(project, model.environment("openai_chat")) as window:
            chat = await window.open()
            await chat.send("chat/setMode", mode="bypass")
            starts = []
            for _ in turns:
                tree = tree_of(project)
                starts.append(((await chat.run("Change the files"))["turnId"], tree))
            last = tree_of(project)

            turn_id, tree = starts[target % len(starts)]
            await chat.send("chat/rewind", turnId=turn_id, scope="both")
            assert tree_of(project) == tree
            await chat.submit("/rewind undo")
            assert tree_of(project) == last
            await chat.send("chat/rewind", turnId=starts[0][0], scope="code")
            assert tree_of(project) == starts[0][1]


@settings(max_examples=25, deadline=None, suppress_health_check=list(HealthCheck))
@given(turns=turns, target=st.integers(0, 2))
def test_a_rewind_restores_every_byte_and_mode(tmp_path_factory, turns, target):
    project = tmp_path_factory.mktemp("project").resolve()
    lay_out(project, FIRST_FILES)
    asyncio.run(rewind_and_undo(project, turns, target))
