"""A dozen of the seeds of `tests/bench/kill_points.py`."""

import pytest

from tests.support.killing import kill_repeatedly


@pytest.mark.parametrize("first", [0, 6])
def test_after_a_kill_nothing_shown_is_lost_or_half_done_and_the_chat_goes_on(
    tmp_path, environment, first
):
    assert len(list(kill_repeatedly(tmp_path, environment, range(first, first + 6)))) == 6
