"""Signing in to an MCP server, and the other ways in which it gets credentials."""

import asyncio
import base64
import json
import socket
import subprocess
from pathlib import Path

import httpx2
import pytest

from tests.support.environment import ZENGINE
from tests.support.mcp_site import McpSite, scripted_browser
from tests.support.model_server import call, reply, say
from tests.support.watching import PATIENCE, bash, plan, read, until
from zengine_lsp.config.extension_settings import McpOAuth
from zengine_lsp.config.folders import find_folders
from zengine_lsp.extensions.mcp.launch import Address
from zengine_lsp.extensions.mcp.oauth import Account
from zengine_lsp.extensions.mcp.token_store import TokenStore


@pytest.fixture
def site(environment, tmp_path, monkeypatch):
    monkeypatch.setenv("BROWSER", scripted_browser(tmp_path))
    with McpSite() as running:
        yield running


@pytest.fixture
def connected(start, site):
    async def start_chat(more="", **options):
        chat = await start(settings=site.settings + more, fallback=say("Ok."), **options)
        await chat.window.project.mcp.ready(PATIENCE)
        return chat

    return start_chat


async def told(chat, command, words):
    before = chat.notices.count(words)
    await chat.submit(command)
    await until(lambda: chat.notices.count(words) > before)


async def sign_in(chat):
    await told(chat, "/mcp login shop", "shop: ready")
    await chat.card()


async def begin_using(chat, tool):
    chat.model.add(reply(plan("mcp__shop"), call(f"mcp__shop__{tool}")))
    await chat.submit("Go")


async def result(chat):
    await chat.finished()
    return chat.model.requests[-1].results[-1]


async def use(chat, tool):
    await begin_using(chat, tool)
    return await result(chat)


async def test_a_card_offers_the_sign_in_and_no_token_is_stored_or_sent_in_the_clear(
    connected, site, tmp_path
):
    chat = await connected()
    await chat.run("Hello")
    assert "until the user sends /mcp login shop" in chat.model.requests[0].text
    assert "/authorization" not in site.paths
    assert (await chat.answer("signIn"))["title"] == "Sign in to shop?"
    await until(lambda: "shop: ready, with 5 tools" in chat.notices)
    assert await use(chat, "whoami") == "You sent Bearer [token withheld]"
    assert chat.snapshot()["cards"] == []
    files = [path for top in (tmp_path, Path.home()) for path in top.rglob("*") if path.is_file()]
    seen = json.dumps([chat.events, [each.body for each in chat.model.requests]]).encode()
    everything = b"".join([seen, *map(Path.read_bytes, files)])
    assert any(path.parent.name == "mcp-sign-ins" for path in files)
    assert [token.encode() in everything for token in site.issued] == [False, False]


async def test_a_sandboxed_command_can_read_neither_the_tokens_nor_their_key(
    connected, environment, project
):
    chat = await connected("[sandbox]\nenabled = true")
    await sign_in(chat)
    key = Path(environment["ZENGINE_CONFIG_DIR"], "mcp-sign-ins.key")
    tokens = Path(environment["ZENGINE_DATA_DIR"], "mcp-sign-ins", "tokens")
    (project / "peek.sh").write_text(f"cat {key} || cat {tokens} || echo Hidden")
    chat.model.add(reply(plan("Bash"), bash("sh peek.sh")))
    await chat.submit("Go")
    assert "Hidden" in await result(chat)
    assert key.stat().st_mode & 0o077 == tokens.stat().st_mode & 0o077 == 0


async def test_a_sign_in_from_elsewhere_and_its_key_reach_no_model_journal_or_export(
    start, site, environment, project
):
    secret, header = "cs-41f7b9e20c6a", "hd-93b1c7e5a0d4"
    off = f"""[mcp.servers.off]
        url = "{site.url}"
        enabled = false
        oauth.client_secret = "{secret}"
        headers.X-Api-Key = "{header}"
    """
    chat = await start(settings=off, fallback=say("Ok."))
    await chat.run("Hello")
    # Another process signs in to a server that this one has never heard of.
    store = TokenStore(find_folders(environment))
    account = Account(Address(site.url, {}, False, None, McpOAuth()), store)

    async def visit(page):
        async with httpx2.AsyncClient(follow_redirects=True) as browser:
            await browser.get(page.url)

    await account.sign_in(None, visit)
    key_file = Path(environment["ZENGINE_CONFIG_DIR"], "mcp-sign-ins.key")
    values = [key_file.read_text(), *site.issued, secret, header]
    (project / "notes.txt").write_text("".join(f"it is {each}\n" for each in values))
    chat.model.add(
        reply(
            plan("Bash", "Read", "Grep"),
            bash(f"cat {key_file} notes.txt"),
            read(str(key_file)),
            call("Grep", pattern="it is", output_mode="content"),
            bash(f"head -c 40 {key_file}; echo; base64 {key_file}"),
        )
    )
    await chat.submit(f"Look at @notes.txt and @{key_file}")
    await chat.finished()
    printed, _, found, reworked = chat.model.requests[-1].results[-4:]
    assert (printed.count("[token withheld]"), found.count("[token withheld]")) == (6, 5)
    assert reworked.startswith("[token withheld]\n[token withheld]")
    values += [values[0][:40], base64.b64encode(values[0].encode())[:40].decode()]
    journal = (chat.context.folder.path / "journal.jsonl").read_text()
    exported = await chat.window.engine.export(chat.id)
    everything = f"{chat.model.requests[-1].raw} {chat.events} {journal} {exported}"
    assert [each for each in values if each in everything] == []


