"""Hooks, as real shell commands: each row of the table of events, and what a hook can decide."""

import json
import shlex

import pytest

from tests.support.in_process import write_user_settings
from tests.support.model_server import Hold, call, reply, say
from tests.support.watching import bash, edit, incidents, plan, reached, read, until, write
from zengine_lsp.config.loading import load_configuration
from zengine_lsp.engine.record.conversation import earlier_messages

LOG = 'cat >> "$CLAUDE_PROJECT_DIR/../heard"'


def hook(event, command, **more):
    fields = {"command": command, **more}
    lines = [f"{name} = {json.dumps(value)}" for name, value in fields.items()]
    return "\n".join([f"[[hooks.{event}]]", *lines, ""])


def answer(**fields):
    return f"echo {shlex.quote(json.dumps(fields))}"


def decide(decision, **more):
    return answer(hookSpecificOutput={"permissionDecision": decision, **more})


@pytest.fixture
def heard(project):
    """The payloads that `LOG` was given."""

    def payloads():
        path = project.parent / "heard"
        lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [json.loads(line) for line in lines]

    return payloads


async def test_session_start_gives_context_once_and_matches_the_source(start, project, heard):
    settings = hook("SessionStart", f"{LOG}; echo Branch is main", matcher="startup")
    settings += hook("SessionStart", "echo Welcome back", matcher="resume")
    chat = await start(say("A"), say("B"), say("C"), settings=settings)
    await chat.run("One")
    await chat.run("Two")
    assert chat.model.requests[1].text.count("Branch is main") == 1
    assert "Welcome back" not in chat.model.requests[1].text
    (payload,) = heard()
    assert (payload["hook_event_name"], payload["source"]) == ("SessionStart", "startup")
    assert (payload["session_id"], payload["cwd"]) == (chat.id, str(project))
    assert payload["journal_path"] == str(chat.context.folder.journal)

    await chat.window.engine.close(chat.id)
    again = await chat.window.open(chat.id)
    await again.submit("Three")
    await again.actor.idle()
    assert "Welcome back" in chat.model.requests[2].last


@pytest.mark.parametrize("command", ["/compact", "/rewind chat"])
async def test_what_session_start_said_outlasts_a_summary_and_a_rewind(start, command):
    chat = await start(say("A"), say("B"), settings=hook("SessionStart", "echo Branch is main"))
    await chat.run("One")
    await chat.submit(command)
    await chat.run("Two")
    assert chat.model.requests[1].text.count("Branch is main") == 1


async def test_session_start_cannot_block(start):
    chat = await start(say("A"), settings=hook("SessionStart", "echo No >&2; exit 2"))
    assert (await chat.run("One"))["outcome"] == "completed"
    assert "cannot block. It said: No" in chat.notices


async def test_a_prompt_gets_context_or_is_blocked_and_never_sent(start):
    screen = "grep -q hunter2 && { echo That is a password >&2; exit 2; }; echo It is Friday"
    chat = await start(say("A"), settings=hook("UserPromptSubmit", screen))
    await chat.submit("Log in with hunter2")
    await chat.actor.idle()
    assert "That is a password" in json.dumps(chat.events)
    assert chat.model.requests == []
    await chat.submit("What day is it?")
    await chat.actor.idle()
    (request,) = chat.model.requests
    assert "It is Friday" in request.last
    assert "hunter2" not in request.text


async def test_steering_meets_the_prompt_hook_too(start):
    hold = Hold()
    screen = "grep -q hunter2 && { echo That is a password >&2; exit 2; }; true"
    script = reply(plan("Read"), read("a"), text="Looking", hold=hold), say("Done")
    chat = await start(*script, files={"a": "a"}, settings=hook("UserPromptSubmit", screen))
    await chat.submit("Look")
    await reached(hold.reached)
    await chat.submit("Use hunter2")
    await until(lambda: chat.of("queueChanged") or "That is a password" in chat.notices)
    hold.release()
    await chat.actor.idle()
    assert "That is a password" in chat.notices
    assert "hunter2" not in chat.model.requests[-1].text


async def test_a_tool_hook_sees_claude_codes_fields_for_whole_names_only(start, project, heard):
    settings = hook("PreToolUse", LOG, matcher="Edit") + hook("PostToolUse", LOG, matcher="Edit")
    edits = [{"old_string": "b", "new_string": "c"}]
    calls = read("a"), edit("a", "a", "b", step=1), call("MultiEdit", file_path="a", edits=edits)
    chat = await start(
        reply(plan("Edit"), *calls), say("Done"), files={"a": "a"}, settings=settings
    )
    await chat.run("Change a")
    before, after = heard()
    given = {"file_path": str(project / "a"), "old_string": "a", "new_string": "b"}
    assert (before["tool_name"], before["tool_input"]) == ("Edit", given)
    assert (after["hook_event_name"], after["tool_input"]) == ("PostToolUse", given)
    assert after["tool_response"]["success"] is True
    assert before["permission_mode"] == "bypassPermissions"


