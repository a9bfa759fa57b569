"""When a failed request is sent again, and the countdown until then."""

import math
import random

import anyio

from zengine_lsp.providers.errors.failures import RequestError
from zengine_lsp.providers.port import Listener, Retrying

_FIRST_DELAY_SECS = 0.5
_MOST_DOUBLINGS = 4
_JITTER = 0.25
_LONGEST_WAIT_SECS = 120
"""A longer wait looks like a hang, so it is reported instead."""


def delay_before(retry: int, failure: RequestError) -> float | None:
    """Return the seconds to wait before this retry, counted from 1, or None to give up."""
    if not failure.is_passing:
        return None
    if failure.wait_secs is not None:
        return failure.wait_secs if failure.wait_secs <= _LONGEST_WAIT_SECS else None
    backoff = _FIRST_DELAY_SECS * 2.0 ** min(retry - 1, _MOST_DOUBLINGS)
    return backoff * (1 - _JITTER * random.random())


async def count_down(
    seconds: float, reason: str, retry: int, retries: int, listener: Listener
) -> None:
    deadline = anyio.current_time() + seconds
    # Even with no wait there is one tick, which withdraws what the failed attempt streamed.
    for seconds_left in range(math.ceil(seconds), 0, -1) or [0]:
        listener(Retrying(reason, seconds_left, retry, retries))
        await anyio.sleep_until(deadline - max(seconds_left - 1, 0))
