"""Extra headers, keys that a command prints, and proxies."""

import base64
import json
import socket
import socketserver
import threading

import pytest

from tests.providers.conversation import Client
from tests.support.model_server import http_error, say
from zengine_lsp.config.settings import Settings
from zengine_lsp.providers.finding.discovery import connect
from zengine_lsp.providers.port import NoModelError, ProviderError
from zengine_lsp.providers.proxies import proxy_for

SECRET = "gw-7f3a9c41d2e8"
COUNTING = "echo x >> runs; echo key-$(wc -l < runs | tr -d ' ')-0123456789"


@pytest.fixture
async def reach(environment):
    connections = []

    async def reached(variables=(), model="scripted", **provider):
        tables = {"provider": {"local_servers": (), **provider}, "model": {"main": model}}
        settings = Settings.model_validate(tables)
        connections.append(await connect(settings, environment | dict(variables)))
        return Client(connections[-1])

    yield reached
    for connection in connections:
        await connection.aclose()


def at(server):
    return {"kind": "openai_chat", "base_url": f"{server.url}/v1"}


async def test_extra_headers_are_added_replace_ours_or_remove_them(serve, reach):
    server = serve(say("Hi."))
    headers = {"X-Team": "web", "Authorization": "Token ${GATEWAY}", "x-api-key": ""}
    where = {"kind": "anthropic", "base_url": server.url}
    await (await reach({"GATEWAY": SECRET}, **where, api_key="k", headers=headers)).ask()
    for sent in (server.look_ups[0][1], server.requests[0].headers):
        assert (sent["x-team"], sent["x-api-key"]) == ("web", None)
        assert sent.get_all("authorization") == [f"Token {SECRET}"]


@pytest.mark.parametrize(
    ("headers", "words"),
    [
        ({"x-key": f"{SECRET}\nx-more: 1"}, "must be one line"),
        ({"x-key": f"{SECRET}é"}, "ASCII"),
        ({f"x-key: {SECRET}": ""}, "a name that no header can have"),
        ({"Host": SECRET}, "cannot set host"),
        ({"x-key": "${MISSING}"}, "MISSING, which provider.headers names, is not set"),
    ],
)
async def test_a_header_that_cannot_be_sent_is_named_without_its_value(reach, headers, words):
    with pytest.raises(NoModelError, match=words) as caught:
        await reach(headers=headers)
    assert SECRET not in str(caught.value)


async def test_a_header_that_a_server_repeats_is_cut_from_the_message(serve, reach):
    server = serve(http_error(403, {"error": f"{SECRET} has no access"}))
    client = await reach(**at(server), headers={"x-gateway": f"Bearer {SECRET}"})
    with pytest.raises(ProviderError, match=r"\[key\] has no access"):
        await client.ask()


async def test_a_server_that_was_only_found_running_gets_no_header(serve, reach):
    server = serve(say("Hi."))
    client = await reach(model=None, local_servers=(server.url,), headers={"x-key": SECRET})
    await client.ask()
    assert SECRET not in str([dict(sent) for _, sent in server.look_ups])
    assert server.requests[0].headers["x-key"] is None


async def test_claude_codes_variables_serve_its_gateway_and_no_other(serve, reach):
    gateway, other = serve(say("Hi.")), serve(say("Hi."), say("Hi."))
    variables = {
        "ANTHROPIC_BASE_URL": gateway.url,
        "ANTHROPIC_AUTH_TOKEN": "token",
        "ANTHROPIC_MODEL": "team-model[1m]",
        "ANTHROPIC_CUSTOM_HEADERS": f"X-Gateway: {SECRET}\r\nx-route: a:b\n",
    }
    await (await reach(variables, model=None)).ask()
    sent = gateway.requests[0]
    assert (sent.headers["x-gateway"], sent.headers["x-route"]) == (SECRET, "a:b")
    assert sent.body["model"] == "team-model"
    for where in (at(other), {"kind": "anthropic", "base_url": other.url}):
        await (await reach(variables, model=None, **where)).ask()
    assert {(it.headers["x-gateway"], it.body["model"]) for it in other.requests} == {
        (None, "scripted")
    }


@pytest.mark.parametrize("is_named", [False, True])
async def test_a_gateway_gets_its_token_and_not_the_vendors_key(serve, reach, is_named):
    gateway = serve(say("Hi."))
    variables = {
        "ANTHROPIC_BASE_URL": gateway.url,
        "ANTHROPIC_API_KEY": "sk-ant-personal",
        "ANTHROPIC_AUTH_TOKEN": SECRET,
    }
    where = {"kind": "anthropic", "base_url": gateway.url} if is_named else {}
    await (await reach(variables, **where)).ask()
    sent = gateway.requests[0].headers
    assert (sent["authorization"], sent["x-api-key"]) == (f"Bearer {SECRET}", SECRET)


@pytest.mark.parametrize("path", ["/v1/chat/completions", "/v1/responses", "/v1/messages"])
async def test_the_whole_address_of_a_request_serves_as_a_base_url(serve, reach, path):
    server = serve(say("Hi."))
    await (await reach(base_url=f"{server.url}{path}")).ask()
    assert [request.path for request in server.requests] == [path]


