"""New, listed and loaded sessions, with their folders, servers, options, commands and context."""

import base64
import json
import subprocess
import sys

import pytest

from tests.support.acp_client import FILES, Refused, connected
from tests.support.environment import REPOSITORY, ZENGINE
from tests.support.in_process import write_user_settings
from tests.support.model_server import reply, say
from tests.support.watching import edit, lay_out, plan, read, until, write

PNG = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8"
    "z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="  # one pixel
)


def sent(model):
    return json.dumps(model.requests[-1].body)


def current(options):
    return {each["id"]: each["currentValue"] for each in options["configOptions"]}


def embedded(uri, text):
    return {"type": "resource", "resource": {"uri": uri, "text": text}}


async def test_sessions_keep_their_own_folders_and_servers_and_outlast_the_process(
    connect, model, project
):
    other, shared = project.parent / "other", project.parent / "shared"
    lay_out(other, {".z-engine/commands/greet.md": "Say hello to $ARGUMENTS"})
    lay_out(shared, {"note.txt": "shared words"})
    script = REPOSITORY / "tests/extensions/mcp/odd_server.py"
    server = {"name": "Odd one", "command": sys.executable, "args": [str(script)]}
    server["env"] = [{"name": "GREETING", "value": "${UNSET} stays"}]
    async with connect() as client:
        opened = await client.open(
            "bypass", cwd=str(other), mcpServers=[server], additionalDirectories=[str(shared)]
        )
        assert current(opened)["mode"] == opened["modes"]["currentModeId"] == "default"
        await until(lambda: client.updates("available_commands_update"))
        assert "result" in client.received[1], "No update comes before the session's id."
        commands = client.updates("available_commands_update")[0]["availableCommands"]
        assert {"plan", "rewind", "prove", "greet", "answer"} <= {it["name"] for it in commands}
        model.add(
            reply(plan("Write"), write("here.txt"), read(str(shared / "note.txt"))), say("Hi")
        )
        await client.say("/greet Ada")
        assert (other / "here.txt").exists() and "shared words" in sent(model)
        assert "mcp__Odd_one__echo" in sent(model) and "hello to Ada" in sent(model)
        elsewhere = client.session

        await client.open()
        for option, value in {"model": "other", "effort": "high", "mode": "plan"}.items():
            chosen = await client.request(
                "session/set_config_option", sessionId=client.session, configId=option, value=value
            )
            assert current(chosen)[option] == value
        for option, value in (("mode", "reckless"), ("effort", "some"), ("colour", "red")):
            with pytest.raises(Refused, match="Use one of"):
                await client.request(
                    "session/set_config_option",
                    sessionId=client.session,
                    configId=option,
                    value=value,
                )
        await client.say("/mode default")
        assert client.updates("current_mode_update")[-1]["currentModeId"] == "default"
        assert "does not understand" in await client.say("/plan nonsense")
        assert "from the editor" in await client.say("/clear")
        for cwd in ("project", str(project / "missing")):
            with pytest.raises(Refused, match="not the absolute path of a folder"):
                await client.open(cwd=cwd)

        model.add(reply(plan("Write a.txt"), write("a.txt"), text="I will write it."))
        turn = client.prompt("Write a.txt")
        await client.asked()
        assert model.requests[-1].body["model"] == "other" and "mcp__Odd" not in sent(model)
        left = client.session
    assert await turn == {"stopReason": "cancelled"}

    async with connect() as client:
        listed = (await client.request("session/list"))["sessions"]
        assert [(it["sessionId"], it["cwd"]) for it in listed] == [
            (left, str(project)),
            (elsewhere, str(other)),
        ]
        [own] = (await client.request("session/list", cwd=str(project)))["sessions"]
        assert own["title"] == "Write a.txt"
        with pytest.raises(Refused) as refused:
            await client.open(method="session/load", sessionId=elsewhere)
        assert refused.value.code == -32002

        loaded = await client.open(method="session/load", sessionId=left)
        assert current(loaded) == {"mode": "default", "model": "other", "effort": "high"}
        assert client.text("user_message_chunk") == "Write a.txt"
        assert client.text().count("I will write it.") == 1 and "1. Continue" in client.text()
        assert "denied" not in client.text() and not (project / "a.txt").exists()
        model.add(reply(write("a.txt")), say("Written."))
        turn = client.prompt("/answer 1")
        await client.asked()
        client.choose("allow")
        await turn
        assert (project / "a.txt").exists()

        await client.request("session/close", sessionId=left)
        with pytest.raises(Refused, match="not open"):
            await client.prompt("Hello")
        await client.open(method="session/resume", sessionId=left)
        assert "Written." not in client.text() + await client.say("/status")
        await client.request("session/delete", sessionId=left)
        await client.request("session/delete", sessionId=elsewhere)
        assert await client.request("session/list") == {"sessions": []}