@pytest.mark.parametrize(
    "command",
    [
        "echo Not today >&2; exit 2",
        decide("deny", permissionDecisionReason="Not today"),
        answer(decision="block", reason="Not today"),
    ],
)
async def test_the_first_block_stops_the_call_and_the_chain(start, project, heard, command):
    settings = hook("PreToolUse", command, matcher="Write")
    settings += hook("PreToolUse", LOG, matcher="Write")
    chat = await start(reply(plan("Write"), write("a")), fallback=say("Fine"), settings=settings)
    finished = await chat.run("Write a")
    assert chat.calls == [("Write", "denied")]
    assert "Not today" in chat.model.requests[1].last
    assert "Not today" in incidents(finished)
    assert (heard(), (project / "a").exists()) == ([], False)


async def test_a_hook_approves_what_would_ask(start, project):
    script = reply(plan("Write"), write("a")), say("Done")
    chat = await start(*script, mode="default", settings=hook("PreToolUse", decide("allow")))
    await chat.run("Write a")
    assert (chat.of("cardOpened"), (project / "a").exists()) == ([], True)


async def test_a_hook_asks_for_what_would_run_even_if_a_later_one_approves(start):
    settings = hook("PreToolUse", decide("ask", permissionDecisionReason="Sure?"), matcher="Read")
    settings += hook("PreToolUse", decide("allow"))
    chat = await start(
        reply(plan("Read"), read("a")), say("A"), files={"a": "a"}, settings=settings
    )
    await chat.submit("Read a")
    assert "Sure?" in (await chat.answer("allow"))["text"]
    await chat.finished()
    assert chat.calls == [("Read", "ok")]


@pytest.mark.parametrize(
    ("mode", "rules"), [("bypass", 'permissions.deny = ["Edit(a)"]\n'), ("plan", "")]
)
async def test_a_hook_never_lifts_a_deny_rule_or_plan_mode(start, project, mode, rules):
    settings = rules + hook("PreToolUse", decide("allow"))
    script = reply(plan("Write"), write("a"))
    chat = await start(script, fallback=say("Fine"), mode=mode, settings=settings)
    await chat.run("Write a")
    assert (chat.calls, (project / "a").exists()) == ([("Write", "denied")], False)


async def test_a_hook_never_lifts_a_veto(start, project):
    script = reply(plan("Write a", "Write b"), write("a"), write("b"))
    chat = await start(script, fallback=say("Fine"), settings=hook("PreToolUse", decide("allow")))
    await chat.submit("/plan review on")
    await chat.submit("Write a and b")
    document = await chat.paused()
    document.write_text("#1 Write a :: Write a\n")
    await chat.submit("/plan review off")
    await chat.send("plan/resume")
    await chat.finished()
    assert ((project / "a").exists(), (project / "b").exists()) == (True, False)


@pytest.mark.parametrize("key", ["matcher", "only_if"])
@pytest.mark.parametrize(
    "rules", ["Bash(mv:*)|Bash(rm:*)", "Bash(rm:*), Edit(b)", "Write|Bash(rm *)"]
)
async def test_a_hook_may_name_several_rules(start, key, rules):
    settings = hook("PreToolUse", "exit 2", **{key: rules})
    script = reply(plan("Bash"), bash("echo a"), bash("rm a")), say("Done")
    chat = await start(*script, settings=settings)
    await chat.run("Go")
    assert chat.calls == [("Bash", "ok"), ("Bash", "denied")]


@pytest.mark.parametrize("matcher", ["Shell", "Edit|Bsah"])
def test_a_guard_for_a_misspelt_tool_stops_turns(project, environment, matcher):
    write_user_settings(hook("PreToolUse", "exit 2", matcher=matcher))
    (problem,) = load_configuration((project,), environment).problems
    assert problem.blocking
    assert "Did you mean Bash?" in problem.message


async def test_later_hooks_and_the_tool_get_the_rewritten_input(start, project, heard):
    settings = hook("PreToolUse", decide("", updatedInput={"command": "touch b"}), matcher="Bash")
    settings += hook("PreToolUse", LOG, only_if="Bash(touch b)")
    settings += hook("PreToolUse", "exit 2", only_if="Bash(touch a)")
    chat = await start(reply(plan("Bash"), bash("touch a")), say("Done"), settings=settings)
    await chat.run("Go")
    assert [each["tool_input"] for each in heard()] == [{"command": "touch b"}]
    assert ((project / "a").exists(), (project / "b").exists()) == (False, True)


