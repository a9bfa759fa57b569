"""How a model is found. Hosted providers are only named here, never called."""

import base64
import socket
import subprocess
import sys
import typing

import anthropic.types
import openai.types
import pytest

from tests.providers.conversation import KEY, KINDS, Client
from tests.support.model_server import http_error, say
from zengine_lsp.config.settings import Settings
from zengine_lsp.engine.views.pickers import OFFERS
from zengine_lsp.providers.endpoint import ollama_url
from zengine_lsp.providers.finding.discovery import connect
from zengine_lsp.providers.port import NoModelError
from zengine_lsp.providers.vendors import ANTHROPIC, OPENAI

ALL_KEYS = {offer.key_variable: f"key-of-{offer.label}" for offer in OFFERS}


def settings_of(model=None, **provider):
    tables = {"provider": {"local_servers": (), **provider}, "model": {"main": model}}
    return Settings.model_validate(tables)


def listing(*models):
    return {"/v1/models": {"data": [{"id": model} for model in models]}}


@pytest.fixture
async def find():
    connections = []

    async def found(environment=None, **settings):
        connections.append(await connect(settings_of(**settings), environment or {}))
        return connections[-1]

    yield found
    for connection in connections:
        await connection.aclose()


@pytest.fixture
def silent_url():
    """A server that takes connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listening:
        yield f"http://127.0.0.1:{listening.getsockname()[1]}"


async def test_with_nothing_found_three_lines_say_how_to_connect(find):
    with pytest.raises(NoModelError) as raised:
        await find({"OPENAI_API_KEY": " "})
    assert len(str(raised.value).splitlines()) == 3
    assert all(offer.key_variable in str(raised.value) for offer in OFFERS)


@pytest.mark.parametrize("kind", KINDS)
async def test_a_kind_and_a_model_need_no_request(find, serve, kind):
    server = serve(say("Hi."))
    url = server.environment(kind)["ZENGINE_BASE_URL"]
    connection = await find(kind=kind, model="mine", base_url=url + "/")
    await find(kind="ollama", model="mine", local_servers=[server.url])
    await find({"OPENAI_API_KEY": KEY}, kind="openai_chat", model="x", local_servers=[server.url])
    assert server.connections == []
    assert (await Client(connection).ask()).message.text == "Hi."
    assert await connection.models() == ("scripted",)


@pytest.mark.parametrize("offer", OFFERS, ids=lambda offer: offer.label)
async def test_a_usual_key_variable_is_enough(find, offer):
    connection = await find({offer.key_variable: KEY})
    assert connection.description == f"{offer.label}, from {offer.key_variable}"
    assert connection.model


def test_the_default_models_are_ones_that_the_sdks_name():
    assert ANTHROPIC.default_model in typing.get_args(typing.get_args(anthropic.types.Model)[0])
    assert OPENAI.default_model in typing.get_args(openai.types.ChatModel)


@pytest.mark.parametrize(
    ("settings", "label", "kind"),
    [
        ({}, "Anthropic", "anthropic"),
        ({"model": "gpt-6-luna"}, "OpenAI", "openai_responses"),
        ({"model": "qwen/qwen3"}, "OpenRouter", "openai_chat"),
        ({"model": "deepseek-v4-flash"}, "DeepSeek", "openai_chat"),
        ({"model": "gemini-4-neon", "kind": "openai_chat"}, "Gemini", "openai_chat"),
        ({"kind": "openai_chat"}, "OpenAI", "openai_chat"),
        ({"base_url": "https://openrouter.ai/api/v1"}, "OpenRouter", "openai_chat"),
        ({"base_url": "https://api.deepseek.com/anthropic"}, "DeepSeek", "anthropic"),
        ({"api_key_env": "GEMINI_API_KEY"}, "Gemini", "openai_chat"),
    ],
)
async def test_partial_settings_pick_the_vendor_and_its_own_key(find, settings, label, kind):
    endpoint = (await find(ALL_KEYS, **settings)).endpoint
    assert (endpoint.label, endpoint.kind, endpoint.key.value) == (label, kind, f"key-of-{label}")


async def test_a_key_alone_goes_to_the_vendor_that_issued_it(find):
    assert (await find(api_key="sk-or-v1-0123456789")).endpoint.label == "OpenRouter"


@pytest.mark.parametrize("kind", [None, *KINDS])
async def test_a_vendors_key_is_not_sent_to_another_server(find, serve, kind):
    server = serve(say("Hi."))
    url = server.environment(kind or "ollama")["ZENGINE_BASE_URL"]
    await Client(await find(ALL_KEYS, kind=kind, base_url=url)).ask()
    seen = [server.requests[0].headers, *(headers for _, headers in server.look_ups)]
    assert not any("key-of" in str(headers) for headers in seen)


@pytest.mark.parametrize("url", ["http://api.openai.com/v1", "https://api.openai.com.example/v1"])
async def test_a_lookalike_of_a_vendors_address_gets_no_key(find, url):
    assert (await find(ALL_KEYS, kind="openai_chat", model="x", base_url=url)).endpoint.key is None


@pytest.mark.parametrize(
    ("prefix", "suffix", "path"),
    [("ANTHROPIC", "", "/v1/messages"), ("OPENAI", "/v1", "/v1/chat/completions")],
)
@pytest.mark.parametrize("key", [KEY, ""])
async def test_a_vendors_base_url_variable_is_honoured(find, serve, prefix, suffix, path, key):
    server = serve(say("Hi."))
    environment = {f"{prefix}_API_KEY": key + "\n", f"{prefix}_BASE_URL": server.url + suffix}
    await Client(await find(environment)).ask()
    assert server.requests[0].path == path
    assert server.requests[0].headers["authorization"] == (f"Bearer {key}" if key else None)


async def test_ollama_host_is_honoured(find, serve):
    address = serve().url.removeprefix("http://")
    connection = await find({"OLLAMA_HOST": address})
    assert connection.description == f"Ollama at {address}, from OLLAMA_HOST"


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":5000", "http://127.0.0.1:5000"),
        ("[::1]", "http://[::1]:11434"),
        ("https://box.example/ollama", "https://box.example/ollama"),
    ],
)
def test_each_form_of_ollama_host_is_read(host, url):
    assert ollama_url(host) == url


async def test_the_first_local_server_with_a_chat_model_wins(find, serve, silent_url):
    servers = [
        serve(pages={}),
        serve(pages={"/v1/models": {"data": "something else"}}),
        serve(pages=listing("nomic-embed-text")),
        serve(pages=listing("text-embedding-3", "coder")),
        serve(pages=listing("later")),
    ]
    connection = await find(local_servers=[silent_url, *(server.url for server in servers)])
    assert (connection.model, connection.endpoint.base_url) == ("coder", f"{servers[3].url}/v1")


async def test_ollama_is_spoken_to_natively_with_a_model_that_can_call_tools(find, serve):
    def show(body):
        return {"capabilities": ["tools"] if body["model"] == "able" else ["completion"]}

    pages = {"/api/tags": {"models": [{"name": "plain"}, {"name": "able"}]}, "/api/show": show}
    connection = await find(local_servers=[serve(pages=pages).url])
    assert (connection.endpoint.kind, connection.model) == ("ollama", "able")


CLOUD = [{"name": "big:cloud"}, {"name": "big:1b-cloud"}, {"name": "my", "remote_host": "a.test"}]


@pytest.mark.parametrize("cloud", CLOUD, ids=str)
async def test_an_ollama_cloud_model_is_used_only_by_name_and_shown_as_such(find, serve, cloud):
    both = serve(pages={"/api/tags": {"models": [cloud, {"name": "small"}]}}).url
    only = serve(pages={"/api/tags": {"models": [cloud]}}).url
    assert (await find(local_servers=[only, both])).model == "small"
    with pytest.raises(NoModelError, match="only cloud models"):
        await find(local_servers=[only])
    named = await find(local_servers=[both], model=cloud["name"])
    assert named.description.startswith("Ollama's cloud, through 127.0.0.1")


async def test_llama_server_is_not_taken_for_ollama(find, serve):
    both = {"models": [{"name": "smol"}], "data": [{"id": "smol"}]}
    connection = await find(base_url=serve(pages={"/api/tags": both, "/v1/models": both}).url)
    assert (connection.endpoint.kind, connection.model) == ("openai_chat", "smol")


@pytest.mark.parametrize("model", ["coder", "qwen/coder"])
async def test_a_model_alone_is_looked_for_locally_before_a_key_is_used(find, serve, model):
    servers = [serve(pages=listing("other")).url, serve(pages=listing(model)).url]
    connection = await find(ALL_KEYS, model=model, local_servers=servers)
    assert (connection.endpoint.base_url, connection.endpoint.key) == (f"{servers[1]}/v1", None)


@pytest.mark.parametrize("kind", KINDS)
async def test_a_kind_alone_finds_a_local_server(find, serve, kind):
    connection = await find(kind=kind, local_servers=[serve(say("Hi.")).url])
    assert (await Client(connection).ask()).message.text == "Hi."


async def test_a_server_with_no_list_works_once_the_model_is_named(find, serve):
    server = serve(say("Hi."), pages={})
    with pytest.raises(NoModelError, match="ZENGINE_MODEL"):
        await find(base_url=server.url)
    assert (await Client(await find(base_url=server.url, model="x")).ask()).message.text == "Hi."


async def test_a_refused_listing_names_the_key(find, serve):
    server = serve(pages={"/v1/models": http_error(401)})
    with pytest.raises(NoModelError, match="Check the key in MY_KEY"):
        await find({"MY_KEY": KEY}, base_url=f"{server.url}/v1", api_key_env="MY_KEY")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"base_url": "localhost:8080"}, "is not a URL"),
        ({"base_url": "http://localhost:port"}, "is not a URL"),
        ({"base_url": KEY}, "is not a URL"),
        ({"local_servers": ["8080"]}, "provider.local_servers"),
        ({"api_key_env": "UNSET_KEY"}, "UNSET_KEY"),
        ({"api_key_env": KEY}, "provider.api_key_env"),
        ({"api_key": f"{KEY}\u200b"}, "Copy the key again"),
        ({"api_key": KEY}, "which server"),
        ({"api_key": f"sk-ant-{KEY}", "kind": "openai_chat"}, "which server"),
        ({"model": "claude-opus-5-6"}, "ANTHROPIC_API_KEY is not set"),
        ({"base_url": "https://api.openai.com/v1"}, "Set OPENAI_API_KEY"),
    ],
)
async def test_settings_that_cannot_work_are_explained_without_the_key(find, settings, words):
    with pytest.raises(NoModelError, match=words) as raised:
        await find(**settings)
    assert KEY not in str(raised.value)


async def test_a_login_in_the_url_is_sent_and_never_shown(find, serve):
    server = serve(say("Hi."))
    connection = await find(base_url=server.url.replace("//", "//me:p%40ss@"))
    await Client(connection).ask()
    expected = f"Basic {base64.b64encode(b'me:p@ss').decode()}"
    assert server.requests[0].headers["authorization"] == expected
    assert "p%40ss" not in connection.description


async def test_loopback_is_reached_without_the_proxy(find, serve, monkeypatch):
    proxy = serve()
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    await Client(await find(base_url=serve(say("Hi.")).url)).ask()
    assert proxy.connections == []


def test_importing_discovery_loads_no_heavy_library():
    program = "import sys, zengine_lsp.providers.finding.discovery; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert not {b"httpx2", b"genai_prices"} & set(loaded.stdout.split())
