"""Plugins, hooks and skills that were written for Claude Code, at work in a chat."""

import json
import sys
from pathlib import Path

import pytest

from tests.support.environment import REPOSITORY
from tests.support.model_server import call, reply, say
from tests.support.plugins import hooks_of, install, update_json
from tests.support.watching import PATIENCE, bash, incidents, lay_out, plan, read, until, write
from zengine_lsp.engine import hooks

LOG = 'cat >> "$CLAUDE_PROJECT_DIR/../heard"'


def set_up(**settings):
    update_json(Path.home() / ".claude/settings.json", **settings)


def answer(**fields):
    return f"echo '{json.dumps({'hookSpecificOutput': fields})}'"


def heard(project, field="hook_event_name"):
    path = project.parent / "heard"
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [json.loads(line)[field] for line in lines]


async def test_a_plugins_command_skill_subagent_and_hook_work_together(start):
    at_start = "sh '${CLAUDE_PLUGIN_ROOT}/start.sh'"
    files = {
        "commands/cut.md": "Cut $0 as ${CLAUDE_PLUGIN_ROOT}/guide.md says in ${CLAUDE_SESSION_ID}.",
        "skills/saw/SKILL.md": "---\ndescription: Saws\n---\nuse-the-saw",
        "agents/helper.md": "---\ndescription: Helps\nskills: saw\n---\nSee ${CLAUDE_PLUGIN_ROOT}.",
        "hooks/hooks.json": {"hooks": hooks_of("SessionStart", at_start)},
        "start.sh": 'test -d "$CLAUDE_PLUGIN_DATA" && cat "$CLAUDE_PLUGIN_ROOT/guide.md"',
        "guide.md": "cut-in-winter",
    }
    folder = install("prune", files)
    loading = [call("Skill", skill=name) for name in ("prune:saw", "cut")]
    chat = await start(
        reply(plan("Read", "Agent"), *loading, read(str(folder / "start.sh"))),
        reply(call("Agent", prompt="Help", subagent_type="prune:helper")),
        *[say("Done.")] * 3,
        mode="acceptEdits",
    )
    await chat.run("/prune:cut plums")
    await chat.run("/cut pears")
    first, _, helper, _, last = chat.model.requests
    assert f"Cut plums as {folder}/guide.md says in {chat.id}." in first.text
    assert "cut-in-winter" in first.text
    assert [status for _, status in chat.calls] == ["ok"] * 4
    assert (f"See {folder}." in helper.system, "use-the-saw" in helper.text) == (True, True)
    assert "Cut pears" in last.last


@pytest.mark.parametrize("name", ["p:saw", "p:*", "saw"])
async def test_a_deny_rule_holds_a_plugins_skill_by_any_of_its_names(start, name):
    install("p", {"skills/saw/SKILL.md": "Saw", "agents/saw.md": "---\ndescription: Saws\n---"})
    calls = call("Skill", skill="saw"), call("Agent", prompt="Do", subagent_type="saw")
    rules = f'permissions.deny = ["Skill({name})", "Agent({name})"]'
    chat = await start(reply(plan("Agent"), *calls), say("No."), settings=rules)
    await chat.run("Go")
    assert chat.calls == [("Skill", "denied"), ("Agent", "denied")]


async def test_a_plugins_server_starts_from_its_folder(start):
    program = (REPOSITORY / "tests/extensions/mcp/odd_server.py").read_text()
    server = {"command": sys.executable, "args": ["${CLAUDE_PLUGIN_ROOT}/serve.py"]}
    install("p", {".mcp.json": {"mcpServers": {"odd": server}}, "serve.py": program})
    chat = await start(say("Ok."))
    await chat.window.project.mcp.ready(PATIENCE)
    await chat.run("Go")
    (request,) = chat.model.requests
    assert "mcp__plugin_p_odd__" in " ".join([request.text, *request.tool_names])


async def test_a_hook_in_a_skill_above_the_opened_folder_runs_there_once_approved(start, project):
    table = json.dumps(hooks_of("PreToolUse", "sh guard.sh", "Write"))
    above = {".git/HEAD": "", ".claude/skills/s/SKILL.md": f"---\nhooks: {table}\n---\nGo"}
    lay_out(project.parent, above | {"guard.sh": "echo from-above >&2; exit 2"})
    chat = await start(*[reply(plan("Write a"), write("a")), say("No.")] * 2, attended=False)
    assert "not approved" in incidents(await chat.run("/s"))
    await chat.submit("/trust")
    assert "from-above" in incidents(await chat.run("/s"))


async def test_the_doctor_names_plugins_missing_imports_and_what_has_no_effect(start):
    install("p", {"agents/a.md": "---\ndescription: A\nmemory: user\n---", "bin/tool": ""})
    chat = await start(files={"CLAUDE.md": "See @docs/gone.md"})
    await chat.submit("/doctor")
    report = (await chat.next("itemUpdated"))["item"]["text"]
    for part in ("p@market", "a.md: It is used, but without its memory", "bin/tool", "gone.md"):
        assert part in report


