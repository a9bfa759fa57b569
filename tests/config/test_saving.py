"""Saving the rules of "Always in this project"."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from zengine_lsp.config.saving import save_feature_mode, save_project_rules
from zengine_lsp.config.trust import trust
from zengine_lsp.protocol.base import UserError

RULE = 'Bash(echo "a\\b"\n\\*)'


def test_an_untrusted_project_gets_the_rule_and_no_trust(project, folders, write, load):
    local = write("local", 'permissions.allow = ["Bash"]')
    save_project_rules(project, [RULE], folders)
    assert [rule.text for rule in load().rules] == [RULE]
    assert local.read_text() == 'permissions.allow = ["Bash"]'
    assert load((project.parent,)).rules == ()


def test_a_trusted_project_keeps_the_rule_out_of_git(project, folders, load):
    subprocess.run(["git", "init", "-q"], cwd=project, check=True)
    trust(project, folders)
    save_project_rules(project, [RULE], folders)
    save_project_rules(project, [RULE, "Edit"], folders)
    assert load().settings.permissions.allow == (RULE, "Edit")
    assert (project / ".z-engine/settings.local.toml").read_text().count("echo") == 1
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=project) == b""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_comments_line_endings_and_encoding_are_kept(project, folders, write, encoding):
    trust(project, folders)
    before = '# mine\r\n[permissions]\r\nallow = [\r\n  "Edit",  # why\r\n]\r\n'
    path = write("local", before.encode(encoding))
    save_project_rules(project, ["Write"], folders)
    assert path.read_bytes() == before.replace("why\r\n", 'why\r\n  "Write",\r\n').encode(encoding)


@pytest.mark.parametrize(
    "content",
    [
        'permissions.deny = ["Read"]',
        'permissions = {deny = ["Read"]}',
        '[permissions]\ndeny="Read"',
    ],
)
def test_every_way_to_write_the_table_can_be_added_to(project, folders, write, load, content):
    trust(project, folders)
    write("local", content)
    save_project_rules(project, ["Write"], folders)
    assert [rule.text for rule in load().rules] == ["Read", "Write"]


@pytest.mark.parametrize("content", ["[permissions\n", "permissions = 1\n", "version = 2\n"])
def test_a_broken_file_is_not_overwritten(project, folders, write, content):
    trust(project, folders)
    path = write("local", content)
    with pytest.raises(UserError, match=r"not saved.*settings\.local\.toml:1: "):
        save_project_rules(project, ["Edit"], folders)
    assert path.read_text() == content


def test_saves_at_the_same_time_lose_nothing(project, folders, load):
    rules = [f"Bash(task {number})" for number in range(6)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda rule: save_project_rules(project, [rule], folders), rules))
    assert sorted(load().settings.permissions.allow) == rules


def test_a_feature_mode_is_saved_under_the_key_that_the_user_wrote(folders, write, load):
    path = write("user", '[experimental]\nrisk = "on"  # why\n')
    save_feature_mode("decisions_risk", "shadow", folders)
    save_feature_mode("hints", "off", folders)
    assert path.read_text() == '[experimental]\nrisk = "shadow"  # why\ndecisions_hints = "off"\n'
    assert load().settings.experimental == {"risk": "shadow", "hints": "off"}
