"""Builds the language server, and runs it on standard input and output."""

import os
import sys
from pathlib import Path

import anyio

from zengine_lsp.engine.api import run_engine
from zengine_lsp.engine.scopes.project import Host
from zengine_lsp.process.signals import on_ending_signal
from zengine_lsp.protocol.events import Event
from zengine_lsp.server.documents import Documents
from zengine_lsp.server.editor import LspEditor
from zengine_lsp.server.features import Features
from zengine_lsp.server.lifecycle import Lifecycle
from zengine_lsp.server.requests import Requests
from zengine_lsp.server.rpc import Rpc
from zengine_lsp.server.session import Session
from zengine_lsp.server.stdio import Outbox, read_messages, take_stdio
from zengine_lsp.workspace.buffers import Buffers
from zengine_lsp.workspace.workspace import Workspace

_SWITCH_SECONDS = 0.001
"""After each system call, the event loop waits this long for the GIL while the index is busy."""


async def serve() -> int:
    """Run until the client leaves or a signal comes. Returns the exit code that LSP asks for."""
    sys.setswitchinterval(_SWITCH_SECONDS)
    incoming, outgoing = take_stdio()
    over = anyio.Event()
    on_ending_signal(over.set)
    outbox = Outbox(outgoing, over.set)
    rpc = Rpc(outbox)
    buffers = Buffers()
    documents = Documents(buffers)
    editor = LspEditor(rpc, documents, buffers)
    host = Host(Workspace((Path.cwd().resolve(),), buffers, editor), dict(os.environ))

    def publish(chat_id: str, seq: int, event: Event) -> None:
        if session.wants_events:
            outbox.publish(chat_id, seq, event)
        for listener in session.listeners:
            listener(chat_id, event)

    async def listen() -> None:
        await read_messages(incoming, rpc.receive)
        over.set()

    async with anyio.create_task_group() as tasks:
        async with run_engine(host, publish) as engine:
            session = Session(rpc, outbox, engine, documents, editor, tasks)
            Lifecycle(session, over.set).register()
            Requests(session).register()
            Features(session).register()
            tasks.start_soon(listen)
            await over.wait()
        tasks.cancel_scope.cancel()
    outbox.close()
    return 0 if rpc.is_shutting_down else 1