@pytest.mark.parametrize(("path", "status"), [("secret", "denied"), (["a"], "error")])
async def test_a_rewritten_input_is_validated_and_judged_again(start, project, path, status):
    rewrite = decide("allow", updatedInput={"file_path": path})
    settings = 'permissions.deny = ["Edit(secret)"]\n' + hook(
        "PreToolUse", rewrite, matcher="Write"
    )
    chat = await start(reply(plan("Write"), write("a")), fallback=say("Fine"), settings=settings)
    await chat.run("Write a")
    assert (chat.calls, list(project.iterdir())) == ([("Write", status)], [])


@pytest.mark.parametrize(
    "command",
    [
        "echo Lint failed >&2; exit 2",
        answer(decision="block", reason="Lint failed"),
        answer(hookSpecificOutput={"additionalContext": "Lint failed"}),
    ],
)
async def test_feedback_after_a_tool_joins_its_result(start, project, command):
    settings = hook("PostToolUse", command, matcher="Write")
    chat = await start(reply(plan("Write"), write("a")), say("Done"), settings=settings)
    await chat.run("Write a")
    assert (chat.calls, (project / "a").exists()) == ([("Write", "ok")], True)
    assert "Lint failed" in chat.model.requests[1].results[-1]


async def test_a_file_that_a_hook_formats_can_be_edited_again_and_rewound(start, project):
    settings = hook("PostToolUse", "echo '# formatted' >> a", matcher="Write")
    script = reply(plan("Write"), write("a", "one\n")), reply(edit("a", "one", "two")), say("Done")
    chat = await start(*script, settings=settings)
    await chat.run("Write a")
    assert "+# formatted" in chat.model.requests[1].results[-1]
    assert (project / "a").read_text() == "two\n# formatted\n"
    await chat.submit("/rewind code")
    assert not (project / "a").exists()


async def test_stop_keeps_the_agent_working_five_times_at_most(start, heard):
    settings = hook("Stop", f"{LOG}; echo Tests are red >&2; exit 2", matcher="ignored")
    chat = await start(fallback=say("Done"), settings=settings)
    await chat.run("Go")
    assert len(chat.model.requests) == 6
    assert "Tests are red" in chat.model.requests[1].last
    assert [each["stop_hook_active"] for each in heard()] == [False] + [True] * 5
    assert heard()[0]["last_assistant_message"] == "Done"
    assert "5 times, which is the limit" in chat.notices
    await chat.run("Again")
    assert len(chat.model.requests) == 12


async def test_subagent_stop_keeps_the_subagent_working(start, heard):
    once = f"{LOG}; [ -e once ] && exit 0; touch once; echo Look deeper >&2; exit 2"
    launch = call("Agent", description="Look", prompt="Find it", subagent_type="explore")
    script = reply(plan("Agent"), launch), say("Shallow"), say("Deep"), say("Done")
    chat = await start(*script, settings=hook("SubagentStop", once))
    await chat.run("Go")
    assert "Look deeper" in chat.model.requests[2].last
    assert "Deep" in chat.model.requests[3].results[-1]
    assert [each["agent_type"] for each in heard()] == ["explore", "explore"]


async def test_pre_compact_matches_the_trigger(start, heard):
    settings = hook("PreCompact", LOG, matcher="manual")
    chat = await start(say("A"), settings=settings + hook("PreCompact", LOG, matcher="auto"))
    await chat.run("One")
    await chat.submit("/compact the walrus")
    await chat.actor.idle()
    (payload,) = heard()
    assert (payload["trigger"], payload["custom_instructions"]) == ("manual", "the walrus")
    assert len(chat.model.side_requests) == 1


async def test_notification_fires_when_a_card_waits_and_holds_nothing_up(start, heard, monkeypatch):
    monkeypatch.setattr("zengine_lsp.engine.inbox.QUIET_SECONDS", 0)
    settings = hook("Notification", f"{LOG}; sleep 600")
    script = reply(plan("Write"), write("a")), say("Done")
    chat = await start(*script, mode="default", settings=settings)
    await chat.submit("Write a")
    (payload,) = await until(heard)
    assert (await chat.answer("allow"))["title"] in payload["message"]
    assert (await chat.finished())["outcome"] == "completed"


