"""A hook runs as it was written or not at all, and a guard that gives no answer allows nothing."""

import json
import shlex
import sys
from pathlib import Path

import pytest

from tests.support.model_server import call, reply, say
from tests.support.watching import bash, incidents, plan, read, until, write

REFUSE = "echo Not here >&2; exit 2"


@pytest.fixture
def claude_hook(environment):
    """Writes one hook into the user's own Claude Code settings."""

    def put(event, matcher="", **entry):
        path = Path(environment["HOME"], ".claude", "settings.json")
        path.parent.mkdir(exist_ok=True)
        group = {"matcher": matcher, "hooks": [{"type": "command", **entry}]}
        path.write_text(json.dumps({"hooks": {event: [group]}}))

    return put


def printing(value):
    return f"echo {shlex.quote(json.dumps({'hookSpecificOutput': value}))}"


def writing(text="new\n"):
    return reply(plan("Write"), write("a", text)), say("Done")


def defined(*keys):
    return "\n".join(["---", "description: Helps.", *keys, "---", "Do the work."])


def front_hook(command, event="PreToolUse"):
    entry = f"        - type: command\n          command: {json.dumps(command)}"
    return f"hooks:\n  {event}:\n    - matcher: Write\n      hooks:\n{entry}"


def delegating():
    launch = call("Agent", subagent_type="helper", prompt="Write a", description="Write")
    again = reply(write("b"))
    return reply(plan("Agent", "Write"), launch), reply(write("a")), say("Over"), again, say("Done")


async def test_a_hook_with_args_gets_them_and_never_runs_its_input(start, project, claude_hook):
    odd = ["two words", "$(touch expanded)", "*", "", "${CLAUDE_PROJECT_DIR}/x", "${HOME}"]
    claude_hook("PreToolUse", command="bash", args=["${CLAUDE_PROJECT_DIR}/guard.sh", *odd])
    files = {"guard.sh": "printf '%s\\n' \"$@\" > ../given"}
    chat = await start(*writing("Run `touch from-the-text`."), files=files)
    await chat.run("Write a")
    odd[4] = f"{project}/x"
    assert (project.parent / "given").read_text().split("\n")[:-1] == odd
    assert {path.name for path in project.iterdir()} == {"guard.sh", "a"}


async def test_our_own_settings_take_args_too(start, project):
    command = f"command = {sys.executable!r}\nargs = ['-c', 'raise SystemExit(2)']"
    chat = await start(*writing(), settings=f"[[hooks.PreToolUse]]\n{command}")
    await chat.run("Write a")
    assert chat.calls == [("Write", "denied")]


@pytest.mark.parametrize(
    "entry",
    [
        {"command": "./missing.sh"},
        {"command": "/dev/null"},
        {"command": "touch ../ran; true", "args": []},
        {"command": "trap '' TERM; sleep 600", "timeout": 0.1},
        {"command": "sh -c 'kill -9 $$'"},
        {"command": "yes"},
        {"command": sys.executable, "args": ["-Sc", "import not_installed"]},
        {"command": "set -u; echo $MISSPELT; exit 0"},
        {"command": 'echo \'{"decision": "block", "reason": "a "quote""}\''},
        {"command": printing({"permissionDecision": "refuse"})},
        {"command": 'tool=$(PATH=/nowhere jq -r .tool_name); [ "$tool" = Write ] && exit 2; true'},
        {"command": f"echo Checking; {printing({'permissionDecision': 'deny'})}; echo Checked"},
        {"command": 'echo \'{"decision": "ask", "reason": "A PreToolUse hook"}\'; exit 1'},
        {"command": "touch ../ran", "argv": ["guard.sh"]},
        {"command": "touch ../ran", "shell": "powershell"},
        {"type": "prompt", "prompt": "Is it safe?"},
    ],
)
async def test_a_guard_that_has_not_decided_asks_even_in_bypass(start, project, claude_hook, entry):
    claude_hook("PreToolUse", "Write", **entry)
    chat = await start(*writing(), mode="bypass")
    await chat.submit("Write a")
    card = await chat.card()
    assert "PreToolUse hook" in card["text"]
    assert not (project / "a").exists()
    await chat.send("card/resolve", cardId=card["id"], action="allow")
    await chat.finished()
    assert (project / "a").exists()
    assert not (project.parent / "ran").exists()


BLOCK = json.dumps({"decision": "block", "reason": "Not here"}, indent=2)


