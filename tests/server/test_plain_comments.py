"""Which comments address `@z`, and what they say."""

from pathlib import Path

import pytest

from zengine_lsp.server.plain.comments import comment_within, new_comment


def words_in(text, name="file.c", line=None):
    lines = text.split("\n")
    found = comment_within(Path(name), lines, line or 1, line or len(lines))
    return found and found.words


@pytest.mark.parametrize(
    "text",
    [
        "# @z fix it",
        "    #@Z: fix it",
        "/// @z, fix it",
        "-- @z fix it",
        ";; @z fix it",
        "% @z fix it",
        "! @z fix it",
        '" @z fix it',
        "' @z fix it",
        "REM @z fix it",
        "/** @z fix it */",
        "{/* @z fix it */}",
        "<p><!-- @z fix it --></p>",
        "(* @z fix it *)",
        "{- @z fix it -}",
        "{# @z fix it #}",
        "--[[ @z fix it ]]",
        '"""@z fix it"""',
        "# fix it @z",
        'url = "http://a#b"  # @z fix it',
        "half = a // 2  # @z fix it",
        "let a: &'static str; // @z fix it",
        "/*\n * @z fix it\n */\nint x;",
        '"""Totals.\n\n@z fix it\n"""',
    ],
)
def test_a_comment_is_found_in_any_syntax(text):
    assert words_in(text) == "fix it"


@pytest.mark.parametrize(
    "text",
    [
        "# @zope.interface is used",
        "@z\ndef f(): ...",
        "@z  # a decorator",
        "# @z.setter",
        "# @z(1)",
        "# mail me@z.org or me@z now",
        "# @z += 1",
        "@z = 1",
        "y = x @z if x else 0",
        'text = "# @z fix it"',
        '"@z fix it",',
        "/* done */ @z fix",
        'glob = "src/*.c"\n@z fix it',
        "# @z",
    ],
)
def test_other_uses_of_the_letters_are_not_a_message(text):
    assert words_in(text) is None


@pytest.mark.parametrize(
    "text",
    [
        "# @z one\n# two\nx = 1\n# other",
        "// @z one\n//   two\n//\n// other",
        "# @z one\n# two\n# @z other",
        "/* @z one\n * two */ other",
        "<!-- @z one\n     two\n-->\nother",
        "x = 1  # @z one\n       # two\n# other",
    ],
)
def test_continuation_lines_belong_to_the_message_and_offer_it_too(text):
    assert words_in(text, line=1) == words_in(text, line=2) == "one\ntwo"


def test_prose_needs_no_comment_marks():
    assert words_in("Title\n\n@z one\ntwo\n\nother", "notes.md") == "one\ntwo"


@pytest.mark.parametrize(
    "name", ["a.py", "a.RS", "a.lua", "a.el", "a.tex", "a.vim", "a.css", "a.ml", "a.md", "Makefile"]
)
def test_a_comment_that_was_started_for_the_user_is_found_again(name):
    assert words_in(new_comment(Path(name), "fix it"), name) == "fix it"
