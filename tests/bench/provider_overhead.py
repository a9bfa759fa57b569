"""The CPU time that a request costs the client: `python -m tests.bench.provider_overhead`."""

import statistics
import time

import anyio

from tests.providers.conversation import KINDS, Client, results, user
from tests.support.model_server import ScriptedModel, call, reply
from zengine_lsp.config.settings import Settings
from zengine_lsp.providers.connection import HttpConnection
from zengine_lsp.providers.endpoint import Endpoint

ROUNDS = 100
RESULT = "x = 1\n" * 600


async def measure(kind):
    with ScriptedModel(fallback=reply(call("Read", path="a.py"), text="Looking.")) as server:
        endpoint = Endpoint(kind, server.environment(kind)["ZENGINE_BASE_URL"], "for a benchmark")
        client = Client(HttpConnection(endpoint, "scripted", Settings()))
        history = [user("Go.")]
        milliseconds = []
        for _ in range(ROUNDS):
            # The server runs in other threads, so this counts the client alone.
            started = time.thread_time()
            message = (await client.ask(*history)).message
            milliseconds.append((time.thread_time() - started) * 1000)
            history += [message, results(message, RESULT)]
        await client.connection.aclose()
    early, late = (statistics.median(part) for part in (milliseconds[1:11], milliseconds[-10:]))
    size = server.requests[-1].size // 1000
    print(f"{kind}: {early:.1f} ms early on, {late:.1f} ms after {ROUNDS} rounds ({size} kB)")


if __name__ == "__main__":
    for api in KINDS:
        anyio.run(measure, api)
