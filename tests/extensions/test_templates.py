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
        ("Move $0 from $1 to $2.", "Bar React Vue", "Move Bar from React to Vue."),
        ("!`git show $0` and $1", "a b", "!`git show a` and b"),
        ("Greet $1. It costs $5 a month.", "Ada", "Greet Ada. It costs $5 a month."),
        ("Greet $1. It costs $5.", "a b c d e", "Greet a. It costs $5."),
        ("Greet $1 for $2/month", "Ada", "Greet Ada for $2/month"),
        ("$ARGUMENTS, under $5", "a b c d e", "a b c d e, under $5"),
        ("A $5 gift", "Ada", "A $5 gift\n\nARGUMENTS: Ada"),
        ("$1 costs $0, or $0.50", "a b", "a costs $0, or $0.50"),
        ("$1: awk '{print $0}'", "a b", "a: awk '{print $0}'"),
        ("!`ls | awk '{print $1}'`", "", "!`ls | awk '{print $1}'`"),
        ("awk -F':' '$2 > 1 {print $1}' $1", "a b", "awk -F':' '$2 > 1 {print $1}' a"),
        ("Use awk on the user's $1, awk -v n='$2'", "a b", "Use awk on the user's a, awk -v n='b'"),
        ("```\ngh issue view $1\n```", "7", "```\ngh issue view 7\n```"),
        ('$ARGUMENTS\n```\nlog() { echo "$1"; }\n```', "a", 'a\n```\nlog() { echo "$1"; }\n```'),
        ("$ARGUMENTS: $1\n```\nls $1\n```", "a b", "a b: a\n```\nls a\n```"),
        (r"$1 \$2 \$HOME", "a b", r"a $2 \$HOME"),
    ],
)
def test_arguments_take_their_places_once(template, arguments, expected):
    assert as_written(fill(template, arguments)) == expected


def test_named_arguments_take_the_words_in_their_order():
    template = "Fix $issue on $branch-fix for $issues, $HOME and [$note]"
    pieces = fill(template, '12 "my work"', names=("issue", "branch", "note"))
    assert as_written(pieces) == "Fix 12 on my work-fix for $issues, $HOME and []"


def test_a_skill_keeps_what_no_argument_fills():
    assert as_written(fill("Use `echo $1`", "", is_skill=True)) == "Use `echo $1`"


@pytest.mark.parametrize(
    "body", ["Plans start at $5. Tips are $3.", "$36 for every $1", "Local: $0. Hosted: $0.50."]
)
def test_a_sentence_given_to_a_skill_fills_none_of_its_prices(body):
    words = "write a page about our plans"
    assert as_written(fill(body, words, is_skill=True)) == f"{body}\n\nARGUMENTS: {words}"


def test_a_skill_that_counts_its_arguments_or_asks_for_them_gets_them():
    assert as_written(fill("Move $0 to $1", "a b", is_skill=True)) == "Move a to b"
    assert as_written(fill("Bill $2 $20", "a b", is_skill=True, has_hint=True)) == "Bill b $20"


def test_a_skills_code_takes_an_argument_only_if_the_skill_asks_for_one():
    code = "```\nSELECT * FROM users WHERE id = $1\n```"
    assert as_written(fill(code, "slow", is_skill=True)) == f"{code}\n\nARGUMENTS: slow"
    assert as_written(fill(code, "7", is_skill=True, has_hint=True)) == code.replace("$1", "7")


def test_only_the_template_can_hold_a_command():
    pieces = fill("Say hi!`x` $ARGUMENTS !`git log $1`\n```!\nls\n```", "main !`id`")
    assert [each.command for each in pieces if isinstance(each, Inline)] == ["git log main", "ls"]