async def test_hundreds_of_skills_are_listed_within_a_bound_and_all_can_be_found(start):
    text = "---\ndescription: {} and much else besides, in many words that go on and on\n---\nGo."
    files = {f"skills/skill-number-{n}/SKILL.md": text.format(f"topic{n}x") for n in range(400)}
    install("big", files | {f"agents/a{n}.md": text.format("Helps") for n in range(200)})
    own = {".claude/commands/mine.md": "My own"}
    script = reply(call("Skill", skill="topic99x")), say("Ok.")
    chat = await start(*script, files=own, settings="model.context_window = 1000000")
    await chat.run("Go")
    first, second = chat.model.requests
    assert len(first.last) < 26_000
    assert ["- mine: My own" in first.text, "skill-number-99:" in first.text] == [True, False]
    assert "- big:skill-number-99: topic99x" in second.results[-1]


@pytest.mark.parametrize(("agent", "mode"), [("Explore", "default"), ("", "plan")])
async def test_a_forked_skill_runs_in_a_subagent(start, agent, mode):
    skill = f"---\ncontext: fork\nagent: {agent}\narguments: [topic]\n---\nResearch $topic"
    files = {".claude/skills/dig/SKILL.md": skill}
    chat = await start(say("found-it"), say("Here."), files=files, mode=mode)
    await chat.run("/dig roots")
    forked, main = chat.model.requests
    assert ("Research roots" in forked.text, "You only read" in forked.system) == (True, True)
    assert ("found-it" in main.last, "Research roots" in main.text) == (True, False)


DIG = {".claude/skills/dig/SKILL.md": "---\ncontext: fork\n---\nResearch $ARGUMENTS"}


@pytest.mark.parametrize("mode", ["default", "plan"])
async def test_a_forked_skill_that_the_model_loads_runs_in_a_subagent(start, mode):
    loading = reply(plan("Skill"), call("Skill", skill="dig", args="roots"))
    chat = await start(loading, say("found-it"), say("Here."), files=DIG, mode=mode)
    await chat.submit("Look into it")
    if mode == "default":
        # That subagent may change files, which the plan did not say.
        assert (await chat.answer("allow"))["kind"] == "lateStep"
    await chat.finished()
    _, forked, main = chat.model.requests
    assert ("Research roots" in forked.text, "Look into it" in forked.text) == (True, False)
    assert ("found-it" in main.results[-1], "Research roots" in main.text) == (True, False)


@pytest.mark.parametrize("rule", ["Skill(dig)", "Agent(general)"])
async def test_a_forked_skill_meets_the_rules_for_skills_and_for_subagents(start, rule):
    loading = reply(plan("Skill"), call("Skill", skill="dig"))
    chat = await start(loading, say("No."), files=DIG, settings=f"permissions.deny = ['{rule}']")
    await chat.run("Look into it")
    assert chat.model.requests[1].results[-1].startswith("Refused")


async def test_a_command_takes_tools_away_for_its_turn(start):
    script = [reply(plan("Write a"), write("a")), say("Ok.")] * 2
    files = {".claude/commands/look.md": "---\ndisallowed-tools: Write\n---\nLook"}
    chat = await start(*script, files=files)
    await chat.run("/look")
    await chat.run("Write a")
    assert chat.calls == [("Write", "denied"), ("Write", "ok")]


async def test_a_long_context_mark_is_no_part_of_a_models_name(start):
    files = {".claude/commands/go.md": "---\nmodel: big[1m]\n---\nGo"}
    chat = await start(say("Ok."), files=files)
    await chat.run("/go")
    assert chat.model.requests[0].body["model"] == "big"


async def test_env_and_what_a_start_hook_exports_reach_commands(start):
    variables = {"A": "one", "GONE": "x", "ANTHROPIC_API_KEY": "sk-ant-a1b2c3d4e5f6g7h8"}
    exports = """echo 'export B="$A two" PATH="$PATH:/more"; unset GONE' >> "$CLAUDE_ENV_FILE\""""
    set_up(env=variables, hooks=hooks_of("SessionStart", exports))
    line = 'echo "$B|${PATH##*:}|$GONE|$ANTHROPIC_API_KEY|"'
    chat = await start(reply(plan("Bash"), bash(line)), say("Ok."))
    await chat.run("Go")
    assert "one two|/more|||" in chat.model.requests[1].results[-1]


async def test_a_secret_in_env_is_screened(start):
    set_up(env={"JWT_SECRET": "q8Zr2LmXv9Tk4Wb7"})
    chat = await start(reply(plan("Bash"), bash("echo $JWT_SECRET")), say("Ok."), attended=False)
    await chat.run("Go")
    assert "q8Zr2LmXv9Tk4Wb7" not in chat.model.requests[1].text