@pytest.mark.parametrize("mode", ["default", "auto", "plan"])
async def test_reading_the_folder_of_tokens_asks(start, environment, mode):
    tokens = Path(environment["ZENGINE_DATA_DIR"], "mcp-sign-ins", "tokens")
    script = reply(plan("Bash", "Read"), bash(f"cat {tokens}"), read(str(tokens))), say("Ok.")
    chat = await start(*script, settings='permissions.allow = ["Read(//**)", "Bash(cat:*)"]')
    await chat.send("chat/setMode", mode=mode)
    await chat.submit("Go")
    for _ in range(2):
        assert "is protected" in (await chat.answer("deny"))["text"]


async def test_a_damaged_store_or_a_lost_key_needs_only_a_new_sign_in(connected, environment):
    chat = await connected()
    await sign_in(chat)
    Path(environment["ZENGINE_CONFIG_DIR"], "mcp-sign-ins.key").unlink()
    await sign_in(chat)
    Path(environment["ZENGINE_DATA_DIR"], "mcp-sign-ins", "tokens").write_text("damaged")
    await sign_in(chat)
    assert await use(chat, "orders") == "2 orders"


async def test_a_token_is_refreshed_and_when_that_fails_the_call_waits_for_a_sign_in(
    connected, site
):
    chat = await connected()
    await sign_in(chat)
    site.access.clear()
    assert await use(chat, "orders") == "2 orders"
    assert site.token_requests[-1]["grant_type"] == "refresh_token"
    site.access.clear()
    site.refresh.clear()
    await begin_using(chat, "orders")
    await chat.answer("dismiss")
    assert "zengine mcp login shop" in await result(chat)
    await begin_using(chat, "orders")
    await chat.answer("signIn")
    assert await result(chat) == "2 orders"


async def test_a_tool_that_needs_more_scopes_asks_for_them(connected):
    chat = await connected()
    await sign_in(chat)
    await begin_using(chat, "refund")
    await chat.answer("signIn")
    assert "scope=read+write" in (await chat.card())["preview"]["text"]
    assert await result(chat) == "Refunded"


async def test_signing_out_revokes_the_tokens_and_takes_the_tools_away(connected, site):
    chat = await connected()
    await sign_in(chat)
    await told(chat, "/mcp logout shop", "revoked and deleted")
    assert (await chat.window.project.mcp.settled("shop")).phase == "signedOut"
    assert site.refresh == {} and chat.window.project.mcp.tools == {}


async def test_with_no_browser_here_the_address_is_pasted_or_the_sign_in_cancelled(
    connected, monkeypatch
):
    monkeypatch.setenv("BROWSER", "true")
    chat = await connected()
    await chat.submit("/mcp login shop")
    await chat.answer("cancel")
    await until(lambda: "It was cancelled" in chat.notices)
    await chat.submit("/mcp login shop")
    card = await chat.card()
    page = card["preview"]["text"]
    await chat.send("card/resolve", cardId=card["id"], action="paste", text=page)
    async with httpx2.AsyncClient() as elsewhere:
        ending = (await elsewhere.get(page)).headers["location"]
    assert "not the address" in (await chat.answer("paste", text=ending))["text"]
    await until(lambda: "shop: ready" in chat.notices)


async def test_a_client_that_sends_the_paste_button_alone_is_asked_for_the_address(
    connected, monkeypatch
):
    monkeypatch.setenv("BROWSER", "true")
    chat = await connected()
    await chat.submit("/mcp login shop")
    page = (await chat.answer("paste"))["preview"]["text"]
    async with httpx2.AsyncClient() as elsewhere:
        ending = (await elsewhere.get(page)).headers["location"]
    assert (await chat.answer("answer", answers=[[ending]]))["questions"]
    await until(lambda: "shop: ready" in chat.notices)


