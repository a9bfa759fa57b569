"""Models that were trained on other agents' tools still get their work done."""

import json

import pytest

from tests.engine.test_mcp import ODD
from tests.engine.test_subagents import agent, playing
from tests.support.model_server import call, reply, say
from tests.support.watching import PATIENCE, incidents, plan, read, write

NOTES = {"notes.txt": "damson\nsloe\nmedlar\n"}
AS_TEXT = "<function=Bash>\n<parameter=command>\ntouch made\n</parameter>\n</function>"
PROVIDERS = ["anthropic", "openai_chat", "openai_responses", "ollama"]


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_other_names_for_tools_and_arguments_are_understood(start, project, provider):
    chat = await start(
        reply(
            call("plan", steps='["Read notes.txt", "Fix the fruit", "Run the checks"]'),
            call("read", path="notes.txt"),
            call("functions.Read", filePath="notes.txt", start_line=2, end_line=2),
            call("grep_search", query="MEDLAR", case_insensitive=True),
            call("list_directory", directory="."),
        ),
        reply(
            call("str_replace", path="notes.txt", old_str="damson", new_str="plum"),
            call("multi_edit", file="notes.txt", edits='[{"oldText": "sloe", "newText": "fig"}]'),
            call("str_replace_editor", command="create", path="sub/b.txt", file_text="b"),
            call("shell", command=["bash", "-lc", "true; cp b.txt c.txt"], workdir="sub"),
        ),
        say("Done."),
        files=NOTES,
        provider=provider,
    )
    finished = await chat.run("Go")
    tools = ["Read", "Read", "Grep", "Glob", "Edit", "MultiEdit", "Write", "Bash"]
    assert sorted(chat.calls) == sorted((tool, "ok") for tool in tools)
    _, whole, line, found, listed = chat.model.requests[1].results
    assert "damson" in whole and "notes.txt" in found and "notes.txt" in listed
    assert "sloe" in line and "damson" not in line and "medlar" not in line
    assert (project / "notes.txt").read_text() == "plum\nfig\nmedlar\n"
    assert (project / "sub/c.txt").read_text() == "b"
    assert (finished["outcome"], finished["incidents"]) == ("completed", [])


async def test_rules_and_hooks_see_our_own_names(start, project):
    settings = (
        '[permissions]\ndeny = ["Bash(touch:*)", "Read(secret.txt)"]\n'
        '[[hooks.PreToolUse]]\nmatcher = "Write"\ncommand = "cat > ../seen.json"\n'
    )
    chat = await start(
        reply(
            plan("Write", "Bash"),
            call("READ_FILE", target_file="secret.txt"),
            call("run_shell_command", cmd="touch made"),
            call("write_file", path="a.txt", contents="a"),
        ),
        fallback=lambda _: say("Done."),
        files={"secret.txt": "quince"},
        settings=settings,
    )
    await chat.run("Go")
    assert chat.calls == [("Read", "denied"), ("Bash", "denied"), ("Write", "ok")]
    seen = json.loads((project.parent / "seen.json").read_text())
    assert (seen["tool_name"], set(seen["tool_input"])) == ("Write", {"file_path", "content"})


async def test_a_call_that_means_more_than_ours_can_do_loses_nothing(start, project):
    chat = await start(
        reply(
            plan("Bash", "Write"),
            read("notes.txt"),
            call("shell", cmd="true; rm notes.txt", cwd="gone"),
            call("write_file", path="notes.txt", content="fig\n", append=True),
            write({"a": 1}),
        ),
        fallback=lambda _: say("It failed."),
        files=NOTES,
    )
    await chat.run("Go")
    assert "cannot append" in chat.model.requests[1].results[-2]
    assert {path.name: path.read_text() for path in project.iterdir()} == NOTES


@pytest.mark.parametrize(
    "steps",
    [
        ["Read notes.txt", "Change it :: Edit notes.txt", "Bash make all"],
        "1. Read notes.txt\n2. Update notes.txt\n3. bash make all",
        json.dumps(
            [
                {"tool": "read_file", "path": "notes.txt"},
                {"description": "Edit notes.txt"},
                {"title": "Build", "tool": "shell", "command": "make all"},
            ]
        ),
    ],
)
async def test_steps_may_come_as_text(start, steps):
    chat = await start(reply(call("Plan", steps=steps)), fallback=lambda _: say("No."))
    await chat.run("Go")
    drafted = [(step["tool"], step["target"]) for step in chat.of("planUpdated")[0]["steps"]]
    assert drafted == [("Read", "notes.txt"), ("Edit", "notes.txt"), ("Bash", "make all")]


@pytest.mark.parametrize("value", [{"name": "Mirabelle é", "private": True}, ["a", "b"], {}, True])
async def test_json_that_is_given_as_a_value_is_written_as_text(start, project, value):
    chat = await start(reply(plan("Write"), write("app.json", value)), say("Done."))
    await chat.run("Create app.json")
    text = (project / "app.json").read_text()
    assert json.loads(text) == value and "\\u" not in text


async def test_an_mcp_call_takes_the_names_and_types_of_its_schema(start):
    echo = call("odd.Echo", page_size="5", where='{"code": 7}')
    chat = await start(reply(plan("mcp__odd"), echo), say("Done."), settings=ODD)
    await chat.window.project.mcp.ready(PATIENCE)
    await chat.run("Go")
    assert chat.calls == [("mcp__odd__echo", "ok")]
    assert '{"where": {"code": "7"}, "pageSize": 5}' in chat.model.requests[1].results[-1]


async def test_a_call_written_as_text_is_asked_for_again(start, project):
    chat = await start(
        *[say(f"I will make it.\n\n{AS_TEXT}\n</tool_call>")] * 2,
        reply(plan("Write"), write("a.txt")),
        say(AS_TEXT),
        reply(write("b.txt")),
        say("Done."),
    )
    finished = await chat.run("Go")
    assert "nothing ran" in chat.model.requests[1].text
    assert sorted(path.name for path in project.iterdir()) == ["a.txt", "b.txt"]
    assert (finished["outcome"], finished["incidents"]) == ("completed", [])


async def test_a_model_that_only_writes_calls_as_text_does_not_succeed(start):
    chat = await start(*[say(AS_TEXT)] * 3)
    finished = await chat.run("Go")
    assert finished["outcome"] == "stopped"
    assert "kept writing its tool calls as text" in incidents(finished)


async def test_markup_that_is_quoted_from_a_file_is_just_an_answer(start, project):
    chat = await start(reply(plan("Read"), read("a.log")), say(AS_TEXT), files={"a.log": AS_TEXT})
    finished = await chat.run("What did the server receive?")
    assert (finished["outcome"], finished["incidents"]) == ("completed", [])
    assert not (project / "made").exists()


@pytest.mark.parametrize(
    ("then", "report"),
    [([reply(read("notes.txt")), say("Damson.")], "Damson."), ([say(AS_TEXT)] * 2, "not finish")],
)
async def test_a_subagent_that_writes_a_call_as_text_is_asked_again(start, then, report):
    script = playing(
        [reply(plan("Agent"), agent("general", "look")), say("Done.")], look=[say(AS_TEXT), *then]
    )
    chat = await start(files=NOTES, fallback=script)
    await chat.run("Go")
    assert report in chat.model.requests[-1].results[-1]