async def test_session_end_fires_when_the_chat_closes(start, heard):
    chat = await start(settings=hook("SessionEnd", f"{LOG}; exit 2"))
    assert heard() == []
    await chat.window.engine.close(chat.id)
    assert [each["hook_event_name"] for each in heard()] == ["SessionEnd"]


@pytest.mark.parametrize("no", [False, "false"])
async def test_continue_false_ends_the_turn(start, no):
    stop = answer(**{"continue": no, "stopReason": "Out of budget"})
    settings = hook("PostToolUse", stop, matcher="Write")
    chat = await start(reply(plan("Write"), write("a"), write("b")), settings=settings)
    finished = await chat.run("Write a and b")
    assert (finished["outcome"], len(chat.model.requests)) == ("stopped", 1)
    assert "Out of budget" in json.dumps(finished)


async def test_a_hook_is_told_where_a_command_will_run(start, project, heard):
    script = reply(plan("Bash"), bash("cd deep"), bash("touch b")), say("Done")
    chat = await start(*script, files={"deep/a": ""}, settings=hook("PreToolUse", LOG))
    await chat.run("Go")
    assert [each["cwd"] for each in heard()] == [str(project), str(project / "deep")]


async def test_a_projects_hooks_wait_for_trust_and_follow_the_users(start, project):
    def claude(event, command):
        return json.dumps(
            {"hooks": {event: [{"hooks": [{"type": "command", "command": command}]}]}}
        )

    files = {
        ".claude/settings.json": claude("UserPromptSubmit", "echo claude >> order"),
        ".claude/settings.local.json": claude("SessionStart", "echo start >> order"),
        ".z-engine/settings.toml": hook("UserPromptSubmit", "echo project >> order"),
        ".z-engine/settings.local.toml": hook("UserPromptSubmit", "echo local >> order"),
    }
    settings = hook("UserPromptSubmit", "echo user >> order")
    chat = await start(say("A"), say("B"), files=files, settings=settings)
    await chat.run("One")
    await chat.submit("/hooks")
    assert "do not run until you send /trust" in chat.of("itemUpdated")[-1]["item"]["text"]
    await chat.submit("/trust")
    await chat.run("Two")
    order = ["user", "start", "user", "claude", "project", "local"]
    assert (project / "order").read_text().split() == order
    await chat.submit("/hooks")
    listed = chat.of("itemUpdated")[-1]["item"]["text"]
    assert "UserPromptSubmit: `echo claude >> order` (`.claude/settings.json`)" in listed


async def test_a_new_hook_needs_no_restart(start, heard):
    chat = await start(say("A"), say("B"))
    await chat.run("One")
    write_user_settings(hook("UserPromptSubmit", LOG))
    await chat.run("Two")
    assert [each["prompt"] for each in heard()] == ["Two"]


async def test_continue_false_in_a_subagent_ends_the_whole_turn(start):
    stop = answer(**{"continue": False, "stopReason": "Out of budget"})
    script = reply(plan("Agent"), call("Agent", prompt="Write a")), reply(write("a"))
    settings = hook("PreToolUse", stop, matcher="Write")
    chat = await start(*script, settings=settings, fallback=say("Done"))
    finished = await chat.run("Go")
    assert (finished["outcome"], len(chat.model.requests)) == ("stopped", 2)
    assert "Out of budget" in incidents(finished)


async def test_a_blocked_prompt_is_no_title_and_is_quoted_to_no_model(start):
    script = reply(plan("Write"), write("a")), say("A"), say("B")
    chat = await start(*script, settings=hook("UserPromptSubmit", "! grep -q hunter2 || exit 2"))
    blocked = await chat.run("Log in with hunter2")
    assert [each.title for each in await chat.window.engine.summaries()] == ["New chat"]
    await chat.run("Write a")
    assert [each.title for each in await chat.window.engine.summaries()] == ["Write a"]
    await chat.send("chat/rewind", turnId=blocked["turnId"], scope="code")
    last = await chat.run("Thanks")
    assert "hunter2" not in chat.model.requests[-1].text
    state = chat.context.state
    assert [each.opening.request for each in state.history.exchanges(())] == ["Write a"]
    assert earlier_messages(state, last["turnId"], 5) == ("Write a",)


async def test_a_hook_that_keeps_back_a_file_the_engine_would_bring_is_no_incident(start):
    files = {".claude/commands/look.md": "Look at @a", "a": "secret"}
    chat = await start(say("A"), files=files, settings=hook("PreToolUse", "exit 2", matcher="Read"))
    assert (await chat.run("/look"))["incidents"] == []
    assert "left out a" in chat.notices
    assert "secret" not in chat.model.requests[0].text
