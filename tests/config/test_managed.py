"""An organisation's managed settings for Claude Code hold here too."""

import json

import pytest

from zengine_lsp.config.trust import trust
from zengine_lsp.extensions.unsupported import unsupported_parts


def guard(command):
    return {"PreToolUse": [{"hooks": [{"type": "command", "command": command}]}]}


def test_their_rules_and_hooks_hold_with_no_trust_and_whatever_the_user_turns_off(write, load):
    write("managed", json.dumps({"permissions": {"deny": ["Read(.env)"]}, "hooks": guard("a")}))
    addition = write("managed addition", json.dumps({"hooks": guard("b")}))
    addition.with_suffix(".json.bak").write_text(json.dumps({"hooks": guard("old")}))
    write("claude user", json.dumps({"disableAllHooks": True, "hooks": guard("own")}))
    configuration = load(restricted=True)
    assert [(it.level, it.text) for it in configuration.rules] == [("deny", "Read(.env)")]
    assert [it.command for it in configuration.settings.hooks.of("PreToolUse")] == ["a", "b"]
    assert configuration.problems == ()


@pytest.mark.parametrize("layer", ["user", "local"])
def test_no_other_file_loosens_them(project, folders, write, load, layer):
    sandbox = {"enabled": True, "autoAllowBashIfSandboxed": False}
    no_bypass = {"disableBypassPermissionsMode": "disable"}
    write("managed", json.dumps({"permissions": no_bypass, "sandbox": sandbox}))
    write(layer, "permissions.allow_bypass = true\nsandbox = {enabled = false, auto_allow = true}")
    trust(project, folders)
    settings = load().settings
    assert not settings.permissions.allow_bypass
    assert (settings.sandbox.enabled, settings.sandbox.auto_allow) == (True, False)


def test_a_broken_one_stops_every_turn_and_names_a_way_out(write, load, tmp_path):
    path = write("managed", '{"permissions": {"deny": ["Read(.env)"]')
    (problem,) = load().problems
    assert (problem.path, problem.blocking) == (path, True)
    assert "ZENGINE_MANAGED_DIR" in problem.message
    assert load(ZENGINE_MANAGED_DIR=str(tmp_path / "copy")).is_usable


def test_the_doctor_names_what_has_no_effect(project, environment, write, load):
    path = write("managed", json.dumps({"allowManagedHooksOnly": True, "hooks": guard("a")}))
    path.with_name("CLAUDE.md").write_text("Be brief.")
    named = {it.path.name: it.reason for it in unsupported_parts(project, load(), environment)}
    assert named == {
        "managed-settings.json": "These keys have no effect here: allowManagedHooksOnly.",
        "CLAUDE.md": "Of the managed files, only settings are read.",
    }
