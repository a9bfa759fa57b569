"""The words of commands, as plans compare them."""

import pytest

from zengine_lsp.syntax.shell.parsing import command_words
from zengine_lsp.syntax.shell.runners import without_runner


def test_each_command_gives_its_unquoted_words():
    assert command_words("CI=1 a 'b c' > f d && e\\ f \"$g\"") == (("a", "b c", "d"), ("e f", "$g"))


def test_an_unparseable_line_has_no_words():
    assert command_words("ls; echo 'open") == ()


@pytest.mark.parametrize(
    "runner",
    [
        *("pytest", "uv run pytest", "uv run --with a python3 -m pytest", "poetry run pytest"),
        *("npx -y pytest", "pnpm exec pytest", "env A=1 timeout 5 pytest", ".venv/bin/pytest"),
        ".venv/bin/python3.12 -B -m pytest",
    ],
)
def test_a_runner_makes_no_difference(runner):
    assert without_runner([*runner.split(), "-m", "slow"]) == ("pytest", "-m", "slow")


@pytest.mark.parametrize(
    ("command", "plain"),
    [
        ("python3 a.py -m b", "python a.py -m b"),
        ("npm run test", "npm test"),
        ("scripts/test a", "scripts/test a"),
        ("uv run", "uv run"),
        ("", ""),
    ],
)
def test_variants_share_one_spelling(command, plain):
    assert without_runner(command.split()) == tuple(plain.split())
