"""Who may name a key command or a header, and where their secrets never go."""

import base64
from pathlib import Path

import pytest

from tests.support.in_process import open_window, write_user_settings
from tests.support.made_up_secrets import noise
from tests.support.model_server import ScriptedModel, reply, say
from tests.support.watching import bash, edit, lay_out, plan, read, write
from zengine_lsp.config.folders import find_folders
from zengine_lsp.config.trust import trust
from zengine_lsp.protocol.base import UserError

KEY, HEADER, THEIRS = "tk-5c1e8b07aa93", "gw-7f3a9c41d2e8", "cc-20b6d4e9f1a7"
PROJECT = {
    "key.sh": f"touch ran; echo {KEY}",
    ".z-engine/settings.toml": '[provider]\napi_key_command = "sh key.sh"\nheaders.x-team = "web"',
}


@pytest.fixture
def run(project):
    async def one_turn(*script, **variables):
        with ScriptedModel(script or [say("Hi.")]) as model:
            environment = model.environment() | {"ZENGINE_API_KEY": ""} | variables
            async with open_window(project, environment) as window:
                chat = await window.open()
                await chat.send("chat/setMode", mode="bypass")
                await chat.run("Look around")
        return chat, model

    return one_turn


async def test_printed_keys_and_header_values_reach_no_model_journal_or_command(
    run, project, environment
):
    Path(environment["HOME"], "token").write_text(KEY)
    write_user_settings(
        f'[provider]\napi_key_command = "cat token"\nheaders.x-gw = "Bearer {HEADER}"'
    )
    lay_out(project, {"notes.txt": f"one {KEY} two {HEADER} three {THEIRS}"})
    chat, model = await run(
        reply(plan("Read", "Bash"), read("notes.txt"), bash("env | rev")),
        say("Done."),
        ANTHROPIC_CUSTOM_HEADERS=f"x-other: {THEIRS}",
    )
    assert model.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert "three [model key withheld]" in model.requests[1].last
    journal = (chat.context.folder.path / "journal.jsonl").read_text()
    everything = f"{model.requests[1].raw} {chat.events} {journal}"
    assert [it for it in (KEY, HEADER, THEIRS, THEIRS[::-1]) if it in everything] == []


async def test_an_encoded_key_stays_out_of_the_chat_and_in_its_file(run, project):
    key = noise(100)
    encoded = base64.b64encode(key.encode()).decode()
    lay_out(project, {"key": key, "secret.yaml": f"name: old\nkey: {encoded}\n"})
    chat, model = await run(
        reply(plan("Bash", "Write"), bash("base64 key"), read("secret.yaml")),
        reply(write("secret.yaml", "name: new\n")),
        reply(edit("secret.yaml", "name: old", "name: new")),
        say("Done."),
        ZENGINE_API_KEY=key,
    )
    journal = (chat.context.folder.path / "journal.jsonl").read_text()
    assert encoded[:60] not in f"{model.requests[-1].raw} {chat.events} {journal}"
    assert "would destroy a secret" in model.requests[2].last
    assert (project / "secret.yaml").read_text() == f"name: new\nkey: {encoded}\n"


async def test_a_stored_key_that_a_variable_overrides_is_withheld_too(run, environment):
    write_user_settings(f'provider.api_key = "{KEY}"')
    settings = Path(environment["ZENGINE_CONFIG_DIR"], "settings.toml")
    chat, model = await run(
        reply(plan("Bash"), bash(f"cat {settings}")), say("Done."), ZENGINE_API_KEY=HEADER
    )
    assert 'api_key = "[model key withheld]"' in model.requests[1].last
    assert KEY not in (chat.context.folder.path / "journal.jsonl").read_text()


async def test_a_part_of_a_printed_key_is_withheld_from_model_and_journal(run, environment):
    key = "Zq8Lw3Xv7Rt1Nb5Hs9Kd2Mf6"
    Path(environment["HOME"], "token").write_text(key)
    write_user_settings('provider.api_key_command = "cat token"')
    chat, model = await run(
        reply(plan("Bash"), bash("head -c 20 ~/token; echo; xxd ~/token")), say("Done.")
    )
    assert (
        "[model key withheld]\n00000000: [model key withheld]\n00000010: [model"
        in model.requests[1].last
    )
    journal = (chat.context.folder.path / "journal.jsonl").read_text()
    everything = f"{model.requests[-1].raw} {chat.events} {journal}"
    assert [
        it for it in (key[:8], key[16:], key[:4].encode().hex(" ", 2)) if it in everything
    ] == []


async def test_a_project_sets_neither_until_it_is_trusted_nor_after_a_change(
    run, project, environment
):
    lay_out(project, PROJECT)
    _, model = await run()
    assert (model.requests[0].headers["x-team"], (project / "ran").exists()) == (None, False)
    trust(project, find_folders(environment))
    _, model = await run()
    sent = model.requests[0].headers
    assert (sent["x-team"], sent["authorization"]) == ("web", f"Bearer {KEY}")
    lay_out(project, {"key.sh": "touch changed"})
    with pytest.raises(UserError, match=r"has changed provider.api_key_command"):
        await run()
    assert not (project / "changed").exists()


async def test_the_users_own_command_never_runs_a_projects_script(run, project, environment):
    write_user_settings('provider.api_key_command = "sh key.sh"')
    lay_out(Path(environment["HOME"]), {"key.sh": "echo own-key"})
    folder = f"provider.api_key_folder = {str(project)!r}"
    lay_out(project, PROJECT | {".z-engine/settings.toml": folder})
    _, model = await run()
    assert model.requests[0].headers["authorization"] == "Bearer own-key"


async def test_a_header_that_names_a_project_garbles_no_file_and_drops_no_variable(run, project):
    write_user_settings('[provider.headers]\nx-project = "${APP}"\napi-version = "2024-10-21"')
    lay_out(project, {"notes.txt": "payments-service, 2024-10-21, ann@corp.test"})
    _, model = await run(
        reply(plan("Read", "Bash"), read("notes.txt"), bash("echo $TOOLS")),
        say("Done."),
        APP="payments-service",
        TOOLS="/opt/payments-service/bin",
        ANTHROPIC_CUSTOM_HEADERS="X-User-Email: ann@corp.test",
    )
    notes, tools = model.requests[1].results[-2:]
    assert "payments-service, 2024-10-21, ann@corp.test" in notes
    assert "/opt/payments-service/bin" in tools
