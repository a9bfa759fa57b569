"""What makes things stricter in Claude Code's settings is followed, or is named."""

import json

import pytest

from zengine_lsp.config.trust import trust

SANDBOX = {"sandbox": {"enabled": True}}


@pytest.mark.parametrize(
    ("layer", "content"),
    [
        ("claude user", json.dumps(SANDBOX)),
        ("claude local", json.dumps(SANDBOX)),
        ("project", "sandbox.enabled = true"),
    ],
)
def test_a_sandbox_that_the_user_did_not_choose_here_confines_and_still_asks(
    write, load, layer, content
):
    write(layer, content)
    sandbox = load().settings.sandbox
    assert (sandbox.enabled, sandbox.auto_allow, load().withheld) == (True, False, ())
    write("user", "sandbox.enabled = true")
    assert load().settings.sandbox.auto_allow


def test_an_untrusted_project_cannot_turn_on_a_sandbox_that_would_not_ask(write, load):
    write("user", "sandbox.auto_allow = true")
    write("claude project", json.dumps(SANDBOX))
    assert not load().settings.sandbox.enabled


@pytest.mark.parametrize(
    ("ours", "theirs", "mode"),
    [
        ("default", "plan", "plan"),
        ("acceptEdits", "default", "default"),
        ("plan", "default", "plan"),
        ("default", "bypassPermissions", "default"),
    ],
)
def test_the_stricter_mode_is_taken(project, folders, write, load, ours, theirs, mode):
    trust(project, folders)
    write("user", f'permissions.mode = "{ours}"\nsandbox.enabled = true')
    content = {"permissions": {"defaultMode": theirs}, "sandbox": {"enabled": False}}
    write("claude project", json.dumps(content))
    settings = load().settings
    assert (settings.permissions.mode, settings.sandbox.enabled) == (mode, True)
    assert load().problems == ()


def test_sandbox_keys_that_are_not_followed_are_named(write, load):
    sandbox = {
        "enabled": True,
        "allowUnsandboxedCommands": False,
        "excludedCommands": [],
        "network": {"allowedDomains": ["a.test"]},
        "filesystem": {"denyRead": ["~/.aws"]},
    }
    write("claude user", json.dumps({"sandbox": sandbox}))
    network, files = load().problems
    assert "sandbox.network.allowedDomains. Set sandbox.network" in network.message
    assert "sandbox.filesystem.denyRead" in files.message
    assert load().is_usable
    assert load().settings.permissions.deny == ("Bash(dangerouslyDisableSandbox:true)",)


@pytest.mark.parametrize(
    "content",
    [
        {"deny": ["Bash(rm:*)"]},
        {"ask": "Bash"},
        {"disallowedTools": ["Bash"]},
        {"blockedTools": ["Bash(rm:*)"]},
        {"Permissions": {"deny": ["Bash"]}},
        {"permission": {"ask": ["Bash"]}},
        {"permissions": ["Bash"]},
        {"permissions": {"permissions": {"deny": ["Bash"]}}},
        {"permissions": {"Bash": {"deny": ["rm"]}}},
        {"permissions": {"Deny": ["Bash"]}},
        {"permissions": {"aks": ["Bash"]}},
        {"permissions": {"defaultMode": "paln"}},
        {"permissions": {"default_mode": "plan"}},
        {"permissions": {"sandbox": {"enabled": True}}},
        {"defaultMode": "plan"},
        {"sandbox": True},
        {"sandbox": {"enable": True}},
        {"sandbox": {"enabled": "yes"}},
        {"sandbox": {"deny": ["Bash"]}},
        {"hooks": {"preToolUse": [{"command": "a"}]}},
        {"hooks": {"PreToolUse": [{"matcher": "Edit(", "command": "a"}]}},
        {"PreToolUse": [{"command": "a"}]},
    ],
    ids=json.dumps,
)
def test_a_misplaced_or_misspelt_guard_stops_turns(write, load, content):
    write("claude user", json.dumps(content))
    assert [problem.blocking for problem in load().problems] == [True]


def test_claude_codes_own_keys_are_no_concern(write, load):
    content = {
        "env": {"deny": "1"},
        "statusLine": {"type": "command", "command": "f(x)"},
        "companyAnnouncements": ["Reminder (again): read the guide"],
        "allowedTools": ["Bash(ls)"],
        "permissions": {"additionalDirectories": ["../docs"], "deny": [], "ask": None},
    }
    write("claude user", json.dumps(content))
    assert load().problems == ()