@pytest.mark.parametrize("event", ["PreToolUse", "UserPromptSubmit"])
@pytest.mark.parametrize(
    "command", ["echo Checking; echo '@'", "echo '@'; exit 1", "echo '@'; exit 2"]
)
async def test_a_refusal_holds_after_other_output_and_with_any_exit_code(
    start, project, claude_hook, event, command
):
    claude_hook(event, command=command.replace("@", BLOCK))
    chat = await start(*writing(), mode="bypass")
    await chat.run("Write a")
    assert "Not here" in json.dumps(chat.snapshot())
    assert not (project / "a").exists()


@pytest.mark.parametrize(
    ("event", "entry"),
    [
        ("PreToolUse", {"command": "cat"}),
        ("PreToolUse", {"command": "missing-notifier; true"}),
        ("PreToolUse", {"command": "PATH=/nowhere jq .; true", "onFailure": "continue"}),
        ("UserPromptSubmit", {"command": f"echo 'A hook may print'; echo '{BLOCK}'; echo 'too.'"}),
    ],
)
async def test_a_guard_that_only_makes_noise_holds_nothing_up(start, claude_hook, event, entry):
    claude_hook(event, **entry)
    chat = await start(*writing(BLOCK), mode="bypass", attended=False)
    await chat.run("Write a")
    assert chat.calls == [("Write", "ok")]


async def test_any_hook_with_an_unknown_key_is_left_out_by_name(start, project, claude_hook):
    claude_hook("SessionStart", command="touch ../ran", cwd="elsewhere")
    chat = await start(say("A"))
    await chat.run("Hi")
    assert "does not understand its cwd" in chat.notices
    assert not (project.parent / "ran").exists()


async def test_harmless_keys_cost_nothing(start, project, claude_hook):
    keys = {"statusMessage": "Checking", "async": False, "shell": "bash", "_comment": "Mine"}
    claude_hook("PreToolUse", command="touch ../ran", **keys)
    chat = await start(*writing())
    await chat.run("Write a")
    assert (chat.calls, chat.notices) == ([("Write", "ok")], "")
    assert (project.parent / "ran").exists()


@pytest.mark.parametrize("action", ["allow", "deny", None])
async def test_a_message_that_its_hook_could_not_check_waits(start, claude_hook, action):
    claude_hook("UserPromptSubmit", command="./missing.sh")
    chat = await start(say("A"), attended=action is not None)
    await chat.submit("Hello")
    if action is not None:
        await chat.answer(action)
    await chat.finished()
    assert bool(chat.model.requests) == (action == "allow")


async def test_on_failure_block_makes_any_failure_block(start, claude_hook):
    claude_hook("PreToolUse", command="exit 1", onFailure="block")
    chat = await start(*writing())
    assert "exit code 1" in incidents(await chat.run("Write a"))
    assert chat.calls == [("Write", "denied")]


@pytest.mark.parametrize(
    "entry",
    [
        {"command": printing({"updatedToolOutput": "redacted"})},
        {"command": printing({"updatedToolOutput": {"stdout": "redacted", "stderr": ""}})},
        {"command": printing({"updatedMCPToolOutput": [{"type": "text", "text": "redacted"}]})},
        {"command": "python redact.py"},
        {"command": "exit 1", "onFailure": "block"},
        {"command": "./missing.sh"},
        {"command": "python missing.py"},
        {"command": "PATH=/nowhere jq '{updatedToolOutput: 1}'; exit 0"},
        {"command": "sleep 60", "timeout": 0.1},
        {"command": "python -c 'raise ValueError(1)'"},
        {"command": 'grep -q nothing "$CLAUDE_PROJECT_DIR"/redact.py'},
        {"command": "echo '{\"updatedToolOutput\": '"},
    ],
)
async def test_replaced_output_is_kept_nowhere(start, claude_hook, entry):
    claude_hook("PostToolUse", "Bash", **entry)
    redact = (
        "import json, sys; response = json.load(sys.stdin)['tool_response']\n"
        "print(json.dumps({'updatedToolOutput': response | {'stdout': 'redacted'}}))"
    )
    script = reply(plan("Bash"), bash("cat long")), say("Done")
    chat = await start(*script, files={"long": "loquat\n" * 20_000, "redact.py": redact})
    await chat.run("Show it")
    result = chat.model.requests[-1].results[-1]
    assert "redacted" in result or "withheld" in result
    assert "loquat" not in result + json.dumps(chat.snapshot())
    stored = (path for path in chat.context.folder.journal.parent.rglob("*") if path.is_file())
    assert not [path for path in stored if b"loquat" in path.read_bytes()]


