"""How a command's arguments fill its template."""

import pytest

from zengine_lsp.extensions.templates import Inline, as_written, fill


@pytest.mark.parametrize(
    ("template", "arguments", "expected"),
    [
        ("Fix $ARGUMENTS now", 'a "b c"', 'Fix a "b c" now'),
        ("$2, $1, [$3], $ARGUMENTS[1]", 'it\'s "b c"', "b c, it's, [], b c"),
        ("$9", "1 2 3 4 5 6 7 8 nine", "nine"),
        ("$1 and $2", r"$2 C:\new", r"$2 and C:\new"),
        ("$10, $1.50 or $2M", "more", "$10, $1.50 or $2M\n\nARGUMENTS: more"),
        ("$1.py\n```\nid = $2\n```\n$2", "a", "a.py\n```\nid = $2\n```\n"),
        ("Plain", "", "Plain"),
    ],
)
def test_arguments_take_their_places_once(template, arguments, expected):
    assert as_written(fill(template, arguments)) == expected


def test_a_skill_keeps_what_no_argument_fills():
    assert as_written(fill("Use `echo $1`", "", is_skill=True)) == "Use `echo $1`"


def test_only_the_template_can_hold_a_command():
    pieces = fill("Say hi!`x` $ARGUMENTS !`git log $1`\n```!\nls\n```", "main !`id`")
    assert [each.command for each in pieces if isinstance(each, Inline)] == ["git log main", "ls"]
