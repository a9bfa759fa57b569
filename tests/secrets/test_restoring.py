"""Placeholders that look alike each get their own value back, or none does."""

import pytest
from hypothesis import given
from hypothesis import strategies as some

from zengine_lsp.secrets.redactor import Redactor
from zengine_lsp.secrets.restoring import restore_values
from zengine_lsp.secrets.secret import placeholder

REDACTOR = Redactor({"first-value-1": "password", "other-value-2": "password"})
SECTIONS = "[dev]\npw = A\n[prod]\npw = B\n"


def spelled(text, first="first-value-1", other="other-value-2"):
    return text.replace("A", first).replace("B", other)


def edited(before, meant):
    hidden = placeholder("password")
    return restore_values(spelled(before), spelled(meant, hidden, hidden), REDACTOR)


@pytest.mark.parametrize(
    ("before", "meant"),
    [
        ("a = A\nb = B\n", "b = B\na = A\n"),
        ("a = A\nb = B\n", "a = A\nrenamed = B\n"),
        ("a = A, b = B\r\n", "  a = A, b = B, c = 1\r\n"),
        (SECTIONS, "[prod]\npw = B\n[dev]\npw = A\n"),
        (SECTIONS, "[prod]\npw = B\n"),
        (SECTIONS, "[dev]\npw = A\n[prod]\nuser = x\npw = B\n"),
    ],
)
def test_values_follow_their_lines(before, meant):
    assert edited(before, meant) == spelled(meant)


@pytest.mark.parametrize(
    ("before", "meant"),
    [
        ("a = A\nb = B\n", "c = A\nd = B\n"),
        ("a = A\nb = B\n", "a = A\nb = B\nc = A\n"),
        ("a = A\nb = B\n", "a = A\nc = B\nd = A\n"),
        (SECTIONS, "[one]\npw = A\n[two]\npw = B\n"),
        ("a = 1\n", "a = A\n"),
    ],
)
def test_a_doubt_is_never_guessed(before, meant):
    assert edited(before, meant) is None


def test_a_placeholder_that_the_file_held_already_stays():
    text = f"# It reads {placeholder('password')}\npw = first-value-1\n"
    assert restore_values(text, f"{REDACTOR.redact(text)}x\n", REDACTOR) == f"{text}x\n"


@given(some.lists(some.sampled_from(["pw = A", "pw = B", "A", "B", "[dev]", ""]), max_size=12))
def test_an_addition_at_the_end_gives_every_value_back(lines):
    before = "\n".join(lines)
    assert edited(before, f"{before}\nnew") == spelled(f"{before}\nnew")