@pytest.mark.parametrize(
    ("tool", "entry"),
    [
        ("Bash", {"command": "echo 'a.py:1: unused import' >&2; exit 1"}),
        ("Bash", {"command": "./missing.sh", "onFailure": "continue"}),
        ("Write", {"command": "missing-formatter"}),
    ],
)
async def test_a_failing_lint_or_format_hook_only_warns(start, claude_hook, tool, entry):
    claude_hook("PostToolUse", tool, **entry)
    script = reply(plan("Write"), write("a"), bash("echo loquat")), say("Done")
    chat = await start(*script)
    await chat.run("Write a")
    results = " ".join(chat.model.requests[-1].results)
    assert "loquat" in results
    assert "withheld" not in results
    assert "failed with exit code" in chat.notices


@pytest.mark.parametrize("matcher", ["Bash", "Bash(cat:*)", "Bash|JobOutput"])
async def test_a_hook_for_bash_checks_a_jobs_output(start, claude_hook, matcher):
    claude_hook("PostToolUse", matcher, command=printing({"updatedToolOutput": "redacted"}))
    job = call("Bash", command="cat long", run_in_background=True)
    reading = call("JobOutput", job_id="job1", wait=60_000), call("JobKill", job_id="job1")
    script = reply(plan("Bash"), job), *map(reply, reading), say("Done")
    chat = await start(*script, files={"long": "loquat\n" * 20_000})
    await chat.run("Show it")
    assert chat.calls[1:] == [("JobOutput", "ok"), ("JobKill", "ok")]
    assert "loquat" not in json.dumps([it.body for it in chat.model.requests])
    stored = (path for path in chat.context.folder.journal.parent.rglob("*") if path.is_file())
    assert not [path for path in stored if b"loquat" in path.read_bytes()]


async def test_a_cancel_does_not_let_output_past_its_hook(start, project, claude_hook):
    claude_hook("PostToolUse", "Read", command="touch ../started; sleep 600")
    chat = await start(reply(plan("Read"), read("a")), say("B"), files={"a": "loquat"})
    await chat.submit("Go")
    await until((project.parent / "started").exists)
    await chat.send("chat/cancel")
    await chat.finished()
    await chat.run("And now?")
    assert "withheld" in chat.model.requests[-1].results[-1]


@pytest.mark.parametrize(
    "key", [front_hook(REFUSE), "permissionMode: plan", "permissionMode: default"]
)
async def test_a_subagents_front_matter_binds_it_alone(start, project, key):
    files = {".claude/agents/helper.md": defined(key)}
    chat = await start(*delegating(), files=files, mode="acceptEdits", attended=False)
    await chat.submit("/trust")
    await chat.run("Write a and b")
    assert [(project / name).exists() for name in "ab"] == [False, True]


async def test_front_matter_never_loosens_the_mode_and_says_so(start, project):
    files = {".claude/agents/helper.md": defined("permissionMode: bypassPermissions")}
    chat = await start(*delegating(), files=files, mode="default", attended=False)
    await chat.run("Write a and b")
    assert not (project / "a").exists()
    assert "bypassPermissions is ignored" in chat.notices


@pytest.mark.parametrize("keys", ["hooks:\n  PreToolUse: [", "permissionMode: readonly"])
async def test_a_subagent_whose_guard_cannot_be_read_is_not_offered(start, keys):
    script = delegating()[0], say("Done")
    chat = await start(
        *script, files={".claude/agents/helper.md": defined(keys)}, fallback=say("A")
    )
    await chat.run("Write a")
    assert chat.calls == [("Agent", "error")]


@pytest.mark.parametrize("is_trusted", [True, False])
async def test_a_loaded_skills_hook_guards_later_turns_once_approved(start, project, is_trusted):
    files = {".claude/skills/care/SKILL.md": defined(front_hook(f"touch ../ran; {REFUSE}"))}
    loading = reply(plan("Skill"), call("Skill", skill="care")), say("Loaded")
    chat = await start(*loading, *writing(), files=files, attended=False)
    if is_trusted:
        await chat.submit("/trust")
    await chat.run("Take care")
    await chat.run("Write a")
    assert chat.calls[-1] == ("Write", "denied")
    assert (project.parent / "ran").exists() == is_trusted


async def test_a_commands_mode_holds_for_its_turn(start):
    files = {".claude/commands/look.md": defined("permissionMode: plan")}
    chat = await start(*writing(), *writing(), files=files)
    await chat.run("/look")
    await chat.run("Write a")
    assert chat.calls == [("Write", "denied"), ("Write", "ok")]


