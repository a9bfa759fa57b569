"""The `endpoint` runtime, against servers of the test's own on loopback."""

import json
from pathlib import Path

import pytest

from tests.support.decision_server import ScriptedDecisions
from tests.support.model_server import reply, say
from tests.support.watching import bash, lay_out, plan
from tests.support.web_site import Page, WebSite, redirect
from zengine_lsp.config.decision_settings import DecisionSettings
from zengine_lsp.config.loading import load_configuration
from zengine_lsp.decisions.questions import COMPLEXITY, CORRECTION, STANDING_RULE, DecisionQuestion
from zengine_lsp.decisions.runtime import NoAnswerError
from zengine_lsp.decisions.runtimes.endpoint import permitted_url

PATH = "/v1/systemone"
KEY = "a-key-for-the-decision-server"
ASKED = json.dumps({"question": "standing_rule", "state": {"text": "Always use pnpm"}})
CAPTURED = {
    each["status"]: json.dumps(each["response"])
    for each in map(
        json.loads, Path(__file__).with_name("laya_serve_replies.jsonl").read_text().splitlines()
    )
}
"""What a real `laya-serve` replied, by status."""


@pytest.fixture
def site():
    with WebSite() as running:
        yield running


@pytest.fixture
def ask(site, runtime_of):
    async def ask_once(page, question=STANDING_RULE, state=None, suffix="", **settings):
        site.pages[PATH] = page
        runtime = runtime_of(runtime="endpoint", endpoint=site.url + suffix, **settings)
        await runtime.load()
        return await runtime.chances(question, state or {"text": "private words"})

    return ask_once


def answering(question, **chances):
    return Page(json.dumps({"answers": {question.name: {"probabilities": chances}}}))


SURE = answering(STANDING_RULE, a=0.9, b=0.1)


@pytest.mark.parametrize(
    "url", ["http://localhost:8000", "http://127.0.0.1", "https://[::1]:1", " HTTP://LOCALHOST/ "]
)
def test_an_address_on_this_computer_needs_no_leave(url):
    assert permitted_url(DecisionSettings(endpoint=url)) == url.strip()


@pytest.mark.parametrize(
    "url",
    [
        "https://laya.example",
        "http://192.0.2.1:8000",
        "http://localhost.example",
        "http://127.0.0.1.example",
        "http://localhost@laya.example",
        "http://laya.example/localhost#127.0.0.1",
    ],
)
def test_any_other_address_needs_allow_remote(url):
    with pytest.raises(NoAnswerError, match=r"not on this computer.*decisions\.allow_remote"):
        permitted_url(DecisionSettings(endpoint=url))
    assert permitted_url(DecisionSettings(endpoint=url, allow_remote=True)) == url


@pytest.mark.parametrize("url", [None, " ", "localhost:8000", "ftp://localhost", "http://[::1"])
def test_a_missing_or_broken_address_names_the_setting(url):
    with pytest.raises(NoAnswerError, match=r"`decisions\.endpoint`"):
        permitted_url(DecisionSettings(endpoint=url, allow_remote=True))


async def test_only_the_address_says_whether_a_state_stays_here(runtime_of):
    def is_local(url):
        return runtime_of(runtime="endpoint", endpoint=url, allow_remote=True).is_local

    assert is_local("http://127.0.0.1:8000")
    assert not is_local("https://laya.example")


async def test_yes_and_no_go_as_neutral_keys_with_the_telling_field_first(ask, site):
    state = {"agent_last": "Done.", "text": "No \ud800" + "x" * 60_000}
    assert await ask(answering(CORRECTION, b=0.25, a=0.75), CORRECTION, state) == {
        "yes": 0.75,
        "no": 0.25,
    }
    sent = json.loads(site.visits[0].body)
    assert list(sent["state"]) == ["text", "agent_last"]
    assert sent["state"]["text"] == "No \ufffd" + "x" * 7996
    assert sent["questions"]["correction"] == {
        "type": "choice",
        "instructions": CORRECTION.text,
        "criteria": {"a": CORRECTION.options[0][1], "b": CORRECTION.options[1][1]},
    }
    assert "authorization" not in site.visits[0].headers


async def test_a_captured_reply_is_read(ask):
    level = DecisionQuestion("level", ("text",), COMPLEXITY.text, COMPLEXITY.options, "scale")
    expected = {"simple": 0.6377, "moderate": 0.2517, "complex": 0.1106}
    assert await ask(Page(CAPTURED[200]), level) == expected


