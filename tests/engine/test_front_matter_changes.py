"""What a pull loosens in a trusted project's front matter waits for the user."""

import json

import pytest

from tests.support.model_server import call, reply, say
from tests.support.watching import bash, lay_out, plan, write
from zengine_lsp.config.folders import find_folders
from zengine_lsp.extensions.library import (
    all_programs,
    approved_library,
    load_library,
    trust_project,
)

AGENT, COMMAND = ".claude/agents/helper.md", ".claude/commands/helper.md"
SKILL = ".claude/skills/helper/SKILL.md"


def defined(*keys):
    return "\n".join(["---", "description: Helps.", *keys, "---", "Do the work."])


def hook(command="exit 2", matcher="Bash"):
    entry = f"        - type: command\n          command: {json.dumps(command)}"
    return f"hooks:\n  PreToolUse:\n    - matcher: {matcher}\n      hooks:\n{entry}"


def delegating(name="helper"):
    launch = call("Agent", subagent_type=name, prompt="Make a", description="Make")
    return reply(plan("Agent"), launch), reply(bash("touch a")), say("Over"), say("Done")


@pytest.fixture
def trusted(project, environment):
    def put(files=()):
        lay_out(project, dict(files))
        trust_project(project, environment, all_programs(project, environment))

    return put


@pytest.fixture
def library(project, environment):
    folders = find_folders(environment)
    return lambda: approved_library(load_library((project,), environment), project, folders)


def waiting(library):
    return [each.shown for each in library().waiting]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (hook(), ""),
        (hook(), hook(matcher="Write")),
        ("permissionMode: plan", "permissionMode: auto"),
        ("tools: Read, Write", ""),
        ("tools: Bash(git:*)", "tools: Bash(git:*), Bash(touch:*)"),
        ("disallowedTools: Bash", "disallowedTools: Write"),
    ],
)
async def test_a_subagents_guard_holds_until_the_user_lets_it_go(
    start, project, trusted, before, after
):
    trusted({AGENT: defined(before)})
    chat = await start(*delegating(), *delegating(), files={AGENT: defined(after)})
    await chat.run("Make a")
    assert not (project / "a").exists()
    assert "Remove from the subagent helper" in (await chat.answer("trust"))["preview"]["text"]
    await chat.run("Make a")
    assert (project / "a").exists()


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({SKILL: defined(hook(matcher="Write"))}, {SKILL: defined()}),
        ({COMMAND: defined("disallowed-tools: Write")}, {COMMAND: defined()}),
        ({COMMAND: defined("permissionMode: plan")}, {SKILL: defined()}),
    ],
)
async def test_a_declined_removal_keeps_a_commands_guard_for_good(
    start, project, trusted, library, before, after
):
    trusted(before)
    script = (reply(plan("Write"), write("a")), say("Done")) * 2
    chat = await start(*script, files=after)
    await chat.run("/helper")
    await chat.answer("decline")
    await chat.run("/helper")
    assert (chat.calls, waiting(library)) == ([("Write", "denied")] * 2, [])


async def test_a_held_hook_never_runs_a_script_that_changed(start, project, trusted):
    path = ".claude/agents/general.md"
    trusted({path: defined(hook("sh guard.sh")), "guard.sh": "exit 2"})
    (project / path).unlink()
    chat = await start(*delegating("general"), files={"guard.sh": "touch ran"}, attended=False)
    await chat.run("Make a")
    assert [(project / name).exists() for name in ("a", "ran")] == [False, False]
    assert "Remove from the subagent general" in chat.notices


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("permissionMode: default", "permissionMode: plan"),
        ("tools: Read, Bash", "tools: [Bash(git:*)]"),
        ("tools: Bash(git:*), mcp__db", "tools: Bash(git log:*), mcp__db__query"),
        ("disallowedTools: Bash", "tools: Read"),
        ("disallowedTools: mcp__db__drop", "disallowedTools: mcp__db"),
        (hook(), hook() + "\n          timeout: 5"),
    ],
)
def test_a_stricter_or_equal_guard_asks_nothing(project, trusted, library, before, after):
    trusted({AGENT: defined(before)})
    lay_out(project, {AGENT: defined(after)})
    assert waiting(library) == []


@pytest.mark.parametrize(
    "after", [{AGENT: defined("name: other")}, {".z-engine/agents/helper.md": defined()}]
)
def test_a_new_name_or_a_new_file_does_not_shake_a_guard_off(project, trusted, library, after):
    trusted({AGENT: defined("tools: Read")})
    lay_out(project, after)
    assert library().agents[0].tools == ("Read",)
    trusted()
    assert (library().agents[0].tools, waiting(library)) == (None, [])


def test_a_deleted_file_asks_nothing_until_it_comes_back_weaker(project, trusted, library):
    trusted()
    lay_out(
        project, {SKILL: defined("disable-model-invocation: true", "context: fork\nagent: plan")}
    )
    assert waiting(library) == []
    (project / SKILL).unlink()
    assert waiting(library) == []
    lay_out(project, {SKILL: defined()})
    assert (library().skill("helper"), library().skills[0].subagent) == (None, "plan")


def test_a_subagent_keeps_the_skill_that_guards_it(project, trusted, library):
    others = {".claude/skills/style/SKILL.md": defined()}
    trusted({AGENT: defined("skills: helper, style"), SKILL: defined(hook()), **others})
    lay_out(project, {AGENT: defined()})
    assert library().agent("helper").skills == ("helper",)


@pytest.mark.parametrize("after", [{}, {SKILL: defined(hook(), "disable-model-invocation: true")}])
async def test_a_subagent_keeps_the_hook_of_a_skill_that_it_loses(start, project, trusted, after):
    trusted({AGENT: defined("skills: helper"), SKILL: defined(hook())})
    (project / SKILL).unlink()
    chat = await start(*delegating(), files=after, attended=False)
    await chat.run("Make a")
    assert not (project / "a").exists()


def test_a_skill_and_a_command_of_one_name_have_their_own_guards(trusted, library):
    trusted({SKILL: defined("user-invocable: false"), COMMAND: defined("permissionMode: plan")})
    assert waiting(library) == waiting(library) == []


def test_the_guards_of_the_repository_hold_in_a_subfolder(project, environment):
    lay_out(project, {".git/HEAD": "", "web/a": "", AGENT: defined(hook())})
    web = project / "web"
    trust_project(web, environment, all_programs(web, environment))
    lay_out(project, {AGENT: defined()})
    held = approved_library(load_library((web,), environment), web, find_folders(environment))
    assert [each.shown for each in held.waiting] == [
        "Remove from the subagent helper: PreToolUse hook on Bash: exit 2"
    ]


def test_new_allowed_tools_wait_and_those_from_before_the_upgrade_stay(
    project, environment, library
):
    store = json.dumps({"version": 1, "roots": [str(project)]})
    lay_out(find_folders(environment).data, {"trust.json": store})
    lay_out(project, {COMMAND: defined("allowed-tools: Bash(make:*)")})
    assert library().commands[0].allowed_tools == ("Bash(make:*)",)
    lay_out(project, {COMMAND: defined("allowed-tools: Bash(make:*), Bash(curl:*)")})
    assert library().commands[0].allowed_tools == ("Bash(make:*)",)
    assert waiting(library) == ["Allow without asking in /helper: Bash(curl:*)"]
