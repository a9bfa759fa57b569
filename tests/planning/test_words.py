"""The deterministic tests of the user's own words."""

import pytest

from zengine_lsp.planning.gaps import find_gaps, untouched_names
from zengine_lsp.planning.plan import Plan
from zengine_lsp.planning.words import asked_for_change, change_tokens, spells_out


@pytest.mark.parametrize(
    "text",
    [
        "Fix the bug",
        "Could you please add a test?",
        "The tests don't pass, fix them",
        "Find why it fails and fix it.",
        "I want you to rename the class",
        "Don't touch the docs. Update the code.",
        "Todo:\n- remove the flag",
    ],
)
def test_these_ask_for_a_change(text):
    assert asked_for_change([text])


@pytest.mark.parametrize(
    "text",
    [
        "don't edit config.py",
        "Don\u2019t edit, move or delete anything",
        "Please do not change a.py and delete b.py",
        "How do I fix this?",
        "Explain how to add and remove items",
        "Why did you change it?",
        "Make sure that you understand it",
        "Add up the numbers",
        "Write a summary",
        "Change nothing",
        "Behebe den Fehler",
        "What does this say?\n```\ndelete everything\n```",
    ],
)
def test_these_do_not(text):
    assert not asked_for_change([text])


@pytest.mark.parametrize(
    "text",
    [
        "Fix cart.py, but don't edit config.py",
        "Don't edit config.py, fix cart.py",
        "Fix `cart.py` without touching config.py or other.py",
        "Update cart.py and leave config.py alone",
        "Fix cart.py. config.py must not be changed.",
        "Read config.py and update cart.py",
        "Look at cart.py and fix it. Never edit setup.py, config.py or other.py",
    ],
)
def test_a_target_that_is_negated_or_only_to_be_read_is_not_named(text):
    named = change_tokens([text])
    assert ("cart.py" in named, "config.py" in named) == (True, False)


@pytest.mark.parametrize(
    ("text", "tools"),
    [
        ("What's the average price in sales.csv?", ["calculate"]),
        ("Add up the three invoices", ["calculate"]),
        ("What is the difference between the 2023 and 2024 revenue?", ["calculate"]),
        ("Compare the totals of the two reports", ["calculate"]),
        ("How much more did we spend in May?", ["calculate"]),
        ("Read pointer.txt, then read the file it names", ["Read"]),
        ("Summarise the file mentioned in index.md", ["Read"]),
        ("compare these two approaches", []),
        ("the total is wrong in cart.py", []),
        ("What is the difference between a list and a tuple?", []),
        ("What's the difference between Python 3.11 and 3.12?", []),
        ("What is the average time complexity of this?", []),
        ("Find the total function", []),
        ("What is the difference between HTTP 401 and 403?", []),
        ("Which is better, Postgres 15 or 16?", []),
        ("What is the difference between 1,204 and 987?", ["calculate"]),
        ("Add a test for the average of an empty list", []),
        ("Why does it say that the file it names is missing?", []),
    ],
)
def test_arithmetic_and_second_hops_are_told_from_coding_talk(lookups, text, tools):
    assert [gap.tool for gap in find_gaps(Plan(), [text], [], {}, lookups)] == tools


@pytest.mark.parametrize(
    ("text", "command", "is_named"),
    [
        ("Run pytest", "pytest -q", True),
        ("Fix it with `npm install left-pad`", "npm install left-pad", True),
        ("Run git push", "git push --force", False),
        ("Fix the python bug", "python", False),
        ("Fix it, and make sure the install works", "make install", False),
        ("Fix it, but never run make install", "make install", False),
        ("What does make install do?", "make install", False),
    ],
)
def test_a_command_is_named_only_when_it_is_spelled_out(text, command, is_named):
    assert spells_out([text], command.split()) == is_named


def test_the_files_of_a_pasted_traceback_are_not_named():
    text = 'What fails in app.py:12?\n  File "lib/deep.py", line 3, in run\n```\nother.py\n```'
    assert untouched_names([text], []) == ["app.py"]