async def test_with_no_model_or_broken_settings_a_session_opens_and_a_prompt_says_why(
    project, environment
):
    async with connected(project, environment) as client:
        assert "model" not in current(await client.open())
        with pytest.raises(Refused, match="API_KEY"):
            await client.prompt("Hello")
        write_user_settings("[permissions")
        await client.open()
        with pytest.raises(Refused, match=r"settings\.toml"):
            await client.prompt("Hello")


def test_without_pipes_it_says_how_it_is_started():
    ended = subprocess.run([*ZENGINE, "acp"], stdin=subprocess.DEVNULL, capture_output=True)
    assert ended.returncode == 2 and b"Have an editor start it" in ended.stderr


async def test_the_model_sees_what_is_attached_and_what_is_unsaved(connect, model, project):
    files = {"a.py": "a = 1\n", "b.py": "b = 1\nb = 2\nb = 3\n", "private.txt": "x"}
    lay_out(project, files)
    (project / "wide.txt").write_text("wide\r\n", encoding="utf-16")
    write_user_settings('permissions.deny = ["Read(private.txt)"]')
    async with connect(FILES) as client:
        await client.open("bypass")
        # This editor will be slow to notice the edits on disk.
        client.unsaved[project / "a.py"] = "a = 1\n"
        model.add(reply(plan("Edit a.py"), edit("a.py", "1", "2")), say("Seen."))
        blob = {"uri": "notes:/1", "blob": base64.b64encode(b"from a blob").decode()}
        said = await client.say(
            "Change ",
            embedded((project / "a.py").as_uri(), "a = 1\n"),
            " like ",
            {"type": "resource_link", "name": "b", "uri": f"{(project / 'b.py').as_uri()}#L2:2"},
            " please",
            embedded("editor:///selection", "words from nowhere"),
            embedded((project / "private.txt").as_uri(), "kept private"),
            {"type": "resource", "resource": blob},
            embedded("file:///no%00file", "no path at all"),
            {"type": "image", "mimeType": "image/png", "data": PNG},
        )
        for expected in ('Change a.py like b.py please"', "b = 2", "from nowhere", "a blob", PNG):
            assert expected in sent(model)
        assert "b.py:2" in sent(model) and "kept private" not in sent(model)
        assert "private.txt was not attached" in said
        assert (project / "a.py").read_text() == "a = 2\n"
        with pytest.raises(Refused, match="Attach a PNG"):
            await client.prompt({"type": "image", "mimeType": "image/tiff", "data": PNG})

        client.unsaved[project / "b.py"] = "b = 1\ntyped = True\n"
        model.add(
            reply(plan("Edit"), read("a.py"), read("b.py"), read("wide.txt")),
            reply(edit("b.py", "1", "9"), edit("a.py", "2", "3"), edit("wide.txt", "wide", "ok")),
            say("Edited."),
        )
        assert "not saved" not in await client.say("Edit them")
        assert (project / "b.py").read_text() == "b = 9\ntyped = True\n"
        assert (project / "a.py").read_text() == "a = 3\n"
        assert (project / "wide.txt").read_bytes() == "ok\r\n".encode("utf-16")
        assert client.written == ["b.py"]

        client.unsaved = {project / "b.py": "b = 9\ntyped = True\n\n\nlater = True\n"}
        await client.say("/rewind code")
        restored = client.unsaved.get(project / "b.py") or (project / "b.py").read_text()
        assert restored == "b = 1\ntyped = True\n\n\nlater = True\n"

        # The editor has agreed with the disk since, so an earlier text is the user's own undo.
        client.unsaved = {project / "a.py": "a = 3\n"}
        model.add(reply(plan("Read"), read("a.py")), say("Read."))
        await client.say("Look again")
        assert "a = 3" in json.dumps(model.requests[-1].body["messages"][-3:])