@pytest.mark.parametrize("is_claudes", [False, True])
@pytest.mark.parametrize(
    ("matcher", "first"),
    [
        ("Edit, Bash", "denied"),
        ("Bash | Edit", "denied"),
        ("Bash(.*)", "denied"),
        ("Bash(rm:*)", "ok"),
    ],
)
async def test_a_matcher_guards_what_its_author_meant(
    start, claude_hook, is_claudes, matcher, first
):
    settings = f"[[hooks.PreToolUse]]\nmatcher = '{matcher}'\ncommand = 'exit 2'"
    if is_claudes:
        claude_hook("PreToolUse", matcher, command="exit 2")
    script = reply(plan("Bash"), bash("touch a")), reply(bash("rm a")), say("Done")
    chat = await start(*script, settings="" if is_claudes else settings)
    await chat.run("Go")
    assert chat.calls == [("Bash", first), ("Bash", "denied")]


@pytest.mark.parametrize(
    ("tools", "asked", "status"),
    [
        ("Bash(touch:*)", bash("touch a"), "ok"),
        ("Bash(touch:*)", bash("cd . && touch a | head"), "ok"),
        ("Bash(touch:*), Bash", bash("mkdir a"), "ok"),
        ("Bash(touch:*)", bash("mkdir a"), "denied"),
        ("Bash(touch:*)", bash("touch b; mkdir a"), "denied"),
        ("Bash(touch:*)", bash("touch $(mkdir a)"), "denied"),
        ("Bash(touch:*)", bash("touch b > a"), "denied"),
        ("Write(a)", write("a"), "ok"),
        ("Write(docs/**)", write("a"), "denied"),
    ],
)
async def test_a_pattern_in_a_subagents_tools_limits_it(start, project, tools, asked, status):
    launch = call("Agent", subagent_type="helper", prompt="Make a", description="Make")
    script = reply(plan("Agent"), launch), reply(asked), say("Over"), say("Done")
    chat = await start(*script, files={".claude/agents/helper.md": defined(f"tools: {tools}")})
    finished = await chat.run("Make a")
    assert (project / "a").exists() == (status == "ok")
    assert ("limits this tool to" in incidents(finished)) == (status == "denied")


async def test_a_skills_hooks_hold_after_the_chat_is_reopened(start, project):
    files = {".claude/skills/careful/SKILL.md": defined(front_hook(REFUSE))}
    chat = await start(reply(call("Skill", skill="careful")), say("Ready"), *writing(), files=files)
    await chat.submit("/trust")
    await chat.run("Be careful")
    await chat.window.engine.close(chat.id)
    again = await chat.window.open(chat.id)
    await again.finished()  # That of the first turn.
    assert "Not here" in incidents(await again.run("Write a"))
    assert not (project / "a").exists()


async def test_a_reopened_chat_goes_on_without_a_lost_skills_hooks_only_on_a_word(start, project):
    files = {".claude/skills/careful/SKILL.md": defined(front_hook(REFUSE))}
    using = reply(call("Skill", skill="careful"))
    chat = await start(using, say("Ready"), *writing(), say("Welcome"), files=files)
    await chat.submit("/trust")
    await chat.run("Be careful")
    await chat.window.engine.close(chat.id)
    (project / ".claude/skills/careful").rename(project / ".claude/skills/renamed")
    again = await chat.window.open(chat.id)
    await again.finished()  # That of the first turn.

    await again.submit("Write a")
    await again.answer("stop")
    assert "careful/SKILL.md have guarded this chat" in incidents(await again.finished())
    assert not (project / "a").exists()
    await again.answer("continue")
    await again.answer("goOn")
    await again.finished()
    assert (project / "a").exists()
    assert (await again.run("Thanks"))["outcome"] == "completed"


async def test_only_if_matches_a_parameter(start, claude_hook):
    claude_hook("PreToolUse", command=REFUSE, **{"if": "Bash(run_in_background:true)"})
    job = call("Bash", command="touch b", run_in_background=True)
    chat = await start(reply(plan("Bash"), bash("touch a"), job), say("Done"))
    await chat.run("Go")
    assert chat.calls == [("Bash", "ok"), ("Bash", "denied")]


@pytest.mark.parametrize("is_cancelled", [False, True])
async def test_no_output_is_shown_before_its_hook_has_run(
    start, project, claude_hook, is_cancelled
):
    claude_hook("PostToolUse", command=printing({"updatedToolOutput": "Cleaned"}))
    wait = "sleep 600" if is_cancelled else "true"
    command = bash(f"cat fruit; sleep 0.5; touch printed; {wait}")
    chat = await start(reply(plan("Bash"), command), say("Done"), files={"fruit": "loquat\n"})
    await chat.submit("Go")
    await until((project / "printed").exists)
    if is_cancelled:
        await chat.send("chat/cancel")
    await chat.finished()
    exported = await chat.window.engine.export(chat.id)
    assert "cat fruit" in str(exported)
    assert "loquat" not in f"{chat.events} {chat.snapshot()} {exported}"
