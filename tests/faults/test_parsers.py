"""The first seeds of `tests/bench/fuzz_parsers.py`."""

import random

import pytest

from tests.support.fuzzing import TARGETS

_SEEDS = {"streams": 300, "journals": 60}


@pytest.mark.parametrize("name", TARGETS)
async def test_damaged_input_is_read_or_refused_with_a_reason(project, name):
    async with TARGETS[name](project, 200) as attempt:
        for seed in range(_SEEDS.get(name, 1000)):
            await attempt(random.Random(seed))