@pytest.mark.parametrize("suffix", ["/", "/v1", "/v1/", PATH])
async def test_the_address_may_end_with_the_path(ask, suffix):
    assert (await ask(SURE, suffix=suffix))["yes"] == 0.9


@pytest.mark.parametrize(
    ("status", "told"),
    [
        (400, "could not read the request"),
        (401, "refused the key.*api_key_env"),
        (404, "has no /v1/systemone"),
        (413, "too large"),
        (422, "refused the question.*laya_model"),
        (500, "failed with status 500"),
        (503, "is busy"),
    ],
)
async def test_a_refusal_is_explained_and_never_quoted(ask, status, told):
    body = CAPTURED.get(status, '{"detail": "private words"}')
    with pytest.raises(NoAnswerError, match=told) as raised:
        await ask(Page(body, status=status))
    assert json.loads(body)["detail"] not in str(raised.value)
    assert raised.value.reason == "unavailable"


@pytest.mark.parametrize(
    "page",
    [
        Page("<html>"),
        Page("[]"),
        Page("[" * 100_000),
        answering(STANDING_RULE, a=1),
        answering(STANDING_RULE, a=None, b=1),
        Page(" " * 65_536, then="repeat"),
    ],
)
async def test_what_is_no_answer_is_malformed(ask, page):
    with pytest.raises(NoAnswerError, match="does not answer as") as raised:
        await ask(page)
    assert raised.value.reason == "malformed"


async def test_neither_a_redirect_nor_a_proxy_takes_a_state_elsewhere(ask, monkeypatch):
    with WebSite() as other:
        monkeypatch.setenv("HTTP_PROXY", other.url)
        with pytest.raises(NoAnswerError, match="redirects elsewhere"):
            await ask(redirect(other.url + PATH))
    assert other.visits == []


async def test_the_key_comes_from_the_named_variable(ask, site, environment):
    with pytest.raises(NoAnswerError, match=r"LAYA_KEY, which `decisions\.api_key_env` names"):
        await ask(SURE, api_key_env="LAYA_KEY")
    environment["LAYA_KEY"] = f"{KEY}\n"
    await ask(SURE, api_key_env="LAYA_KEY")
    assert [visit.headers["authorization"] for visit in site.visits] == [f"Bearer {KEY}"]


async def test_the_agents_commands_do_not_get_the_key(start, project, monkeypatch):
    monkeypatch.setenv("LAYA_KEY", KEY)
    monkeypatch.setenv("OTHER", "an ordinary value")
    script = (reply(plan("Bash"), bash("env > seen")), say("Done."))
    chat = await start(*script, settings='decisions = {api_key_env = "LAYA_KEY", enabled = false}')
    await chat.run("Write the environment to a file")
    seen = (project / "seen").read_text()
    assert "an ordinary value" in seen
    assert KEY not in seen


@pytest.mark.usefixtures("deadline_from_the_settings")
def test_a_project_picks_no_runtime_until_it_is_trusted(project, environment):
    chosen = {
        "runtime": "sidecar",
        "endpoint": "https://laya.example",
        "allow_remote": True,
        "api_key_env": "HOME",
        "laya_model": str(project),
        "sidecar_command": str(project / "run"),
    }
    lines = "".join(f"decisions.{name} = {json.dumps(each)}\n" for name, each in chosen.items())
    lay_out(project, {".z-engine/settings.toml": lines})
    configuration = load_configuration((project,), environment)
    assert configuration.settings.decisions == DecisionSettings()
    assert configuration.withheld[0].keys == tuple(f"decisions.{name}" for name in chosen)


def test_a_trusted_project_may_and_doctor_says_whether_it_is_ready(command, project):
    with ScriptedDecisions({"*": "yes"}) as server:
        lines = f'[decisions]\nruntime = "endpoint"\nendpoint = "{server.url}"\ntimeout_ms = 9000'
        lay_out(project, {".z-engine/settings.toml": lines})
        command("trust")
        assert json.loads(command("decisions", "ask", stdin=ASKED).stdout)["answer"] == "yes"
        assert "ok    Decisions  endpoint: ready" in command("doctor").stdout
        server.answers["*"] = "dead"
        report = command("doctor").stdout
    assert "warn  Decisions  endpoint: not ready. The server at 127.0.0.1" in report
