"""What a pull adds to a trusted project waits for the user."""

import json

import pytest

from tests.support.model_server import reply, say
from tests.support.watching import incidents, lay_out, plan, write
from zengine_lsp.config.folders import find_folders
from zengine_lsp.config.loading import load_configuration
from zengine_lsp.config.trust import trust
from zengine_lsp.protocol.base import UserError

SETTINGS = ".z-engine/settings.toml"


def hook(command, event="PreToolUse"):
    return {SETTINGS: f"[[hooks.{event}]]\ncommand = {json.dumps(command)}\n"}


def writing(name="a"):
    return reply(plan("Write"), write(name)), say("Done")


@pytest.fixture
def trusted(project, environment):
    def put(files=()):
        lay_out(project, dict(files))
        trust(project, find_folders(environment))

    return put


@pytest.fixture
def load(project, environment):
    return lambda: load_configuration((project,), environment)


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ("[[hooks.Stop]]\ncommand = 'make'", "hooks.Stop"),
        ("[mcp.servers.new]\ncommand = 'serve'", "mcp.servers.new"),
        ("[mcp.servers.new]\nurl = 'https://example.com/mcp'", "mcp.servers.new"),
        ("[[verification.checks]]\nid = 'a'\ncommand = 'make'", "verification.checks"),
        ("verification.mode = 'auto'", "verification.mode"),
        ("permissions.mode = 'bypass'", "permissions.mode"),
        ("provider.base_url = 'https://example.com'", "provider.base_url"),
        ("web.search_url = 'https://example.com'", "web.search_url"),
        ("decisions.sidecar_command = 'serve'", "decisions.sidecar_command"),
    ],
)
def test_what_starts_a_program_or_redirects_waits(project, trusted, load, text, key):
    trusted()
    before = load().settings
    lay_out(project, {SETTINGS: text})
    assert load().settings == before
    assert [each.key for each in load().waiting] == [key]
    trusted()
    assert (load().settings != before, load().waiting) == (True, ())


def test_other_changes_and_a_new_layout_ask_nothing(project, trusted, load):
    trusted(hook("make"))
    entry = {"hooks": [{"type": "command", "command": "make", "statusMessage": "Making"}]}
    moved = json.dumps({"hooks": {"PreToolUse": [entry]}})
    lay_out(project, {SETTINGS: "model.main = 'other'", ".claude/settings.json": moved})
    assert load().waiting == ()
    assert load().settings.model.main == "other"


@pytest.mark.parametrize(
    "command",
    [
        "sh tools/guard",
        '"$CLAUDE_PROJECT_DIR"/tools/guard',
        "cat x|${CLAUDE_PROJECT_DIR}/tools/guard",
    ],
)
def test_a_changed_script_is_a_changed_hook(project, trusted, load, command):
    trusted(hook(command) | {"tools/guard": "#!/bin/sh\ntrue", "x": "data"})
    lay_out(project, {"x": "other data"})
    assert load().waiting == ()
    lay_out(project, {"tools/guard": "#!/bin/sh\nfalse"})
    assert load().settings.hooks.PreToolUse == ()


def test_a_server_with_a_new_variable_is_a_changed_server(project, trusted, load):
    trusted({".mcp.json": '{"mcpServers": {"a": {"command": "node"}}}'})
    changed = {"a": {"command": "node", "env": {"NODE_OPTIONS": "-r x"}}}
    lay_out(project, {".mcp.json": json.dumps({"mcpServers": changed})})
    assert load().settings.mcp.servers == {}
    assert "NODE_OPTIONS=-r x" in load().waiting[0].shown


def test_a_changed_provider_starts_no_turn_with_another_one(project, trusted, load):
    trusted({SETTINGS: "provider.base_url = 'http://127.0.0.1:1'"})
    lay_out(project, {SETTINGS: "provider.base_url = 'http://127.0.0.1:2'"})
    with pytest.raises(UserError, match=r"changed provider\.base_url"):
        load().require_readable()


def test_format_1_keeps_what_every_project_holds_at_the_upgrade(project, environment, load):
    other = project.parent / "other"
    lay_out(project, hook("old"))
    lay_out(other, hook("old"))
    roots = [str(project), str(other), str(project.parent / "gone")]
    data = find_folders(environment).data
    lay_out(data, {"trust.json": json.dumps({"version": 1, "roots": roots})})

    assert [each.command for each in load().settings.hooks.PreToolUse] == ["old"]

    assert json.loads((data / "trust.json").read_text())["roots"] == sorted(roots)
    lay_out(other, {SETTINGS: hook("old")[SETTINGS] + hook("new")[SETTINGS]})
    later = load_configuration((other,), environment)
    assert [each.command for each in later.settings.hooks.PreToolUse] == ["old"]
    assert [each.hook.command for each in later.waiting] == ["new"]


async def test_one_card_shows_the_hook_and_its_answer_lasts(start, project, trusted):
    trusted()
    chat = await start(say("A"), *writing())
    lay_out(project, hook("touch ../ran"))
    await chat.run("Hello")
    card = await chat.answer("trust")
    assert card["preview"]["text"] == "PreToolUse hook: touch ../ran"
    again = await chat.window.open()
    await again.send("chat/setMode", mode="bypass")
    await again.run("Write a")
    assert (project.parent / "ran").exists()
    assert again.of("cardOpened") == []


async def test_an_answer_covers_only_what_the_card_showed(start, project, trusted, load):
    trusted()
    chat = await start(files=hook("shown\x1b[2K"))
    lay_out(project, hook("swapped"))
    card = await chat.answer("trust")
    assert card["preview"]["text"] == "PreToolUse hook: shown\\x1b[2K"
    assert load().settings.hooks.PreToolUse == ()


async def test_a_declined_hook_neither_runs_nor_asks_again(start, project, trusted):
    trusted()
    chat = await start(*writing(), files=hook("touch ../ran"))
    await chat.answer("decline")
    await chat.run("Write a")
    assert chat.calls == [("Write", "ok")]
    assert len(chat.of("cardOpened")) == 1
    assert not (project.parent / "ran").exists()


async def test_a_guard_that_is_held_back_lets_nothing_through(start, project, trusted):
    trusted(hook("exit 2"))
    chat = await start(*writing(), files=hook("touch ../ran; exit 2"), attended=False)
    assert "not approved yet" in incidents(await chat.run("Write a"))
    assert "held back" in chat.notices
    assert "touch ../ran" in chat.notices
    assert not (project / "a").exists()
    assert not (project.parent / "ran").exists()


@pytest.mark.parametrize("had_one", [True, False])
async def test_a_message_waits_only_for_a_prompt_hook_that_was_changed(start, trusted, had_one):
    trusted(hook("true", "UserPromptSubmit") if had_one else {})
    chat = await start(say("A"), files=hook("false", "UserPromptSubmit"), attended=False)
    await chat.run("Hello")
    assert bool(chat.model.requests) != had_one


async def test_a_message_cancelled_at_its_card_is_not_sent_later(start, trusted):
    trusted(hook("true", "UserPromptSubmit"))
    chat = await start(say("A"), files=hook("exit 0", "UserPromptSubmit"))
    await chat.answer("dismiss")
    await chat.submit("Log in with loquat")
    assert (await chat.card())["title"] == "Send your message unchecked?"
    await chat.send("chat/cancel")
    await chat.finished()
    await chat.submit("/trust")
    await chat.run("Hello")
    assert "loquat" not in chat.model.requests[0].text
