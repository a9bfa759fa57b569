"""The first seeds of `tests/bench/fuzz_parsers.py`."""

import random

import pytest

from tests.support.fuzzing import TARGETS
from zengine_lsp.syntax.permission_rules import RuleError, parse_rule
from zengine_lsp.syntax.shell.parsing import parse_line

_SEEDS = {"streams": 430, "journals": 60}


@pytest.mark.parametrize(
    ("name", "seed"), [("shell", 3971), *(("journals", it) for it in (1037, 1826, 2237))]
)
async def test_a_seed_that_once_failed_passes(project, name, seed):
    async with TARGETS[name](project, 20_000) as attempt:
        await attempt(random.Random(seed))


def test_a_rule_for_a_path_longer_than_any_is_refused():
    with pytest.raises(RuleError, match="4,096"):
        parse_rule(f"Read({'[' * 20_000})")


@pytest.mark.parametrize("name", TARGETS)
async def test_damaged_input_is_read_or_refused_with_a_reason(project, name):
    async with TARGETS[name](project, 200) as attempt:
        for seed in range(_SEEDS.get(name, 1000)):
            await attempt(random.Random(seed))


def test_a_long_script_is_analysed_and_a_long_run_of_errors_is_given_up():
    script = "cat <<'E' > notes\n" + "a line of text\n" * 2000 + "E\nrmdir old"
    assert [each.words[0].text for each in parse_line(script).commands] == ["cat", "rmdir"]
    assert parse_line(script).parsed
    for line in ("(cd src; rm {a,b}" + ")" * 99_000, "a|" * 3000):
        assert "too complex" in str(parse_line(line).doubts)
