"""No secret leaves under the default settings, and none of this needs the decision model."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.made_up_secrets import github_token, noise, private_key
from tests.support.model_server import call, reply, say
from tests.support.watching import bash, edit, lay_out, plan, read, until, write

PASSWORD, PHRASE, RANDOM = "Plum" + "tree2031!", "correct" + "mulebattery", noise(32)
ENV = f"PORT=2031\nADMIN_PASSWORD={PASSWORD}\nSMTP_PASS={PHRASE}\nSENDER={RANDOM}\n"
FILES = {".env": ENV, ".gitignore": ".env\n"}
HIDDEN = "[secret withheld by the user: password]"
NO_MODEL = "decisions.enabled = false\n"


def sent(chat):
    return "\n".join(each.raw.decode() for each in chat.model.requests + chat.model.side_requests)


def leaked(text):
    return [value for value in (PASSWORD, PHRASE, RANDOM) if value in text]


async def after(start, *calls, files=FILES, settings=NO_MODEL, **more):
    steps = plan(*dict.fromkeys(each.name for each in calls))
    script = [reply(steps, calls[0]), *map(reply, calls[1:])]
    chat = await start(*script, fallback=say("Ok."), files=files, settings=settings, **more)
    await chat.run("Update the settings")
    return chat


@pytest.mark.parametrize(
    "look",
    [
        read(".env"),
        bash("cut -d= -f2 .env"),
        bash("grep -rn = ."),
        bash('. ./.env; echo "logging in with $ADMIN_PASSWORD/$SMTP_PASS/$SENDER"'),
        call("Grep", pattern="=", path=".env", output_mode="content"),
    ],
    ids=["read", "cut", "grep", "echo", "Grep"],
)
async def test_the_values_of_an_env_file_are_withheld_in_bypass(start, look):
    chat = await after(start, look)
    assert (leaked(sent(chat)), HIDDEN in chat.model.requests[-1].last) == ([], True)
    assert "withheld 3 possible secrets" in chat.notices


@pytest.mark.parametrize(
    "look",
    [
        bash("grep -rh = ../other | cut -d= -f2"),
        call("Grep", pattern="=", path="../other", output_mode="content"),
    ],
    ids=["grep", "Grep"],
)
async def test_a_search_of_another_project_gives_none_of_its_secrets_away(start, project, look):
    (project.parent / "other/api").mkdir(parents=True)
    (project.parent / "other/api/prod.env").write_text(ENV)
    chat = await after(start, look, files={})
    assert (leaked(sent(chat)), HIDDEN in chat.model.requests[-1].last) == ([], True)


async def test_steering_takes_the_place_of_the_card_and_goes_with_that_very_request(start):
    script = reply(plan("Bash"), bash("cat .env")), say("Ok.")
    settings = NO_MODEL + 'permissions.allow = ["Bash(cat:*)", "Read(.env)"]'
    chat = await start(*script, files=FILES, settings=settings, mode="default")
    await chat.submit("Update the settings")
    while "possible secrets" not in (await chat.card())["title"]:
        await chat.answer("allow")
    await chat.submit("Only tell me the port")
    assert (await chat.finished())["outcome"] == "completed"
    assert "Only tell me the port" in chat.model.requests[1].last
    assert (leaked(sent(chat)), HIDDEN in chat.model.requests[1].text) == ([], True)
    assert "as you sent a message instead" in chat.notices


async def test_only_its_own_switch_turns_screening_off(start):
    chat = await after(start, read(".env"), settings='experimental.secret_screen = "off"')
    assert len(leaked(sent(chat))) == 3


async def test_a_secret_variable_reaches_commands_but_not_the_model(start, monkeypatch):
    monkeypatch.setenv("JWT_SECRET", RANDOM)
    chat = await after(start, bash("echo $JWT_SECRET ${#JWT_SECRET}"), files={})
    assert "[secret withheld by the user: secret] 32" in chat.model.requests[-1].last


async def test_a_file_that_appears_during_the_chat_is_known_at_once(start, project):
    (project.parent / "made").write_text(ENV)
    chat = await after(start, bash("mkdir a; cat ../made > a/.env; cut -d= -f2 a/.e*"), files={})
    assert (leaked(sent(chat)), HIDDEN in chat.model.requests[-1].last) == ([], True)


async def test_a_private_key_outside_the_project_is_withheld_in_part(start, project):
    lines = private_key()
    (project.parent / "deploy").write_text("\n".join(lines))
    chat = await after(start, bash("tail -3 ../deploy; sed -n 3p ../deploy | cut -c5-30"))
    assert chat.model.requests[-1].last.count("private key]") == 3
    assert not [line for line in lines[1:-1] if line[4:30] in sent(chat)]


async def test_what_a_hook_adds_is_screened(start):
    hook = '[[hooks.UserPromptSubmit]]\ncommand = "cut -d= -f2 .env"\n'
    chat = await start(say("Ok."), files=FILES, settings=NO_MODEL + hook)
    await chat.run("Hello")
    assert (leaked(sent(chat)), HIDDEN in chat.model.requests[0].text) == ([], True)


async def test_the_answer_for_a_value_holds_for_its_encoding(start):
    script = [reply(plan("Read", "Bash"), read(".env")), reply(bash("base64 .env")), say("Ok.")]
    allowed = 'permissions.allow = ["Bash(base64:*)"]\n'
    chat = await start(*script, files=FILES, settings=NO_MODEL + allowed, mode="default")
    await chat.submit("Check the settings")
    await chat.answer("deny")
    await chat.finished()
    assert len(chat.of("cardOpened")) == 1
    assert set(chat.model.requests[-1].last.split("\n")[:2]) == {HIDDEN}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (edit(".env", "PORT=2031", "PORT=1"), ENV.replace("PORT=2031", "PORT=1")),
        (edit(".env", f"SMTP_PASS={HIDDEN}\n", ""), ENV.replace(f"SMTP_PASS={PHRASE}\n", "")),
        (write(".env", "PORT=1\nADMIN_PASSWORD=\n"), ENV),
        (write(".env", f"PORT=1\nADMIN_PASSWORD={HIDDEN}\n"), ENV),
        (call("Edit", file_path=".env", old_string="2031", new_string="1", replace_all=True), ENV),
    ],
    ids=["beside it", "removed on purpose", "all dropped", "two dropped", "changed by chance"],
)
async def test_an_edit_never_destroys_a_value_that_the_model_has_not_seen(
    start, project, change, expected
):
    chat = await after(start, read(".env"), change)
    assert (project / ".env").read_text() == expected
    assert ("would destroy a secret" in chat.model.requests[-1].last) == (expected == ENV)


async def test_an_export_leaves_secrets_out_also_when_the_chat_is_closed(start, project):
    files = {**FILES, "notes.txt": f"{github_token()}\n"}
    chat = await after(start, bash("cat .env notes.txt"), files=files)
    exports = [await chat.window.engine.export(chat.id)]
    await chat.window.engine.close(chat.id)
    exports.append(await chat.window.engine.export(chat.id))
    for export in exports:
        assert (leaked(export.markdown), github_token() in export.markdown) == ([], False)
        assert "PORT=2031" in export.markdown


PROTECTED = {
    ".mcp.json": json.dumps({"note": "loquat one"}),
    "web/.vscode/settings.json": json.dumps({"note": "loquat two"}),
    "a.txt": "loquat three\n",
}


@pytest.mark.parametrize(
    "look",
    [
        call("Grep", pattern="loquat", output_mode="content"),
        bash("grep -rn loquat ."),
        bash("cd web && grep -r -A1 loquat . ../a.txt"),
        bash("find . -type f | xargs grep loquat"),
        bash("grep -rh loquat ."),
        bash("grep -rn --no-filename loquat | sort"),
    ],
    ids=["Grep", "grep", "after cd", "xargs", "no names", "numbered"],
)
async def test_a_search_does_not_show_the_text_of_protected_files(start, look):
    text = (await after(start, look, files=PROTECTED)).model.requests[-1].last
    assert [word for word in ("one", "two", "three") if f"loquat {word}" in text] == ["three"]


@pytest.mark.parametrize(
    "look",
    [
        call("Grep", pattern="loq", path=".mcp.json", output_mode="content"),
        bash("grep -H l .mcp.json"),
    ],
)
async def test_a_protected_file_that_a_call_names_is_searched(start, look):
    assert "loquat one" in (await after(start, look, files=PROTECTED)).model.requests[-1].last


async def test_the_index_holds_no_protected_file(start):
    files = {".claude/hooks/loquat.py": "def loquat(): ...\n", "loquat.py": "def loquat(): ...\n"}
    index = (await start(files=files)).window.project.index
    await index.ready()
    assert [each.path.parent.name for each in await index.definitions("loquat")] == ["project"]


async def test_a_value_that_a_released_journal_withholds_stays_withheld(start):
    value = "-".join(["Otter", "Bridge", "44"])
    chat = await start(say("Hi."), reply(plan("Read"), read("a")), say("Ok."), files={"a": value})
    await chat.run("Hello")
    journal = chat.context.folder.journal
    await chat.window.engine.close(chat.id)
    with journal.open("a") as file:
        file.write(
            '{"type":"screened","standing":"withheld","fingerprints":[{"d'
            'igest":"3362ec9b28c40815ca45bdb551ee92ba","length":15,"kind"'
            ':"password","bucket":1556}]}\n'
        )
    await (await chat.window.open(chat.id)).submit("Read a")
    await until(lambda: len(chat.of("turnFinished")) == 2)
    assert (value in sent(chat), HIDDEN in chat.model.requests[-1].last) == (False, True)


async def test_a_secret_from_the_shell_profile_is_known_too(start, monkeypatch):
    lay_out(Path.home(), {".bash_profile": f"export DEPLOY_TOKEN={PHRASE}\n"})
    monkeypatch.setenv("SHELL", shutil.which("bash"))
    chat = await after(start, bash("echo as $DEPLOY_TOKEN now"), files={})
    assert "as [secret withheld by the user: token] now" in chat.model.requests[-1].last


async def test_a_subagent_gets_no_known_value_either(start):
    launch = call("Agent", prompt="look", subagent_type="explore")
    script = [reply(plan("Agent explore"), launch), reply(bash("cut -d= -f2 .env")), say("Seen.")]
    chat = await start(*script, say("Ok."), files=FILES, settings=NO_MODEL)
    await chat.run("Look at the settings")
    assert (leaked(sent(chat)), HIDDEN in chat.model.requests[2].last) == ([], True)
