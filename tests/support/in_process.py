"""The real engine in the test's own process, with a scripted model over HTTP."""

import asyncio
import os
from contextlib import asynccontextmanager
from functools import cache
from pathlib import Path
from unittest.mock import patch

from tests.support.watching import WatchedChat
from zengine_lsp.decisions.catalog import is_any_in_use
from zengine_lsp.decisions.runtimes.builtin import model as builtin
from zengine_lsp.engine import RunOptions, run_engine
from zengine_lsp.protocol.methods import COMMANDS
from zengine_lsp.workspace.workspace import Workspace

_PARAMS = {method.name: method.params for method in COMMANDS}
_load_once = cache(builtin.BuiltinModel)
"""The real decision model takes a tenth of a second to load, so all windows share one."""


def write_user_settings(text):
    path = Path(os.environ["ZENGINE_CONFIG_DIR"], "settings.toml")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


class Window:
    """One engine, as one editor window has."""

    def __init__(self, engine, events):
        self.engine = engine
        self.project = engine._project
        self._events = events

    async def open(self, chat_id=None):
        return self.watch(await self.engine.open(chat_id))

    def watch(self, chat):
        async def request(method, params):
            await chat.send(_PARAMS[method].model_validate(params))

        watched = WatchedChat(chat.id, request, self._events)
        # A test of the inside may look past the public face.
        watched.face, watched.actor, watched.context = chat, chat._actor, chat._actor.chat
        watched.window = self
        watched.snapshot = lambda: chat.snapshot().to_wire()
        return watched


async def _warm_up(engine, indexed):
    settings = engine._project.setup.load().settings
    if is_any_in_use(settings) and settings.decisions.runtime == "builtin":
        with patch.object(builtin, "BuiltinModel", _load_once):
            await engine._project.services.decisions.ready(settings)
    if indexed:
        engine.start_indexing()
        await engine.indexed()


@asynccontextmanager
async def open_window(project, environment, indexed=True, restricted=False, **options):
    """A window that has been open for a moment: its decision model and its index are ready.

    The engine runs in a task of its own, so a fixture may enter and leave this in two tasks.
    """
    events, ready, over = [], asyncio.Future(), asyncio.Event()

    def publish(chat_id, seq, event):
        events.append({"chatId": chat_id, "seq": seq, **event.to_wire()})

    async def serve():
        workspace, variables = Workspace((project,)), {**os.environ, **environment}
        running = run_engine(workspace, variables, publish, RunOptions(**options), None, restricted)
        async with running as engine:
            await _warm_up(engine, indexed)
            ready.set_result(engine)
            await over.wait()

    task = asyncio.create_task(serve())
    try:
        await asyncio.wait([ready, task], return_when=asyncio.FIRST_COMPLETED)
        yield Window(ready.result(), events)
    finally:
        over.set()
        await task
