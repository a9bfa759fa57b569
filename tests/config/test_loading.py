"""Layers and trust."""

from functools import partial

import pytest

from zengine_lsp.config.loading import Withheld
from zengine_lsp.config.rules import SourcedRule
from zengine_lsp.config.trust import is_trusted, trust
from zengine_lsp.protocol.base import UserError

LOOSE = """
hooks.Stop = [{ command = "./run" }]
[provider]
base_url = "http://project.test"
[permissions]
mode = "bypass"
allow = ["Bash"]
ask = ["Edit(*.lock)"]
deny = ["Read(./.env)"]
[runtime]
max_iterations = 99
[[verification.checks]]
id = "a"
command = "./run"
"""


def test_later_layers_override_key_by_key_and_rules_add_up(project, folders, write, load):
    trust(project, folders)
    write("user", 'model = {main = "u", fast = "u", effort = "low"}\npermissions.deny = ["Write"]')
    write("project", 'model = {main = "p", fast = "p"}\npermissions.deny = ["Edit", "Write"]')
    write("local", 'model.main = "l"\npermissions.deny = []')
    model = load(ZENGINE_MODEL="").settings.model
    assert (model.main, model.fast, model.effort) == ("l", "p", "low")
    assert load(ZENGINE_MODEL="e").settings.model.main == "e"
    assert [rule.text for rule in load().rules] == ["Write", "Edit"]


def test_the_environment_names_a_provider(load):
    provider = load(
        ZENGINE_PROVIDER=" OpenAI-Chat",
        ZENGINE_BASE_URL="http://a.test/v1",
        ZENGINE_API_KEY="key\n",
        ZENGINE_LOCAL_SERVERS="http://b.test, http://c.test,",
    ).settings.provider
    assert (provider.kind, provider.base_url) == ("openai_chat", "http://a.test/v1")
    assert provider.api_key.get_secret_value() == "key"
    assert provider.local_servers == ("http://b.test", "http://c.test")
    assert load(ZENGINE_LOCAL_SERVERS="").settings.provider.local_servers == ()


def test_the_environment_sets_the_decision_deadline(load):
    assert load(ZENGINE_DECISIONS_TIMEOUT_MS="900").settings.decisions.timeout_ms == 900
    for wrong in ("0", "soon"):
        (problem,) = load(ZENGINE_DECISIONS_TIMEOUT_MS=wrong).problems
        assert str(problem).startswith("ZENGINE_DECISIONS_TIMEOUT_MS should be")


def test_an_unknown_provider_is_not_replaced_by_another(load):
    (problem,) = load(ZENGINE_PROVIDER="openai").problems
    assert str(problem).startswith("ZENGINE_PROVIDER should be 'anthropic', 'openai_chat'")
    assert problem.blocking


@pytest.mark.parametrize("layer", ["project", "local"])
def test_an_untrusted_project_cannot_loosen_anything(project, write, load, layer):
    defaults = load().settings
    write(layer, LOOSE)
    configuration = load()
    assert not configuration.trusted
    assert [rule.level for rule in configuration.rules] == ["deny", "ask"]
    assert configuration.settings.permissions.mode == "default"
    assert (
        configuration.settings.model_copy(update={"permissions": defaults.permissions}) == defaults
    )
    keys = ("provider.base_url", "permissions.mode", "permissions.allow", "runtime.max_iterations")
    assert configuration.withheld == (
        Withheld(project, ("hooks.Stop", *keys, "verification.checks")),
    )


def test_an_untrusted_project_can_tighten(write, load):
    write("user", "model.max_chat_cost_usd = 5")
    write("project", 'permissions.mode = "plan"\nagents.max_turns = 3\nmodel.max_chat_cost_usd = 1')
    write("local", 'permissions.mode = "default"\nmodel.max_chat_cost_usd = 2')
    settings = load().settings
    assert (settings.permissions.mode, settings.agents.max_turns) == ("plan", 3)
    assert settings.model.max_chat_cost_usd == 1


def test_trust_lifts_the_restriction_unless_the_editor_is_restricted(project, folders, write, load):
    write("project", LOOSE)
    trust(project, folders)
    assert (load().settings.permissions.mode, load().withheld) == ("bypass", ())
    assert load(restricted=True).settings.permissions.mode == "default"


