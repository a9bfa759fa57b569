import pytest

from zengine_lsp.extensions.front_matter import parse_definition


@pytest.mark.parametrize(
    ("written", "rule"),
    [
        (r""" ["Read", "Bash(echo \"a, b\")"]""", 'Bash(echo "a, b")'),
        ("\n  - Read\n  - 'Bash(echo ''a'')'", "Bash(echo 'a')"),
        (r" [Read, Bash(echo \*), @]", r"Bash(echo \*)"),
    ],
)
def test_the_escapes_in_a_list_of_rules_are_read_as_yaml_reads_them(written, rule):
    file = parse_definition(f"---\nallowed-tools:{written}\n---\nBody")
    assert file.names("allowed-tools")[:2] == ("Read", rule)