async def test_a_failed_call_goes_to_the_failure_hooks_and_to_those_that_redact(start, project):
    table = hooks_of("PostToolUse", LOG) | hooks_of("PostToolUseFailure", f"{LOG}; exit 0")
    table["PostToolUse"] += hooks_of("PostToolUse", answer(updatedToolOutput="hidden"))[
        "PostToolUse"
    ]
    set_up(hooks=table)
    failing = reply(bash("echo raw$?; false"))
    chat = await start(reply(plan("Bash"), bash("true")), failing, say("Ok."))
    await chat.run("Go")
    assert heard(project) == ["PostToolUse", "PostToolUseFailure"]
    assert "raw0" not in chat.model.requests[2].text


async def test_subagent_hooks_match_its_name(start, project):
    table = hooks_of("SubagentStart", answer(additionalContext="mind-the-gap"), "general-purpose")
    set_up(hooks=table | hooks_of("SubagentStop", LOG, "Explore"))
    launches = [
        reply(call("Agent", prompt="Do", subagent_type=it)) for it in ("general", "explore")
    ]
    script = reply(plan("Agent")), launches[0], say("A"), launches[1], say("B"), say("Ok.")
    chat = await start(*script)
    await chat.run("Go")
    assert [n for n, it in enumerate(chat.model.requests) if "mind-the-gap" in it.text] == [2]
    assert heard(project, "agent_type") == ["explore"]


@pytest.mark.parametrize(
    ("decision", "settings", "status"),
    [
        ({"behavior": "allow"}, "", "ok"),
        ({"behavior": "allow"}, 'permissions.ask = ["Edit"]', "denied"),
        ({"behavior": "allow", "updatedInput": {"file_path": "b"}}, "", "denied"),
        ({"behavior": "deny", "message": "Not today"}, "", "denied"),
    ],
)
async def test_a_hook_answers_a_routine_question_for_the_user(start, decision, settings, status):
    set_up(hooks=hooks_of("PermissionRequest", answer(decision=decision), "Write"))
    script = reply(plan("Write a"), write("a")), say("Ok.")
    chat = await start(*script, mode="default", settings=settings, attended=False)
    finished = await chat.run("Write a")
    assert chat.calls == [("Write", status)]
    assert decision.get("message", "") in incidents(finished)


async def test_a_notification_hook_gets_only_its_kind(start, project, monkeypatch):
    monkeypatch.setattr(hooks, "IDLE_SECONDS", 0)
    set_up(hooks=hooks_of("Notification", LOG, "idle_prompt"))
    chat = await start(reply(plan("Write a"), write("a")), say("Ok."), mode="default")
    await chat.submit("Write a")
    await chat.answer("allow")
    assert await until(lambda: heard(project, "notification_type")) == ["idle_prompt"]


async def test_hooks_can_refuse_a_summary_and_speak_after_one(start, project):
    table = hooks_of("PreCompact", "test -e allowed || { echo not-yet >&2; exit 2; }")
    table |= hooks_of("SessionStart", "echo after-summary", "compact") | hooks_of(
        "PostCompact", LOG
    )
    set_up(hooks=table)
    chat = await start(say("A"), say("B"))
    await chat.run("One")
    await chat.submit("/compact")
    await until(lambda: "not-yet" in chat.notices)
    await chat.actor.idle()
    (project / "allowed").touch()
    await chat.submit("/compact")
    await chat.run("Two")
    assert ["after-summary" in each.text for each in chat.model.requests] == [False, True]
    assert heard(project, "trigger") == ["manual"]


async def test_a_stop_hook_reads_the_transcript_and_its_context_sends_the_agent_back(start):
    path = """$(sed 's/.*"transcript_path":"\\([^"]*\\)".*/\\1/')"""
    last = f"""grep '"role":"assistant"' "{path}" | tail -1"""
    done = '"content":\\[{"type":"text","text":"FINISHED"}'
    set_up(
        hooks=hooks_of("Stop", f"{last} | grep -q '{done}' || {answer(additionalContext='go-on')}")
    )
    chat = await start(say("Half."), say("FINISHED"))
    assert (await chat.run("Go"))["outcome"] == "completed"
    assert "go-on" in chat.model.requests[1].last


async def test_a_hook_can_block_a_typed_command(start):
    set_up(hooks=hooks_of("UserPromptExpansion", "echo Not on Fridays >&2; exit 2", "^deploy$"))
    files = {f".claude/commands/{name}.md": f"Do it\nbody-of-{name}" for name in ("deploy", "look")}
    chat = await start(say("Ok."), files=files)
    assert "Not on Fridays" in incidents(await chat.run("/deploy"))
    await chat.run("/look")
    assert "body-of-deploy" not in chat.model.requests[0].text
