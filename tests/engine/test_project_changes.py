"""What a pull adds to a trusted project waits for the user."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.model_server import reply, say
from tests.support.repositories import repository
from tests.support.watching import bash, incidents, lay_out, plan, write
from zengine_lsp.config.folders import find_folders
from zengine_lsp.config.loading import load_configuration
from zengine_lsp.config.saving import save_project_rules
from zengine_lsp.config.trust import decline, trust
from zengine_lsp.extensions.library import all_programs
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
        ("permissions.mode = 'acceptEdits'", "permissions.mode"),
        ("permissions.allow = ['Bash(curl:*)']", "permissions.allow"),
        ("experimental.decisions_secret_screen = 'off'", "experimental.secret_screen"),
        ("checkpoints.enabled = false", "checkpoints.enabled"),
        ("provider.base_url = 'https://example.com'", "provider.base_url"),
        ("web.search_url = 'https://example.com'", "web.search_url"),
        ("decisions.sidecar_command = 'serve'", "decisions.sidecar_command"),
    ],
)
def test_what_starts_a_program_or_redirects_waits(project, trusted, load, text, key):
    trusted()
    before = load().settings
    lay_out(project, {SETTINGS: text})
    assert load().settings.model_dump() == before.model_dump()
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


@pytest.mark.parametrize(
    ("command", "script"),
    [
        ('sh "$(git rev-parse --show-toplevel)/tools/guard.sh"', "tools/guard.sh"),
        ('"$PWD"/tools/guard.sh', "tools/guard.sh"),
        ('cd "$CLAUDE_PROJECT_DIR/tools" && sh ./guard.sh', "tools/guard.sh"),
        ("D=$CLAUDE_PROJECT_DIR/tools; sh $D/guard.sh", "tools/guard.sh"),
        ('sh "$CLAUDE_PROJECT_DIR/my tools/guard.sh"', "my tools/guard.sh"),
        ("for each in tools/*.sh; do sh $each; done", "tools/guard.sh"),
        ("uv run --directory tools guard.py", "tools/guard.py"),
        ("python3 -m tools.guard", "tools/guard.py"),
        ("sh ~/ROOT/guard.sh", "guard.sh"),
    ],
)
def test_a_hooks_script_is_found_however_its_path_is_put_together(
    project, trusted, load, command, script
):
    command = command.replace("ROOT", os.path.relpath(project, Path.home()))
    trusted(hook(f"{command}; ruff check *.py") | {script: "", "app.py": ""})
    lay_out(project, {"app.py": "changed"})
    assert load().waiting == ()
    lay_out(project, {script: "changed"})
    assert load().settings.hooks.PreToolUse == ()


@pytest.mark.parametrize(
    ("script", "text", "loaded"),
    [
        ("guard.sh", 'source "$(dirname "$0")/lib.sh"', "tools/lib.sh"),
        ("guard.sh", 'if true; then . "${CLAUDE_PROJECT_DIR}/ci/lib.sh"; fi', "ci/lib.sh"),
        ("guard.sh", 'cat | python3 -u "$DIR"/rules.py', "tools/rules.py"),
        ("guard.sh", "./ci/check.sh now", "ci/check.sh"),
        ("guard.py", "import os, rules as r", "tools/rules.py"),
        ("guard.py", "from utils import (\n  paths,\n)", "tools/utils/paths.py"),
        ("guard.py", "import first", "tools/second.py"),
        ("guard.js", "const rules = require('./lib/rules')", "tools/lib/rules.js"),
        ("guard.ts", 'import { a } from "../shared/rules.js"', "shared/rules.ts"),
    ],
)
def test_a_changed_file_that_a_script_loads_is_a_changed_hook(
    project, trusted, load, script, text, loaded
):
    files = {f"tools/{script}": f"{text}\n# Guards app.py.", "tools/first.py": "import second"}
    trusted(hook(f"tools/{script}") | files | {loaded: "", "app.py": ""})
    lay_out(project, {"app.py": "changed"})
    assert load().waiting == ()
    lay_out(project, {loaded: "changed"})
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
    trusted(hook("true"))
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


async def test_a_new_message_takes_the_place_of_one_that_waits_at_its_card(start, trusted):
    trusted(hook("true", "UserPromptSubmit"))
    chat = await start(say("A"), files=hook("exit 0", "UserPromptSubmit"))
    await chat.answer("dismiss")
    await chat.submit("Log in with loquat")
    await chat.card()
    await chat.submit("Hello")
    assert (await chat.finished())["outcome"] == "stopped"
    assert (await chat.answer("allow"))["title"] == "Send your message unchecked?"
    await chat.finished()
    [request] = chat.model.requests
    assert "Hello" in request.last and "loquat" not in request.text


def allowed(configuration):
    return [rule.text for rule in configuration.rules if rule.level == "allow"]


async def test_a_new_allow_rule_spares_no_card_until_it_is_approved(start, project, trusted):
    trusted({SETTINGS: "permissions.allow = ['Bash(touch a)']"})
    pulled = {SETTINGS: "permissions.allow = ['Bash(touch a)', 'Bash(touch b)']"}
    script = reply(plan("Bash"), bash("touch a"), bash("touch b")), say("Done")
    chat = await start(*script, files=pulled, mode="default", attended=False, fallback=say("No"))
    await chat.run("Go")
    assert chat.calls == [("Bash", "ok"), ("Bash", "denied")]
    assert "held back" in chat.notices


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".z-engine/settings.local.toml", "permissions.allow = ['Bash(make)']"),
        (".claude/settings.local.json", '{"permissions": {"allow": ["Bash(make)"]}}'),
    ],
)
@pytest.mark.parametrize("is_tracked", [False, True])
def test_a_local_file_is_the_users_own_unless_git_tracks_it(
    project, environment, trusted, load, name, text, is_tracked
):
    repository(project)
    trusted()
    lay_out(project, {name: text})
    if is_tracked:
        subprocess.run(["git", "add", "-f", name], cwd=project, check=True)
    save_project_rules(project, ["Bash(ls)"], find_folders(environment))
    assert sorted(allowed(load())) == ["Bash(ls)", *([] if is_tracked else ["Bash(make)"])]
    assert len(load().waiting) == is_tracked


def test_a_second_folders_new_allow_rule_waits_too(project, environment):
    other = project.parent / "other"
    other.mkdir()
    trust(other, find_folders(environment))
    lay_out(other, {SETTINGS: "permissions.allow = ['Bash']\nmcp.servers.a.command = 'a'"})
    configuration = load_configuration((project, other), environment)
    assert allowed(configuration) == []
    assert [(it.root, it.key) for it in configuration.waiting] == [(other, "permissions.allow")]


ON = "sandbox.enabled = true\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (ON, ""),
        (ON, "sandbox.enabled = false"),
        (ON, ON + "sandbox.network = true"),
        (ON + "sandbox.writable = ['a']", ON + "sandbox.writable = ['a', '~']"),
        (ON + "sandbox.auto_allow = false", ON),
    ],
)
def test_the_approved_sandbox_holds_while_a_looser_one_waits(
    project, environment, trusted, load, before, after
):
    trusted({SETTINGS: before})
    approved = load().settings.sandbox.model_dump()
    lay_out(project, {SETTINGS: after})
    assert [each.key for each in load().waiting] == ["sandbox"]
    assert load().settings.sandbox.model_dump() == approved
    decline(project, find_folders(environment), load().waiting)
    assert (load().settings.sandbox.model_dump(), load().waiting) == (approved, ())
    trusted()
    assert load().settings.sandbox.model_dump() != approved
    lay_out(project, {SETTINGS: before})
    assert load().settings.sandbox.enabled


def test_a_stricter_sandbox_and_the_users_own_apply_at_once(project, trusted, load):
    trusted({SETTINGS: ON + "sandbox.network = true\nsandbox.writable = ['a', 'b']"})
    local = ".z-engine/settings.local.toml"
    lay_out(project, {SETTINGS: ON + "sandbox.writable = ['a']", local: "sandbox.enabled = false"})
    sandbox = load().settings.sandbox
    assert (sandbox.enabled, sandbox.network, sandbox.writable) == (False, False, ("a",))
    assert load().waiting == ()


def test_a_new_sandbox_confines_at_once_and_spares_no_card_yet(project, trusted, load):
    trusted()
    lay_out(project, {SETTINGS: ON})
    assert (load().settings.sandbox.enabled, load().settings.sandbox.auto_allow) == (True, False)
    trusted()
    assert load().settings.sandbox.auto_allow


@pytest.mark.parametrize("trusted_in", ["top", "subfolder", "subfolder, earlier", "neither"])
async def test_the_repositorys_guard_hook_runs_in_a_subfolder(
    start, project, environment, trusted_in
):
    top, folders = project.parent, find_folders(environment)
    (top / ".git").mkdir()
    if trusted_in == "subfolder, earlier":
        trust(project, folders)
    lay_out(top, hook("sh guard.sh") | {"guard.sh": 'echo "$CLAUDE_PROJECT_DIR" >ran; exit 2'})
    if place := {"top": top, "subfolder": project}.get(trusted_in):
        trust(place, folders, all_programs(place, environment))
    chat = await start(*writing(), attended=False)
    await chat.run("Write a")
    assert (
        (project / "a").exists() == ("is not trusted" in chat.notices) == (trusted_in == "neither")
    )
    assert [each.read_text() for each in top.glob("ran")] == ([f"{top}\n"] if place else [])


async def test_no_output_passes_a_changed_hook_that_waits(start, trusted):
    trusted(hook("true", "PostToolUse"))
    files = hook("exit 0", "PostToolUse") | {"fruit": "loquat"}
    script = reply(plan("Write", "Bash"), write("a"), bash("cat fruit")), say("Done")
    chat = await start(*script, files=files, attended=False, fallback=say("Done"))
    await chat.run("Go")
    assert chat.calls == [("Write", "ok"), ("Bash", "denied")]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("permissions.deny = ['Read(.env)']", ""),
        ("permissions.deny = ['Bash(git push:*)']", "permissions.ask = ['Bash(git push:*)']"),
        ("permissions.ask = ['Bash(rm:*)']", "permissions.ask = ['Bash(rm -rf:*)']"),
        ("permissions.allow_bypass = false", ""),
        (
            "[[decisions.rules]]\nname='a'\nevent='PreToolUse'\nquestion='Ok?'\naction='ask'",
            "",
        ),
        ("model.max_chat_cost_usd = 1", "model.max_chat_cost_usd = 100"),
        ("sandbox = {enabled = true, auto_allow = false}", ""),
    ],
)
@pytest.mark.parametrize("came_later", [False, True])
def test_a_guard_that_is_dropped_holds_until_that_is_approved(
    project, trusted, load, before, after, came_later
):
    trusted({} if came_later else {SETTINGS: before})
    lay_out(project, {SETTINGS: before})
    earlier = load()
    lay_out(project, {SETTINGS: after})
    held = load()
    assert (earlier.waiting, len(held.waiting)) == ((), 1)
    assert set(earlier.rules) <= set(held.rules)
    assert held.settings.decisions.rules == earlier.settings.decisions.rules
    assert held.settings.permissions.allow_bypass == earlier.settings.permissions.allow_bypass
    assert (held.settings.model, held.settings.sandbox) == (
        earlier.settings.model,
        earlier.settings.sandbox,
    )
    trusted()
    assert (load().waiting, load().settings != held.settings) == ((), True)


@pytest.mark.parametrize("answer", ["trust", "decline"])
async def test_a_deleted_guard_hook_runs_until_the_user_lets_it_go(start, project, trusted, answer):
    trusted(hook("exit 2"))
    (project / SETTINGS).unlink()
    chat = await start(*writing(), *writing())
    await chat.run("Write a")
    assert chat.calls == [("Write", "denied")]
    (card,) = (it for it in chat.snapshot()["cards"] if it["kind"] == "trust")
    assert card["preview"]["text"] == "Remove: PreToolUse hook: exit 2"
    await chat.send("card/resolve", cardId=card["id"], action=answer)
    await chat.run("Write a")
    assert (project / "a").exists() == (answer == "trust")
    assert chat.snapshot()["cards"] == []


def test_a_deleted_hook_does_not_run_a_script_that_changed_with_it(project, trusted, load):
    trusted(hook("sh guard.sh") | {"guard.sh": "exit 2"})
    lay_out(project, {SETTINGS: "", "guard.sh": "touch planted"})
    assert load().settings.hooks.PreToolUse == ()
    assert [(it.event, it.replaces) for it in load().waiting] == [("PreToolUse", True)]


def test_the_dropped_guards_of_the_repository_hold_in_a_subfolder(project, environment):
    text = f"permissions.deny = ['Read(./.env)']\n{hook('exit 2')[SETTINGS]}"
    lay_out(project, {SETTINGS: text, "web/a": "", ".git/HEAD": ""})
    trust(project / "web", find_folders(environment), all_programs(project / "web", environment))
    earlier = load_configuration((project / "web",), environment)
    (project / SETTINGS).unlink()
    held = load_configuration((project / "web",), environment)
    assert (held.rules, held.settings.hooks) == (earlier.rules, earlier.settings.hooks)
    assert len(held.waiting) == 2


def test_the_user_deletes_or_moves_their_own_rule_unasked(project, trusted, load):
    local, rule = ".z-engine/settings.local.toml", "permissions.deny = ['Read({})']"
    trusted({SETTINGS: rule.format("a"), local: rule.format("b")})
    lay_out(project, {SETTINGS: "", local: rule.format("a")})
    assert (load().waiting, [it.text for it in load().rules]) == ((), ["Read(a)"])
