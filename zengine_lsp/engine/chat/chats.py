"""A project's open chats: opening, forking, closing and deleting them."""

import anyio
from anyio import to_thread
from filelock import BaseFileLock
from msgspec import Struct

from zengine_lsp.engine.chat.actor import ChatActor
from zengine_lsp.engine.chat.loading import load_chat
from zengine_lsp.engine.record import endings
from zengine_lsp.engine.record.endings import Ending
from zengine_lsp.engine.record.recorder import Publish, new_id
from zengine_lsp.engine.record.status import UNTITLED
from zengine_lsp.engine.scopes.project import Project
from zengine_lsp.engine.worktrees import lifecycle, retiring
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.events import ItemUpdated
from zengine_lsp.protocol.items import NoteItem
from zengine_lsp.secrets.fingerprints import recall
from zengine_lsp.store.chats import ChatFolder
from zengine_lsp.store.records import Drafted, Titled
from zengine_lsp.workspace.worktrees.worktree import Worktree


class _OpenChat(Struct, frozen=True):
    actor: ChatActor
    lock: BaseFileLock | None
    """None for a chat that another window has, and this one may only read."""


class OpenChats:
    def __init__(self, project: Project, publish: Publish) -> None:
        self._project = project
        self._publish = publish
        self._open: dict[str, _OpenChat] = {}
        self._in_order = anyio.Lock(fast_acquire=True)

    @property
    def actors(self) -> list[ChatActor]:
        return [each.actor for each in self._open.values()]

    @property
    def projects(self) -> list[Project]:
        """The user's checkout, and the worktree of each open chat that has one."""
        return list(dict.fromkeys([self._project, *(each.chat.project for each in self.actors)]))

    def find(self, chat_id: str) -> ChatActor | None:
        return self._open[chat_id].actor if chat_id in self._open else None

    async def open(self, chat_id: str | None = None) -> ChatActor:
        """A chat that another window has is opened to read. Opening it again tries for the lock."""
        async with self._in_order:
            if chat_id is None:
                folder = self._project.chats.create()
                actor = await self._load(folder, folder.try_lock())
                actor.start_in_last_mode()
                return actor
            if chat_id in self._open and self._open[chat_id].lock is not None:
                return self._open[chat_id].actor
            await self._close(chat_id)
            folder = self._project.chats.find(chat_id)
            return await self._load(folder, folder.try_lock())

    async def open_in_worktree(self) -> ChatActor:
        """A new chat, in a copy of the checkout as it is now."""
        place = await lifecycle.new_worktree_place(self._project)
        async with self._in_order:
            # A window that was killed has left the worktrees of the chats that it never used.
            for unused in await to_thread.run_sync(self._project.chats.unused):
                if unused.worktree() and (lock := unused.try_lock()):
                    await self._release(unused, lock)
            folder = self._project.chats.create(worktree=place)
            lock = folder.try_lock()
            try:
                await lifecycle.create(lifecycle.worktree_at(place, self._project), self._project)
            except BaseException:
                if lock is not None:
                    lock.release()
                folder.remove()
                raise
            actor = await self._load(folder, lock)
            actor.start_in_last_mode()
            return actor

    async def fork(
        self, chat_id: str, turn_id: str | None = None, cut_id: str | None = None
    ) -> ChatActor:
        """Copy a chat: all of it, up to a turn, or as it was before a rewind. No file changes."""
        from zengine_lsp.engine.rewind.rewind import cut_fork

        async with self._in_order:
            original = self._project.chats.find(chat_id)
            if original.worktree() is not None:
                raise UserError(
                    "A chat in a worktree cannot be forked, as both would work in the same files. "
                    "Apply it, and start another from there."
                )
            folder = await to_thread.run_sync(self._project.chats.create, original)
            actor = await self._load(folder, folder.try_lock(), endings.FORKED)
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

    async def leave(self, chat_id: str) -> bool:
        """Close the chat if it was never used. Returns whether it is closed."""
        async with self._in_order:
            if (actor := self.find(chat_id)) is not None and not actor.is_unused:
                return False
            await self._close(chat_id)
            return True

    async def delete(self, chat_id: str) -> None:
        async with self._in_order:
            folder = self._project.chats.find(chat_id)
            if worktree := self._worktree_of(folder):
                await retiring.require_no_work(worktree)
            await self._close(chat_id)
            if not folder.path.exists():
                return
            lock = folder.try_lock()
            if lock is None:
                raise UserError("This chat is in use in another window. Close it there first.")
            try:
                if worktree is not None:
                    await retiring.retire(worktree, self._keep_days)
                folder.journal.unlink()
            finally:
                lock.release()
            await to_thread.run_sync(folder.remove)

    async def aclose(self) -> None:
        for actor in self.actors:
            actor.shut_down()
        for actor in self.actors:
            await self.close(actor.id)

    @property
    def _keep_days(self) -> int:
        return self._project.setup.load().settings.checkpoints.keep_days

    def _worktree_of(self, folder: ChatFolder) -> Worktree | None:
        place = folder.worktree()
        return lifecycle.worktree_at(place, self._project) if place else None

    async def _load(
        self, folder: ChatFolder, lock: BaseFileLock | None, cut_short: Ending = endings.CRASHED
    ) -> ChatActor:
        worktree = self._worktree_of(folder)
        project = self._project.for_worktree(worktree) if worktree else self._project
        try:
            agent = await load_chat(project, folder, lock is not None, self._publish, cut_short)
        except BaseException:
            if lock is not None:
                lock.release()
            raise
        if worktree is not None and worktree.exists:
            project.start_indexing()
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
            if chat.project is not self._project:
                chat.project.diagnostics.clear()
                await chat.project.aclose()
            if opened.lock is not None:
                await self._release(chat.folder, opened.lock)
                await to_thread.run_sync(chat.folder.update_index, recall)

    async def _release(self, folder: ChatFolder, lock: BaseFileLock) -> None:
        """A chat in which nothing happened is not kept, and neither is its worktree."""
        try:
            if folder.is_unused() and (worktree := self._worktree_of(folder)):
                await retiring.drop_unused(folder, worktree, self._keep_days)
        finally:
            lock.release()
        if folder.is_unused():
            folder.remove()