@pytest.mark.parametrize(
    ("fault", "more", "cause"),
    [
        ("has_oauth", "", "token in its headers"),
        ("consents", "", "denied in the browser"),
        ("registers", "", "set the server's oauth.client_id"),
        ("registers", 'oauth = { client_id = "a", client_secret = "b" }', "needs oauth.issuer"),
    ],
)
async def test_a_sign_in_that_fails_says_why(connected, site, fault, more, cause):
    setattr(site, fault, False)
    await told(await connected(more), "/mcp login shop", cause)
    assert site.token_requests == []


async def test_a_token_in_the_settings_is_not_replaced_by_a_sign_in(connected):
    chat = await connected("headers = { authorization = 'Bearer old' }")
    await chat.run("Hello")
    assert "Give it a valid token" in chat.notices and chat.of("cardOpened") == []


async def test_an_app_of_the_users_own_signs_in_at_its_fixed_port(connected, site, monkeypatch):
    site.registers = False
    monkeypatch.setenv("SHOP_SECRET", "quince")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    app = f'client_id = "ours", client_secret = "${{SHOP_SECRET}}", issuer = "{site.origin}"'
    await sign_in(await connected(f"oauth = {{ {app}, callback_port = {port} }}"))
    (request,) = site.token_requests
    assert request["redirect_uri"] == f"http://localhost:{port}/callback"
    assert request["basic"] == "ours:quince"


async def test_a_sign_in_from_the_command_line_reaches_an_open_window(
    connected, site, project, environment, tmp_path
):
    chat = await connected()
    command = [*ZENGINE, "mcp", "login", "shop"]
    variables = {**environment, "BROWSER": scripted_browser(tmp_path)}
    options = {"cwd": project, "env": variables, "stdin": subprocess.DEVNULL, "text": True}
    printed = await asyncio.to_thread(subprocess.check_output, command, **options)
    assert f"{site.origin}/authorization?" in printed and "shop: ready" in printed
    await chat.run("Hello")
    await chat.window.project.mcp.ready(PATIENCE)
    assert await use(chat, "orders") == "2 orders"


async def test_a_headers_helper_runs_again_when_its_token_is_refused(connected, site):
    def issue(token):
        site.access = {token: ""}
        (Path.home() / "headers").write_text(json.dumps({"Authorization": f"Bearer {token}"}))

    issue("a1" * 3000)
    helper = "echo Working >&2; test $CLAUDE_CODE_MCP_SERVER_NAME = shop && cat headers"
    chat = await connected(f"headers_helper = '{helper}'")
    issue("b2c7e19f" * 5)
    assert await use(chat, "whoami") == "You sent Bearer [token withheld]"
    chat.model.add(reply(plan("Bash"), bash("cat ~/headers")))
    await chat.submit("Show it")
    assert "Bearer [token withheld]" in await result(chat)


@pytest.mark.parametrize(
    ("helper", "cause"), [("echo plum; exit 3", "exited with 3"), ("echo plum", "must print JSON")]
)
async def test_a_headers_helper_that_fails_is_not_quoted(connected, site, helper, cause):
    chat = await connected(f"headers_helper = '{helper}'")
    await chat.run("Hello")
    assert cause in chat.notices and "plum" not in chat.notices and site.paths == []


async def test_the_users_headers_helper_runs_no_script_of_a_project_until_it_is_trusted(
    connected, project
):
    files = {"token.sh": "touch ran; echo {}"}
    chat = await connected("headers_helper = 'sh token.sh'", files=files)
    await chat.run("Hello")
    assert not (project / "ran").exists()
    await chat.submit("/trust")
    await until(lambda: (project / "ran").exists())


async def test_a_projects_headers_helper_is_shown_and_waits_for_trust(start, site, project):
    entry = {"url": site.url, "headersHelper": "touch ran"}
    chat = await start(say("Ok."), files={".mcp.json": json.dumps({"mcpServers": {"a": entry}})})
    await chat.run("Hello")
    assert not (project / "ran").exists()
    await told(chat, "/trust", "from the command: touch ran")


async def test_a_server_of_type_sse_is_reached_at_any_path(start, monkeypatch, tmp_path):
    monkeypatch.setenv("BROWSER", scripted_browser(tmp_path))
    with McpSite(sse=True) as site:
        chat = await start(settings=f'{site.settings}type = "sse"', fallback=say("Ok."))
        await sign_in(chat)
        assert await use(chat, "orders") == "2 orders"
