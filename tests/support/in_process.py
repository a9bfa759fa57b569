"""The real engine in the test's own process, with a scripted model over HTTP."""

import asyncio
import os
from contextlib import asynccontextmanager
from pathlib import Path

from tests.support.watching import WatchedChat
from zengine_lsp.engine.engine import run_engine
from zengine_lsp.engine.host import Host
from zengine_lsp.protocol.methods import COMMANDS
from zengine_lsp.workspace.workspace import Workspace

_PARAMS = {method.name: method.params for method in COMMANDS}


def write_user_settings(text):
    path = Path(os.environ["ZENGINE_CONFIG_DIR"], "settings.toml")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


class Window:
    """One engine, as one editor window has."""

    def __init__(self, engine, events):
        self.engine = engine
        self._events = events

    async def open(self, chat_id=None):
        return self.watch(await self.engine.open(chat_id))

    def watch(self, chat):
        async def request(method, params):
            await chat.handle(_PARAMS[method].model_validate(params))

        watched = WatchedChat(chat.id, request, self._events)
        watched.actor, watched.window = chat, self
        watched.snapshot = lambda: chat.desk.recorder.snapshot().to_wire()
        return watched


@asynccontextmanager
async def open_window(project, environment, **host_options):
    """The engine runs in a task of its own, so a fixture may enter and leave this in two tasks."""
    events, ready, over = [], asyncio.Future(), asyncio.Event()

    def publish(chat_id, seq, event):
        events.append({"chatId": chat_id, "seq": seq, **event.to_wire()})

    async def serve():
        host = Host(Workspace((project,)), {**os.environ, **environment}, **host_options)
        async with run_engine(host, publish) as engine:
            ready.set_result(engine)
            await over.wait()

    task = asyncio.create_task(serve())
    try:
        yield Window(await ready, events)
    finally:
        over.set()
        await task