def keys_sent(server):
    return [request.headers["authorization"].split("-")[1] for request in server.requests]


async def test_a_printed_key_is_kept_until_it_is_refused(serve, reach):
    echo = http_error(401, {"error": "key-3-0123456789 has expired"})
    server = serve(say("a"), say("b"), http_error(401), say("c"), http_error(401), echo)
    client = await reach(**at(server), api_key_command=COUNTING)
    for _ in range(3):
        await client.ask()
    with pytest.raises(ProviderError, match=r"\[key\] has expired. Check the key in provider.api"):
        await client.ask()
    assert keys_sent(server) == ["1", "1", "1", "2", "2", "3"]


async def test_a_printed_key_is_renewed_before_its_own_expiry(serve, reach):
    claims = base64.urlsafe_b64encode(json.dumps({"exp": 1}).encode()).decode().rstrip("=")
    server = serve(say("a"), say("b"))
    client = await reach(**at(server), api_key_command=f"{COUNTING}.{claims}.signed")
    await client.ask()
    await client.ask()
    assert len(set(keys_sent(server))) == 2


async def test_an_agent_that_a_key_command_leaves_running_is_not_waited_for(serve, reach, tmp_path):
    done = tmp_path / "done"
    agent = f"(for _ in $(seq 900); do [ -e {done} ] && break; sleep 0.1; done) &"
    try:
        client = await reach(**at(serve(say("Hi."))), api_key_command=f"{agent} echo key")
    finally:
        done.touch()
    assert (await client.ask()).message.text == "Hi."


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (f"echo {SECRET}; echo Sign in, {SECRET} >&2; exit 3", r"exited with 3: Sign in, \[key\]"),
        ("true", "printed no key"),
        (f"echo Welcome; echo {SECRET}", "the key alone"),
        (f"""echo '{{"token":"{SECRET}"}}'""", "the key alone"),
        ("no-such-program", "exited with 127"),
    ],
)
async def test_a_key_command_that_fails_is_explained_without_its_output(reach, command, words):
    with pytest.raises(NoModelError, match=words) as caught:
        await reach(api_key_command=command)
    assert SECRET not in str(caught.value)


@pytest.mark.parametrize(
    ("no_proxy", "url", "is_direct"),
    [
        ("fd00::/8,[::1],<local>,a:b:c,/", "https://llm.example.test", False),
        ("fd00::/8", "https://[fd00::5]:8443", True),
        ("[fd00::5]:8443", "https://[fd00::5]:8443", True),
        ("10.0.0.0/8", "https://10.1.2.3", True),
        ("10.0.0.0/8", "https://11.1.2.3", False),
        ("192.168.*", "https://192.168.1.2", True),
        ("other.test *.Example.test", "https://llm.example.test", True),
        (".example.test", "https://example.test", True),
        ("ample.test", "https://example.test", False),
        ("example.test:8443", "https://example.test", False),
        ("example.test:443", "https://example.test", True),
        ("a,*", "https://example.test", True),
        ("", "https://localhost", True),
    ],
)
def test_no_proxy_is_read_as_people_write_it(monkeypatch, no_proxy, url, is_direct):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.test:3128")
    monkeypatch.setenv("ALL_PROXY", "odd://proxy.test")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert proxy_for(url) == (None if is_direct else "http://proxy.test:3128")


@pytest.fixture
def socks_proxy(serve):
    """A SOCKS 5 proxy that takes every name to one scripted model."""
    model, names = serve(say("Hi."), pages={}), []

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.recv(64)
            self.request.sendall(b"\x05\x00")
            names.append(self.request.recv(300)[5:-2].decode())
            self.request.sendall(b"\x05\x00\x00\x01" + bytes(6))
            model._server.finish_request(self.request, self.client_address)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as proxy:
        proxy.daemon_threads = True
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{proxy.server_address[1]}", names
        proxy.shutdown()


@pytest.mark.parametrize("scheme", ["socks", "socks5", "socks5h"])
async def test_a_model_is_reached_through_a_socks_proxy(socks_proxy, reach, monkeypatch, scheme):
    address, names = socks_proxy
    monkeypatch.setenv("ALL_PROXY", f"{scheme}://{address}/")
    client = await reach(kind="openai_chat", base_url="http://model.test/v1")
    assert (await client.ask()).message.text == "Hi."
    assert set(names) == {"model.test"}


async def test_a_port_that_is_no_socks_proxy_is_reported(reach, monkeypatch):
    def answer_oddly():
        with listening.accept()[0] as client:
            client.recv(64)
            client.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")

    with socket.create_server(("127.0.0.1", 0)) as listening:
        for _ in range(3):
            threading.Thread(target=answer_oddly, daemon=True).start()
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{listening.getsockname()[1]}")
        client = await reach(kind="openai_chat", base_url="http://model.test/v1", max_retries=0)
        with pytest.raises(ProviderError, match="proxy"):
            await client.ask()