def test_other_roots_add_rules_under_their_own_trust(project, folders, write, load):
    other = project.parent / "other"
    write("project", LOOSE, other)
    write("user", 'permissions.deny = ["Read(./key)"]')
    trust(project, folders)
    rules = load((project, other)).rules
    assert SourcedRule("deny", "Read(./.env)", other) in rules
    assert {rule.root for rule in rules if rule.text == "Read(./key)"} == {project, other}
    assert SourcedRule("allow", "Bash", other) not in rules
    trust(other, folders)
    assert SourcedRule("allow", "Bash", other) in load((project, other)).rules
    assert load((project, other)).settings.permissions.mode == "default"


def test_trust_follows_links_and_stops_at_the_folder(project, folders):
    link = project.parent / "link"
    link.symlink_to(project)
    trust(link, folders)
    assert is_trusted(project, folders)
    assert not is_trusted(project / "vendor", folders)


@pytest.mark.parametrize(("content", "cause"), [("{", "damaged"), ('{"version": 3}', "newer")])
def test_an_unreadable_trust_store_trusts_nothing_and_is_kept(project, folders, content, cause):
    trust(project, folders)
    store = folders.data / "trust.json"
    store.write_text(content)
    assert not is_trusted(project, folders)
    with pytest.raises(UserError, match=cause):
        trust(project, folders)
    assert store.read_text() == content


RULE = '[[decisions.rules]]\nname = "{}"\nevent = "pretooluse"\nquestion = "Q?"\naction = "ask"\n'


def test_decision_rules_add_up_and_nested_tables_merge_by_key(project, folders, write, load):
    trust(project, folders)
    write("user", f"decisions.prefetch.max_files = 1\n{RULE.format('mine')}")
    write("project", f"decisions.prefetch.max_tokens = 9\n{RULE.format('ours')}")
    decisions = load().settings.decisions
    assert (decisions.prefetch.max_files, decisions.prefetch.max_tokens) == (1, 9)
    assert [(rule.name, rule.options, rule.when) for rule in decisions.rules] == [
        (name, ("yes", "no"), ("yes",)) for name in ("mine", "ours")
    ]


@pytest.mark.parametrize("fault", ['when = "maybe"', 'options = ["yes"]', 'matcher = "("'])
def test_an_invalid_decision_rule_stops_turns(write, load, fault):
    write("user", f"{RULE.format('bad')}{fault}\n{RULE.format('good')}")
    (problem,) = load().problems
    assert problem.blocking
    assert "(item 1)" in problem.message


def test_a_price_stays_with_the_model_that_it_was_written_for(write, load):
    write("user", '[model]\nmain = "cheap"\nprice = {input = 1, output = 2}')
    assert load(ZENGINE_MODEL="cheap").settings.model.price.output == 2
    model = load(ZENGINE_MODEL="dear").settings.model
    assert (model.price, model.prices["cheap"].output) == (None, 2)


def test_a_feature_has_one_id_however_it_is_written(project, folders, write, load):
    trust(project, folders)
    write("user", 'experimental = {decisions_risk = "off", hints = "Shadow"}')
    write("project", "experimental.risk = true")
    assert load().settings.experimental == {"risk": "on", "hints": "shadow"}


@pytest.mark.parametrize(
    "line",
    [
        'mcp.servers.a.command = "a"',
        "web.allow_private = true",
        'web.search_url = "http://a.test"',
        RULE.format("a"),
        'decisions.endpoint = "http://a.test"',
        'decisions.runtime = "llm"',
        "decisions.enabled = false",
        "decisions.threshold = 1",
        'experimental.secret_screen = "shadow"',
        'verification.mode = "auto"',
        "checkpoints.enabled = false",
        "sandbox.network = true",
        'sandbox.writable = ["~"]',
        "agents.max_running = 50",
    ],
)
def test_what_runs_sends_or_loosens_waits_for_trust(project, folders, write, load, line):
    load = partial(load, ZENGINE_DECISIONS="")
    defaults = load().settings
    write("project", line)
    assert load().settings == defaults
    trust(project, folders)
    assert load().settings != defaults


def test_an_untrusted_project_can_tighten_the_sandbox_and_never_lift_it(write, load):
    write("user", "sandbox = {enabled = true, network = true}")
    write("project", 'sandbox = {enabled = false, network = false}\nexperimental.risk = "on"')
    settings = load().settings
    assert (settings.sandbox.enabled, settings.sandbox.network) == (True, False)
    assert settings.experimental == {"risk": "on"}
