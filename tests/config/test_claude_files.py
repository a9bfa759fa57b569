"""The files of a Claude Code set-up."""

import json

import pytest

from zengine_lsp.config.extension_settings import Hook, matcher_accepts
from zengine_lsp.config.trust import trust

SETTINGS = """{
  "$schema": "https://json.schemastore.org/claude-code-settings.json",
  "model": "opus",
  "permissions": {
    "defaultMode": "default",
    "allow": ["Bash(npm run test:*)", "LS", "Task(explore)"],
    "deny": ["Read(./clé.pem)", "NotebookRead"]
  },
  "hooks": {
    "PreToolUse": [
      {"matcher": "Edit|Write", "hooks": [{"type": "command", "command": "a//b", "timeout": 5}]}
    ]
  }
}
"""
SERVERS = {
    "mcpServers": {
        "git": {"type": "stdio", "command": "uvx", "args": ["${WHAT:-x}"], "env": {"PORT": 80}},
        "docs": {"type": "http", "url": "http://docs.test/mcp", "headers": {"Key": "${KEY}"}},
    }
}


def hooks(command, matcher=None):
    group = {"matcher": matcher, "hooks": [{"type": "command", "command": command}]}
    return json.dumps({"hooks": {"Stop": [group]}})


@pytest.mark.parametrize(
    "content",
    [
        SETTINGS,
        *(SETTINGS.replace("\n", "\r\n").encode(codec) for codec in ("utf-8-sig", "utf-16")),
        SETTINGS.replace('"opus",', '"opus", // why').replace('Read"]', 'Read",],'),
        SETTINGS.replace('"type": "command"', '"type": " Command", "if": null'),
        SETTINGS.replace('pem)", "Note', 'pem)"], "deny": ["Note'),
    ],
)
def test_rules_and_hooks_are_taken_and_nothing_else(write, load, content):
    write("claude user", content)
    configuration = load()
    settings = configuration.settings
    assert configuration.problems == ()
    assert settings.permissions.allow == ("Bash(npm run test:*)", "Agent(explore)")
    assert settings.permissions.deny == ("Read(./clé.pem)",)
    assert settings.hooks.PreToolUse == (
        Hook(matcher="Edit|Write", command="a//b", timeout_secs=5, is_claudes=True),
    )
    assert (settings.permissions.mode, settings.model.main) == ("default", None)


@pytest.mark.parametrize("layer", ["claude project", "claude local"])
def test_an_untrusted_project_gives_only_its_deny_rules(write, load, layer):
    write(layer, SETTINGS)
    write("servers", json.dumps(SERVERS))
    configuration = load()
    assert [rule.text for rule in configuration.rules] == ["Read(./clé.pem)"]
    assert (configuration.settings.hooks.PreToolUse, configuration.settings.mcp.servers) == ((), {})
    keys = ("mcp.servers.git", "mcp.servers.docs", "permissions.allow", "hooks.PreToolUse")
    assert configuration.withheld[0].keys == keys


def test_hooks_add_up_from_the_user_to_the_local_file(project, folders, write, load):
    order = ["claude user", "user", "claude project", "project", "claude local", "local"]
    for layer in order:
        in_toml = f'hooks.Stop = [{{command = "{layer}"}}, {{command = "user"}}]'
        path = write(layer, hooks(layer) if "claude" in layer else in_toml)
    trust(project, folders)
    configuration = load()
    assert [hook.command for hook in configuration.settings.hooks.Stop] == order
    assert configuration.hook_files[Hook(command="local")] == path


def test_servers_merge_by_name(project, folders, write, load):
    write("user", 'mcp.servers.git.url = "http://a.test"\nmcp.servers.own.command = "own"')
    write("servers", json.dumps(SERVERS))
    write("claude local", '{"disabledMcpjsonServers": ["docs"]}')
    trust(project, folders)
    servers = load().settings.mcp.servers
    assert (servers["git"].url, servers["git"].env) == (None, {"PORT": "80"})
    assert {name: each.enabled for name, each in servers.items()} == {
        "git": True,
        "own": True,
        "docs": False,
    }


@pytest.mark.parametrize(
    ("written", "matches", "misses"),
    [
        ("edit", "Edit", "MultiEdit"),
        ("Edit, Write", "Write", "Read"),
        ("^mcp__", "mcp__a", "Bash"),
        (".*__delete", "mcp__a__delete_row", "mcp__a__read"),
        (".*Edit|delete.*", "mcp__a__delete_row", "Write"),
        ("(?:write|edit)", "NotebookEdit", "Read"),
        ("(?i)delete", "mcp__a__Delete", "Read"),
    ],
)
def test_a_matcher_means_what_it_means_there(write, load, written, matches, misses):
    write("claude user", hooks("a", written))
    (hook,) = load().settings.hooks.Stop
    assert matcher_accepts(hook.matcher, matches)
    assert not matcher_accepts(hook.matcher, misses)


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("PreToolUse", "TeammateIdle", 10, "Hooks for TeammateIdle never run"),
        ('"type": "command"', '"type": "prompt"', 11, "A hook of type prompt never runs"),
        ('"default"', '"bypassPermissions"', 5, "does not follow permissions.defaultMode"),
        ('"NotebookRead"', '"Read(!sample.env)"', 7, "rules have no exceptions"),
    ],
)
def test_what_cannot_be_used_is_named_and_costs_no_deny_rule(write, load, old, new, line, message):
    write("claude user", SETTINGS.replace(old, new))
    (problem,) = load().problems
    assert (problem.line, problem.blocking) == (line, False)
    assert message in problem.message
    assert load().settings.permissions.deny == ("Read(./clé.pem)",)


def test_a_deny_rule_that_cannot_be_read_blocks(write, load):
    write("claude project", SETTINGS.replace("pem)", "pem"))
    assert [(problem.line, problem.blocking) for problem in load().problems] == [(7, True)]


def test_a_broken_list_of_servers_blocks_nothing(write, load):
    write("servers", '{"mcpServers": {"deny": \n')
    (problem,) = load().problems
    assert "its servers are left out" in problem.message
    assert not problem.blocking
