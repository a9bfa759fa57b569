"""The text of rules, and the patterns for commands."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from zengine_lsp.syntax.permission_rules import (
    RuleError,
    command_matches,
    exact_pattern,
    parse_rule,
)

texts = st.text("ab :*\\()\n!")


@pytest.mark.parametrize(
    ("pattern", "matching", "other"),
    [
        ("npm test:*", "npm test", "npm testing"),
        ("npm test *", "npm test -- a", "npm test:unit"),
        ("ls*", "lsof", "als"),
        ("git * main", "git push origin main", "git main"),
        ("* --version", "node --version", "node --version x"),
        ("make", "make", "make all"),
        (r"rm \*.pyc", "rm *.pyc", "rm a.pyc"),
    ],
)
def test_command_patterns_respect_word_boundaries(pattern, matching, other):
    assert command_matches(pattern, matching)
    assert not command_matches(pattern, other)


@pytest.mark.parametrize(
    "text", ["", "Bash(ls", "Bash()", "rm -rf", "WebFetch(a.test)", "mcp__a(b)", "Read(!a)"]
)
def test_a_rule_that_could_never_match_is_refused(text):
    with pytest.raises(RuleError):
        parse_rule(text)


@given(tool=st.sampled_from(["bash", " Read ", "mcp__a", ""]), inside=texts)
def test_a_rule_is_refused_or_reads_back_the_same(tool, inside):
    try:
        rule = parse_rule(f"{tool}({inside})")
    except RuleError:
        return
    assert parse_rule(str(rule)) == rule


@given(command=texts.map(str.strip), other=texts)
def test_an_exact_pattern_matches_one_command(command, other):
    assert command_matches(exact_pattern(command), command)
    assert command_matches(exact_pattern(command), command + other) == (other == "")
