"""The first seeds of `tests/bench/fuzz_parsers.py`."""

import random

import pytest

from tests.support.fuzzing import TARGETS
from zengine_lsp.syntax.shell import parse_line

_SEEDS = {"streams": 430, "journals": 60}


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
