"""A client's text that differs from the disk's is never written over it on a guess."""

import json
import os
import subprocess

from tests.support.acp_client import FILES, FORMS
from tests.support.model_server import reply, say
from tests.support.watching import bash, edit, lay_out, plan, read

OLD, NEWER, TYPED = "a = 1\n", "a = 1\nnewer = True\n", "a = 1\ntyped = True\n"


def editing(name, old="1", new="2"):
    return reply(plan(f"Edit {name}"), read(name), edit(name, old, new))


def told(model):
    return json.dumps(model.requests[-1].body["messages"][-4:])


def change_on_disk(path, text):
    """Long enough ago for any editor to have reloaded it."""
    changed_at = path.stat().st_mtime - 60 if path.exists() else 60
    path.write_text(text)
    os.utime(path, (changed_at, changed_at))


async def test_a_text_of_unknown_origin_is_written_only_on_the_users_word(connect, model, project):
    a, b, c = paths = [project / name for name in ("a.py", "b.py", "c.py")]
    for path in paths:
        change_on_disk(path, NEWER)
    async with connect(FILES) as client:
        await client.open("bypass")
        client.unsaved = {a: OLD, b: TYPED, c: TYPED}
        model.add(editing("a.py"), reply(read("a.py"), edit("a.py", "1", "2")), say("Done."))
        asked = await client.say("Change a.py")
        assert "Which text of a.py" in asked and "-newer = True" in asked
        assert a.read_text() == NEWER
        await client.say("/answer 1")
        assert "chose the file on disk" in json.dumps(model.requests[-1].body)
        assert a.read_text() == "a = 2\nnewer = True\n" and client.written == []

        # The answer lasts, until the user types on in the text that they set aside.
        model.add(editing("a.py", "2", "3"), say("Done."))
        assert "Which text" not in await client.say("Change a.py again")
        assert a.read_text() == "a = 3\nnewer = True\n"
        client.unsaved[a] = TYPED
        assert "Restored on disk, but the editor holds another" in await client.say("/rewind code")
        assert a.read_text() == "a = 2\nnewer = True\n" and client.written == []

        model.add(editing("b.py"), say("Done."))
        await client.say("Change b.py")
        change_on_disk(b, f"{NEWER}newest = True\n")
        assert "-newest = True" in await client.say("/answer 2")
        await client.say("/answer 2")
        assert b.read_text() == "a = 2\ntyped = True\n"
        assert "chose the editor's text" in told(model)
        await client.say("/rewind code")
        assert b.read_text() == TYPED
        assert "**2**: Editor's text" in await client.say("/recover b.py")
        await client.say("/recover 2")
        assert b.read_text() == f"{NEWER}newest = True\n"

        model.add(editing("c.py"), say("Never mind."))
        await client.say("Change c.py")
        await client.say("Leave it after all")
        assert c.read_text() == NEWER and "c.py" not in client.written


async def test_only_what_must_be_typing_or_out_of_date_spares_the_question(connect, model, project):
    a = project / "a.py"
    lay_out(project, {"a.py": OLD})
    subprocess.run("git init -q; git add -A", shell=True, cwd=project, check=True)
    change_on_disk(a, NEWER)
    async with connect(FILES | FORMS) as client:
        await client.open("bypass")

        async def look():
            model.add(reply(plan("Read"), read("a.py")), say("Read."))
            await client.say("Look")

        async def edited(old, new):
            model.add(editing("a.py", old, new), say("Done."))
            await client.say("Change a.py")
            return a.read_text()

        async def is_left_when_declined(*before):
            edits = read("a.py"), edit("a.py", "a =", "b ="), edit("a.py", "a =", "c =")
            model.add(reply(plan("Bash", "Edit"), *before, *edits), say("Left."))
            turn = client.prompt("Change a.py")
            assert "--- on disk" in (await client.asked())["message"]
            on_disk = a.read_text()
            client.answer(action="cancel")
            await turn
            return a.read_text() == on_disk and "has chosen neither" in told(model)

        client.unsaved[a] = OLD  # It has missed a pull.
        assert await edited("1", "2") == "a = 2\nnewer = True\n"

        client.unsaved.clear()
        await look()
        client.unsaved[a] = OLD  # It has caught up, so this is typing although git has it too.
        assert await edited("1", "3") == "a = 3\n"

        client.unsaved[a] = "a = 3\nsaved = True\n"
        await look()
        change_on_disk(a, client.unsaved[a])
        client.unsaved[a] += "more = True\n"
        await look()
        change_on_disk(a, a.read_text())
        assert await edited("3", "4") == "a = 4\nsaved = True\nmore = True\n"

        # The file changed and changed back, and the editor loaded it in between.
        change_on_disk(a, a.read_text())
        client.unsaved[a] = "a = 'of another branch'\n"
        assert await is_left_when_declined()

        client.unsaved.clear()
        await look()
        client.unsaved[a] = TYPED
        assert await is_left_when_declined(read("a.py"), bash("echo appended >> a.py"))
