"""Slash commands: the catalog, the built-in ones, and the turn that a prompt command starts."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.model_server import Hold, reply, say
from tests.support.watching import bash, lay_out, plan, reached, read, until, write
from zengine_lsp.protocol.base import UserError

GO = ".claude/commands/go.md"
PROMPT_SERVER = Path(__file__).with_name("prompt_server.py")


async def output(chat, command):
    await chat.submit(command)
    return chat.of("itemUpdated")[-1]["item"]["text"]


async def sent(chat, command):
    """What the model gets for a command."""
    assert (await chat.run(command))["outcome"] == "completed"
    return chat.model.requests[-1].last


async def test_engine_built_ins_answer_without_the_model(start, project):
    chat = await start()
    for command in ("/model other", "/mode plan", "/effort low", "/remember Use pnpm"):
        await chat.submit(command)
    status = await output(chat, "/status")
    assert all(
        row in status for row in ("Model: other", "Mode: Plan", "Effort: low", "Trusted: no")
    )
    assert "Use pnpm" in (project / "AGENTS.md").read_text()
    for command, says in {
        "/context": "System prompt",
        "/cost": "Output: 0",
        "/mcp": "No MCP server is set up",
        "/todos": "There are no todos",
        "/doctor": "0 hooks, 0 commands",
        "/agents": "`@agent-explore`",
        "/skills": "There are no skills",
        "/hooks": "No hook is set",
        "/help": "`/security-review [what]`",
    }.items():
        assert says in await output(chat, command)
    with pytest.raises(UserError, match="nothing to summarise"):
        await chat.submit("/compact")
    assert chat.model.requests == chat.model.side_requests == []


async def test_add_dir_lets_the_agent_read_there_without_asking(start, project):
    lay_out(project.parent, {"my lib/a": "shared text"})
    script = reply(plan("Read"), read("../my lib/a")), say("Done")
    chat = await start(*script, mode="default")
    for argument, cause in {"": "Name a folder", "no": "not a folder", ".": "already"}.items():
        with pytest.raises(UserError, match=cause):
            await chat.submit(f"/add-dir {argument}")
    await chat.submit('/add-dir "../my lib"')
    assert "shared text" in await sent(chat, "Read a")
    assert str(project.parent / "my lib") in chat.model.requests[0].text


async def test_export_writes_the_chat_and_replaces_no_file(start, project):
    chat = await start(say("Hello there"))
    await chat.run("Greet me")
    await chat.submit("/export")
    assert "Hello there" in (project / "greet-me.md").read_text()
    with pytest.raises(UserError, match="exists already"):
        await chat.submit("/export greet-me.md")


async def test_a_file_replaces_a_prompt_built_in_but_no_engine_built_in(start):
    lay_out(Path.home(), {".claude/commands/review.md": "Theirs", ".claude/commands/a.md": "Own"})
    files = {".z-engine/commands/review.md": "Ours", ".claude/commands/cost.md": "Never"}
    chat = await start(fallback=say("Done"), files=files)
    assert '<command name="review">\nOurs\n' in await sent(chat, "/review")
    assert "Own" in await sent(chat, "/A")
    assert "This chat" in await output(chat, "/cost")
    assert "cost.md: /cost is built in" in await output(chat, "/doctor")


@pytest.mark.parametrize(
    ("name", "says"), [("review", "code review"), ("security-review", "security review")]
)
async def test_a_review_marks_its_findings_until_the_next(start, project, name, says):
    found = "- `a.py:2` (low) Slow.\n- `gone.py:1` (high) Made up.\n- `../out.py:1` (high) Outside."
    lay_out(project.parent, {"out.py": "x\n"})
    script = reply(plan("Read"), read("a.py")), say(found), say("Nothing.")
    chat = await start(*script, files={"a.py": "a\nb\n"})
    findings = chat.context.project.diagnostics
    await chat.run(f"/{name} a.py")
    assert says in chat.model.requests[0].last
    (finding,) = await until(lambda: findings.at(project / "a.py"))
    assert (finding.line, finding.severity, finding.message) == (2, "information", "Slow.")
    assert findings.at(project / "gone.py") == findings.at(project.parent / "out.py") == []
    await chat.run(f"/{name}")
    await until(lambda: not findings.at(project / "a.py"))


async def test_init_may_write_its_file_after_reading(start, project):
    script = reply(plan("Read"), read("a")), reply(write("AGENTS.md")), say("Done")
    chat = await start(*script, files={"a": "a"}, attended=False)
    await chat.run("/init")
    assert (project / "AGENTS.md").exists()


async def test_commit_asks_before_it_commits(start, project):
    def git(*words):
        return subprocess.check_output(["git", *words], cwd=project, text=True)

    lay_out(Path.home(), {".gitconfig": "[user]\nname = A\nemail = a@example.test\n"})
    git("init", "-q")
    script = reply(plan("Bash"), bash("git add a && git commit -qm 'Add a'")), say("Done")
    chat = await start(*script, files={"a": "a"}, mode="default")
    await chat.submit("/commit")
    await chat.answer("allow")
    await chat.finished()
    assert "Commit the current changes" in chat.model.requests[0].last
    assert git("log", "--format=%s") == "Add a\n"


async def test_a_servers_prompt_is_a_command(start):
    server = {"command": sys.executable, "args": [str(PROMPT_SERVER)]}
    settings = "".join(f"mcp.servers.sky.{key} = {json.dumps(server[key])}\n" for key in server)
    chat = await start(say("Sunny"), settings=settings)
    await chat.submit("/mcp")
    await until(lambda: chat.context.project.mcp.prompts)
    assert "/mcp__sky__weather <city>" in await output(chat, "/help")
    with pytest.raises(UserError, match="needs city"):
        await chat.submit("/mcp__sky__weather")
    assert "Is it dry in New York? !`ls`" in await sent(chat, "/mcp__sky__weather New York")
    assert chat.calls == []


async def test_a_typo_gets_close_matches_from_the_whole_catalog(start):
    chat = await start(files={".claude/commands/git/deploy.md": "Go", GO: "---\nname: go\nGo"})
    for typed in ("/deploy", "/securty-review", "/go"):
        await chat.submit(typed)
    assert "Did you mean /git:deploy?" in chat.notices
    assert "Did you mean /security-review" in chat.notices
    assert "go.md was skipped. Its front matter never ends" in chat.notices
    assert chat.model.requests == []


async def test_the_transcript_shows_the_command_and_the_model_gets_its_body_too(start):
    chat = await start(say("Done"), files={GO: "Fix $1 as $2. All: $ARGUMENTS"})
    typed = '/go 12 "a hotfix"\n  indented'
    await chat.run(typed)
    assert chat.of("turnStarted")[0]["item"]["text"] == typed
    body = '<command name="go">\nFix 12 as a hotfix. All: 12 "a hotfix"\n  indented\n</command>'
    assert chat.model.requests[0].last.endswith(f"{typed}\n\n{body}")


async def test_a_path_brings_in_the_whole_file_once_unless_a_rule_keeps_it_out(start, project):
    long = "".join(f"row {number}\n" for number in range(5000))
    files = {
        GO: "See @long.txt, @$1 and @typed.txt, not @.env or @../out.txt. Use @property.",
        "long.txt": long,
        "named.txt": "by position",
        "typed.txt": "by mention",
        ".env": "the key",
        "../out.txt": "from outside",
    }
    settings = 'permissions.deny = ["Read(./.env)"]'
    chat = await start(say("Done"), files=files, mode="default", settings=settings)
    text = await sent(chat, "/go named.txt @typed.txt")
    assert all(
        text.count(each) == 1 for each in ("row 0\n", "row 4999", "by position", "by mention")
    )
    assert "the key" not in text
    assert "from outside" not in text
    assert "/go left out .env" in chat.notices
    assert chat.of("cardOpened") == []


async def test_files_are_limited_to_256_kib_each_and_1_mib_in_all(start):
    def of_size(name, size):
        return (f"{name} line\n".rjust(1024, ".") * 257)[-size:]

    files = {name: of_size(name, 256 * 1024) for name in "abcde"}
    files |= {"big": of_size("big", 256 * 1024 + 1), GO: "@big @a @b @c @d @e"}
    chat = await start(say("Done"), files=files, settings="model.context_window = 2000000")
    text = await sent(chat, "/go")
    assert [text.count(f".{name} line") for name in (*"abcde", "big")] == [256] * 4 + [0, 0]
    assert "left out big. It is larger than 256 KiB" in chat.notices
    assert "left out e. A command's files may come to 1 MiB" in chat.notices


async def test_an_inline_command_runs_in_the_root_only_if_the_rules_allow_it(start, project):
    files = {GO: "In !`pwd`: !`cat note` !`touch allowed` !`touch other`", "note": "see @b"}
    files |= {"b": "never attached", "deep/a": ""}
    script = reply(plan("Bash"), bash("cd deep")), say("Moved"), say("Done")
    settings = 'permissions.allow = ["Bash(touch allowed)"]'
    chat = await start(*script, files=files, mode="default", settings=settings)
    await chat.run("Go deep")
    text = await sent(chat, "/go")
    assert f"In {project}" in text
    assert "see @b" in text
    assert "never attached" not in text
    assert ((project / "allowed").exists(), (project / "other").exists()) == (True, False)
    assert "/go did not run `touch other`" in chat.notices
    assert chat.of("cardOpened") == []


async def test_allowed_tools_hold_for_one_turn_of_a_trusted_project(start, project):
    files = {GO: "---\nallowed-tools: Bash(touch:*), Bash()\n---\n!`touch inline`"}
    turn = reply(plan("Bash"), bash("touch called")), say("Done")
    chat = await start(*turn * 3, files=files, mode="default", attended=False)
    await chat.run("/go")
    assert "allowed-tools" in chat.notices
    await chat.submit("/trust")
    assert {path.name for path in project.iterdir()} == {".claude"}
    await chat.run("/go")
    assert {path.name for path in project.iterdir()} == {".claude", "inline", "called"}
    await chat.run("Again")
    assert chat.calls[-1] == ("Bash", "denied")


async def test_the_users_own_command_allows_tools_anywhere_but_lifts_no_denial(start, project):
    lay_out(Path.home(), {GO: "---\nallowed-tools: Bash\n---\n!`touch a` !`touch b`"})
    settings = 'permissions.deny = ["Bash(touch b)"]'
    chat = await start(say("Done"), mode="default", settings=settings)
    await chat.run("/go")
    assert [path.name for path in project.iterdir()] == ["a"]


@pytest.mark.parametrize("is_trusted", [True, False])
async def test_only_a_trusted_template_counts_as_the_users_words(start, project, is_trusted):
    files = {GO: "Fix b. @a", "a": "Fix c."}
    script = reply(plan("Read"), read("a")), reply(write("b"), write("c")), say("Done")
    chat = await start(*script, files=files, attended=False)
    if is_trusted:
        await chat.submit("/trust")
    await chat.run("/go")
    assert ((project / "b").exists(), (project / "c").exists()) == (is_trusted, False)


@pytest.mark.parametrize(
    ("written", "used"), [("other", "other"), ("haiku", "quick"), ("opus", None), ("inherit", None)]
)
async def test_model_picks_the_model_of_that_turn_only(start, written, used):
    lay_out(Path.home(), {GO: f"---\nmodel: {written}\n---\nGo"})
    chat = await start(fallback=say("Done"), settings='model.fast = "quick"')
    await chat.run("/go")
    await chat.run("Next")
    first, second = (request.body["model"] for request in chat.model.requests)
    assert second == chat.model.environment()["ZENGINE_MODEL"]
    assert first == (used or second)


async def test_naming_an_agent_reminds_the_model_to_use_it(start):
    files = {".claude/agents/fixer.md": "---\ndescription: Fixes\n---\nFix.", GO: "Ask @agent-plan"}
    chat = await start(fallback=say("Done"), files=files)
    assert 'subagent_type "fixer"' in await sent(chat, "Have @agent-fixer look.")
    assert 'subagent_type "plan"' in await sent(chat, "/go")
    assert "subagent_type" not in await sent(chat, "Have @agent-nobody look.")


async def test_an_edited_message_is_still_a_command(start):
    chat = await start(fallback=say("Done"), files={GO: "Travel to $1"})
    await chat.run("/go Rome")
    await chat.send("chat/editMessage", turnId=chat.of("turnStarted")[0]["turnId"], text="/go Oslo")
    await chat.finished()
    assert "Travel to Oslo" in chat.model.requests[-1].last


async def test_a_custom_command_cannot_be_queued(start):
    hold = Hold()
    chat = await start(say("Busy", hold=hold), files={GO: "Go"})
    await chat.submit("Work")
    await reached(hold.reached)
    with pytest.raises(UserError, match="/go waits for an idle session"):
        await chat.submit("/go")
    hold.release()


async def test_changes_on_disk_show_in_completion_and_in_the_next_turn(start, project):
    chat = await start(fallback=say("Done"), files={GO: "First"})

    async def offered(text):
        found = await chat.window.engine.complete_message(text)
        return {each.label: each.detail for each in found.completions}

    assert "First" in await sent(chat, "/go")
    lay_out(project, {GO: "---\ndescription: Goes\nargument-hint: <far>\n---\nSecond"})
    lay_out(project, {".claude/commands/git/go-on.md": "Third"})
    assert await offered("/go") == {"/go": "<far> Goes", "/git:go-on": "Third"}
    assert list(await offered("Ask @agent-ex")) == ["@agent-explore"]
    assert "Second" in await sent(chat, "/go")


async def test_a_command_with_backticks_stays_whole_in_the_plan(start):
    chat = await start(reply(plan("Date :: Bash echo `date` now")), fallback=say("No."))
    await chat.run("Go")
    await chat.submit("/plan")
    assert "(`` Bash echo `date` now ``)" in chat.of("itemUpdated")[-1]["item"]["text"]
