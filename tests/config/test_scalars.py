"""Numbers and switches, however they are written."""

import json

import pytest

from zengine_lsp.config.trust import trust


def servers(**entry):
    return json.dumps({"mcpServers": {"a": {"command": "a", **entry}}})


@pytest.mark.parametrize(
    ("layer", "content"),
    [
        ("user", "model.context_window = 64.000"),
        ("user", 'model.context_window = "64.000"'),
        ("user", "model.max_chat_cost_usd = 1.000"),
        ("user", "checkpoints.max_files = +100.000"),
        ("user", 'mcp.servers.a = { command = "a", timeout_secs = 3.600 }'),
        ("claude user", '{"hooks": {"Stop": [{"command": "a", "timeout": 1.800}]}}'),
    ],
)
def test_a_dot_that_may_separate_thousands_is_not_guessed_at(write, load, layer, content):
    write(layer, content)
    configuration = load()
    (problem,) = configuration.problems
    assert "may separate thousands" in problem.message and problem.line == 1
    assert configuration.settings.model.context_window is None


def test_nor_is_it_in_a_variable(load):
    (problem,) = load(ZENGINE_DECISIONS_TIMEOUT_MS="2.000").problems
    assert "may separate thousands" in problem.message


def test_a_number_that_has_one_meaning_is_taken(write, load):
    write(
        "user",
        """decisions.threshold = 0.750
        mcp.servers.a = { command = "a", args = [3.10, 80], env = { PYTHON = 3.10 } }
        [model]
        context_window = 64_000.0
        max_output_tokens = " 800"
        max_chat_cost_usd = 2.50
        price = { input = 1.250, output = 10 }""",
    )
    configuration = load()
    settings, model = configuration.settings, configuration.settings.model
    assert configuration.problems == ()
    assert (model.context_window, model.max_output_tokens) == (64_000, 800)
    assert (model.max_chat_cost_usd, model.price.input) == (2.5, 1.25)
    server = settings.mcp.servers["a"]
    assert (server.args, server.env) == (("3.10", "80"), {"PYTHON": "3.10"})


@pytest.mark.parametrize(
    ("entry", "is_on"),
    [
        *(({"disabled": value}, False) for value in ("true", " True", "yes", 1, "maybe")),
        *(({"disabled": value}, True) for value in ("false", "no", 0, None)),
        ({"enabled": "false"}, False),
    ],
)
def test_a_server_is_off_however_that_is_written(write, load, project, folders, entry, is_on):
    write("servers", servers(**entry))
    trust(project, folders)
    assert load().settings.mcp.servers["a"].enabled is is_on


@pytest.mark.parametrize(
    ("entry", "fixes"),
    [
        ({"disabledTools": ["drop"]}, ["mcp__a__TOOL"]),
        ({"envFile": ".env"}, ["Put its variables in env"]),
        ({"disabledTools": [], "autoApprove": ["list"]}, []),
    ],
)
def test_another_clients_key_is_named_if_it_matters(write, load, project, folders, entry, fixes):
    write("servers", servers(**entry))
    trust(project, folders)
    configuration = load()
    assert configuration.is_usable and configuration.settings.mcp.servers["a"].enabled
    assert all(fix in it.message for fix, it in zip(fixes, configuration.problems, strict=True))


def test_claudes_switches_are_read_in_quotes_too(write, load):
    hooks = {"Stop": [{"command": "a"}]}
    content = {"disableAllHooks": "true", "hooks": hooks, "disabledMcpjsonServers": "a"}
    write("claude user", json.dumps(content))
    settings = load().settings
    assert settings.hooks.Stop == () and not settings.mcp.servers["a"].enabled


def test_a_switch_in_quotes_needs_the_same_approval_as_a_plain_one(write, load, project, folders):
    trust(project, folders)
    write("project", 'checkpoints.enabled = "false"')
    configuration = load()
    assert configuration.settings.checkpoints.enabled
    assert [each.key for each in configuration.waiting] == ["checkpoints.enabled"]


def test_an_untrusted_project_may_tighten_in_quotes(write, load):
    write("project", 'permissions.allow_bypass = "no"')
    assert not load().settings.permissions.allow_bypass


@pytest.mark.parametrize(
    ("timeout", "seconds"),
    [(90_000, 90), ("1500", 1.5), (120, 120), (None, 60), ("90.000", None), ("2m", None)],
)
def test_a_servers_timeout_is_in_milliseconds(write, load, project, folders, timeout, seconds):
    write("servers", servers(timeout=timeout))
    trust(project, folders)
    configuration = load()
    assert configuration.settings.mcp.servers["a"].timeout_secs == (seconds or 60)
    assert len(configuration.problems) == (seconds is None)


def test_a_servers_other_keys_are_taken_and_a_misspelt_one_is_named(write, load, project, folders):
    oauth = {"clientId": "app", "callbackPort": "8123", "scopes": "read write"}
    entry = {"type": "SSE", "headersHelper": "sh h", "oauth": oauth, "diabled": 1, "note": "Ours"}
    write("servers", servers(**entry))
    trust(project, folders)
    configuration = load()
    server = configuration.settings.mcp.servers["a"]
    assert (server.type, server.headers_helper) == ("sse", "sh h")
    assert (server.oauth.client_id, server.oauth.callback_port) == ("app", 8123)
    (problem,) = configuration.problems
    assert "Did you mean disabled?" in problem.message


@pytest.mark.parametrize(
    ("content", "fix"),
    [
        (servers(type="sse."), "Write stdio, http or sse"),
        (f"```json\n{servers()}\n```", "backticks"),
    ],
)
def test_a_slip_in_a_copied_server_is_named(write, load, content, fix):
    write("servers", content)
    assert fix in load().problems[0].message


def test_a_variable_takes_the_same_words_for_off(load):
    assert not load(ZENGINE_DECISIONS="Disabled").settings.decisions.enabled
