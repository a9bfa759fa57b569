"""The built-in model's load, speed and memory. Run it as `python -m tests.bench.decision_model`.

It exits with 1 if a sentence takes over 15 ms, or if the model adds over 100 MiB.
"""

import asyncio
import statistics
import sys
import time

import psutil

import zengine_lsp.engine.chat.actor  # noqa: F401 (memory is counted from a loaded engine)
from zengine_lsp.decisions.questions import QUESTIONS
from zengine_lsp.decisions.runtimes.builtin.runtime import Builtin

SENTENCE = "From now on, run the linter before you commit anything."
PARAGRAPH = "The handler reads the body, checks it against the schema and stores the order. "
WINDOW = "tests/test_cart.py::test_total PASSED\nE   AssertionError: assert 41 == 42"
ABOUT_A_MESSAGE = ("standing_rule", "correction", "new_task", "complexity", "large_change")


def mebibytes():
    return psutil.Process().memory_info().rss / 2**20


async def longest_stall(work):
    task, longest = asyncio.ensure_future(work), 0.0
    while not task.done():
        began = time.perf_counter()
        await asyncio.sleep(0.001)
        longest = max(longest, time.perf_counter() - began)
    await task
    return 1000 * longest


async def report(title, runtime, asked, rounds=100):
    """`asked(number)` gives questions and states. The number keeps a text out of the cache."""
    times, processor = [], time.process_time()
    for number in range(rounds):
        began = time.perf_counter()
        for name, state in asked(number):
            await runtime.chances(QUESTIONS[name], state)
        times.append(1000 * (time.perf_counter() - began))
    processor = 1000 * (time.process_time() - processor) / rounds
    median, p95 = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    print(f"{title:38} median {median:5.1f} ms, p95 {p95:5.1f} ms, processor {processor:5.1f} ms")
    return median


def about_a_message(number):
    state = {"text": f"{number} {SENTENCE}", "agent_last": f"Fixed {number} tests."}
    return [(name, state | {"previous": f"Fix issue {number}."}) for name in ABOUT_A_MESSAGE]


def windows(number):
    states = ({"excerpt": f"{number} {each} {WINDOW}", "request": SENTENCE} for each in range(8))
    return [("output_relevant", state) for state in states]


def page(number, paragraphs):
    return [
        ("injection", {"text": "".join(f"{number} {n} {PARAGRAPH}" for n in range(paragraphs))})
    ]


async def main():
    before, began, runtime = mebibytes(), time.perf_counter(), Builtin()
    stall = await longest_stall(runtime.load())
    print(f"load {1000 * (time.perf_counter() - began):.0f} ms, longest stall {stall:.0f} ms")
    sentence = await report(
        "a sentence", runtime, lambda n: [("standing_rule", {"text": f"{n} {SENTENCE}"})]
    )
    await report("five questions about a message", runtime, about_a_message)
    await report(
        "a long answer (128 tokens)",
        runtime,
        lambda n: [("claims_success", {"text": f"{n} {PARAGRAPH * 20}"})],
    )
    await report("eight windows of output", runtime, windows, 30)
    await report("a page of 4,000 characters", runtime, lambda n: page(n, 47), 30)
    await report("a page of 40,000 characters", runtime, lambda n: page(n, 470), 20)
    added = mebibytes() - before
    print(f"memory added {added:.0f} MiB")
    await runtime.aclose()
    return sentence > 15 or added > 100


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
