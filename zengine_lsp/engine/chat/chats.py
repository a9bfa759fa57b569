"""A project's open chats: opening, forking, closing and deleting them."""

from dataclasses import dataclass

import anyio
from anyio import to_thread
from filelock import BaseFileLock

from zengine_lsp.engine.chat.actor import ChatActor
from zengine_lsp.engine.chat.loading import load_chat
from zengine_lsp.engine.record import endings
from zengine_lsp.engine.record.endings import Ending
from zengine_lsp.engine.record.recorder import Publish, new_id
from zengine_lsp.engine.record.status import UNTITLED
from zengine_lsp.engine.rewind.rewind import cut_fork
from zengine_lsp.engine.scopes.project import Project
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.events import ItemUpdated
from zengine_lsp.protocol.items import NoteItem
from zengine_lsp.store.chats import ChatFolder
from zengine_lsp.store.records import Drafted, Titled


@dataclass(frozen=True)
class _OpenChat:
    actor: ChatActor
    lock: BaseFileLock | None
    """None for a chat that another window has, and this one may only read."""


class OpenChats:
    def __init__(self, project: Project, publish: Publish) -> None:
        self._project = project
        self._store = project.chats
        self._publish = publish
        self._open: dict[str, _OpenChat] = {}
        self._in_order = anyio.Lock(fast_acquire=True)

    @property
    def actors(self) -> list[ChatActor]:
        return [each.actor for each in self._open.values()]

    def find(self, chat_id: str) -> ChatActor | None:
        return self._open[chat_id].actor if chat_id in self._open else None

    async def open(self, chat_id: str | None = None) -> ChatActor:
        """A chat that another window has is opened to read. Opening it again tries for the lock."""
        async with self._in_order:
            if chat_id is None:
                return await self._load(self._store.create())
            if chat_id in self._open and self._open[chat_id].lock is not None:
                return self._open[chat_id].actor
            await self._close(chat_id)
            return await self._load(self._store.find(chat_id))

    async def fork(
        self, chat_id: str, turn_id: str | None = None, cut_id: str | None = None
    ) -> ChatActor:
        """Copy a chat: all of it, up to a turn, or as it was before a rewind. No file changes."""
        async with self._in_order:
            folder = await to_thread.run_sync(self._store.create, self._store.find(chat_id))
            actor = await self._load(folder, endings.FORKED)
        chat, title = actor.chat, actor.chat.state.title or UNTITLED
        try:
            await cut_fork(chat, turn_id, cut_id)
        except UserError:
            await self.delete(actor.id)
            raise
        divider = NoteItem(id=new_id("divider"), kind="divider", text=f"Forked from {title}")
        chat.recorder.record(ItemUpdated(item=divider))
        chat.recorder.record(Titled(title=f"{title} (fork)"))
        chat.recorder.record(Drafted())
        return actor

    async def close(self, chat_id: str) -> None:
        async with self._in_order:
            await self._close(chat_id)

    async def delete(self, chat_id: str) -> None:
        async with self._in_order:
            folder = self._store.find(chat_id)
            await self._close(chat_id)
            if not folder.path.exists():
                return
            lock = folder.try_lock()
            if lock is None:
                raise UserError("This chat is in use in another window. Close it there first.")
            folder.journal.unlink()
            lock.release()
            await to_thread.run_sync(folder.remove)

    async def aclose(self) -> None:
        for actor in self.actors:
            actor.cancel()
        for actor in self.actors:
            await self.close(actor.id)

    async def _load(self, folder: ChatFolder, cut_short: Ending = endings.CRASHED) -> ChatActor:
        lock = folder.try_lock()
        try:
            agent = await load_chat(
                self._project, folder, lock is not None, self._publish, cut_short
            )
        except BaseException:
            if lock is not None:
                lock.release()
            raise
        actor = ChatActor(agent, self)
        self._open[actor.id] = _OpenChat(actor, lock)
        return actor

    async def _close(self, chat_id: str) -> None:
        if (opened := self._open.pop(chat_id, None)) is None:
            return
        chat = opened.actor.chat
        with anyio.CancelScope(shield=True):
            await opened.actor.aclose()
        chat.recorder.close_journal()
        if opened.lock is not None:
            opened.lock.release()
            if chat.folder.is_unused():
                chat.folder.remove()
