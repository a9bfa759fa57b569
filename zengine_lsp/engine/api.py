"""The chats of one workspace: opening, forking, listing, closing and deleting them."""

import gc
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cached_property, partial

import anyio
from anyio import to_thread
from anyio.abc import TaskGroup
from filelock import BaseFileLock

from zengine_lsp.config.settings import Settings
from zengine_lsp.engine.agent.receipt import close_turn
from zengine_lsp.engine.calls.toolset import fixed_sizes, prepare_specs
from zengine_lsp.engine.changes.recovery import recover_changes
from zengine_lsp.engine.chat.actor import IN_USE, ChatActor
from zengine_lsp.engine.record import endings
from zengine_lsp.engine.record.recorder import Publish, Recorder, new_id
from zengine_lsp.engine.record.replay import replay
from zengine_lsp.engine.record.status import UNTITLED, LiveStatus
from zengine_lsp.engine.rewind.rewind import message_of, recut, tell_of_remains
from zengine_lsp.engine.scopes.chat import Desk
from zengine_lsp.engine.scopes.preloading import preload_turn
from zengine_lsp.engine.scopes.project import Host
from zengine_lsp.engine.scopes.trust import offer_trust
from zengine_lsp.engine.views.export import export_chat
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.events import CardClosed, ItemUpdated, Noted
from zengine_lsp.protocol.items import NoteItem
from zengine_lsp.protocol.queries import ExportedChat
from zengine_lsp.protocol.status import ChatSummary
from zengine_lsp.store.chats import ChatFolder, ChatStore
from zengine_lsp.store.checkpoint_records import ChatCut, CutUndone
from zengine_lsp.store.records import Drafted, Titled
from zengine_lsp.text.wording import counted


@dataclass(frozen=True)
class _Open:
    chat: ChatActor
    lock: BaseFileLock | None


@asynccontextmanager
async def run_engine(host: Host, publish: Publish) -> AsyncIterator["Engine"]:
    """On the way out, every turn is cancelled and every chat is closed."""
    failure: Exception | None = None
    async with anyio.create_task_group() as tasks:
        engine = Engine(host, publish, tasks)
        try:
            yield engine
        except Exception as error:
            # Raised outside the task group, so that it is not wrapped in an exception group.
            failure = error
        finally:
            with anyio.CancelScope(shield=True):
                await engine.aclose()
    if failure is not None:
        raise failure


class Engine:
    def __init__(self, host: Host, publish: Publish, tasks: TaskGroup) -> None:
        self.host = host
        host.background.tasks = tasks
        host.mcp.open(tasks)
        self._publish = publish
        self._tasks = tasks
        self._open: dict[str, _Open] = {}
        self._indexing = anyio.CancelScope()
        self._opening = anyio.Lock(fast_acquire=True)

    @cached_property
    def _store(self) -> ChatStore:
        """Made on first use, as a language server learns its root after it has started."""
        return ChatStore(self.host.folders.data, self.host.workspace.root)

    @property
    def chats(self) -> list[ChatActor]:
        return [each.chat for each in self._open.values()]

    def start_indexing(self, progress: Callable[[int, int], None] = lambda *_: None) -> None:
        """Call it once the roots are known. The index stays current until the engine closes."""

        async def keep_current() -> None:
            with self._indexing:
                await self.host.index.run(progress)

        self._tasks.start_soon(keep_current)

    def warm_up(self) -> None:
        """Call it once the roots are known, so that the first turn finds everything running."""
        configuration = self.host.configuration()
        settings = configuration.settings
        if configuration.is_usable:
            self.host.start_services(settings)
        self.host.background.start(partial(self._settle_in, settings))

    async def _settle_in(self, settings: Settings) -> None:
        await to_thread.run_sync(preload_turn, settings)
        await prepare_specs()
        await self.host.ready()
        # The libraries stay, and a collection that went through them would be a long pause.
        gc.freeze()

    def chat(self, chat_id: str) -> ChatActor:
        if chat_id not in self._open:
            raise UserError(f"The chat {chat_id!r} is not open. Open it first.")
        return self._open[chat_id].chat

    async def open(self, chat_id: str | None = None) -> ChatActor:
        """A chat that another window has is opened to read. Opening it again tries for the lock."""
        async with self._opening:
            if chat_id is None:
                return await self._load(self._store.create())
            if chat_id in self._open and self._open[chat_id].lock is not None:
                return self.chat(chat_id)
            await self._close(chat_id)
            return await self._load(self._store.find(chat_id))

    async def fork(self, chat_id: str) -> ChatActor:
        async with self._opening:
            folder = await to_thread.run_sync(self._store.create, self._store.find(chat_id))
            chat = await self._load(folder, endings.FORKED)
        recorder, title = chat.desk.recorder, chat.desk.state.title or UNTITLED
        divider = NoteItem(id=new_id("divider"), kind="divider", text=f"Forked from {title}")
        recorder.record(ItemUpdated(item=divider))
        recorder.record(Titled(title=f"{title} (fork)"))
        recorder.record(Drafted())
        return chat

    async def summaries(self, query: str = "") -> list[ChatSummary]:
        phases = {chat.id: chat.desk.recorder.status.phase for chat in self.chats}
        return [
            summary.model_copy(update={"phase": phases.get(summary.chat_id, "idle")})
            for summary in await to_thread.run_sync(self._store.summaries, query)
        ]

    async def export(self, chat_id: str) -> ExportedChat:
        """A chat that is closed stays so, and none of its hooks runs."""
        if chat_id in self._open:
            return await export_chat(self.chat(chat_id).desk.state, self.host.secrets)
        state, _ = await to_thread.run_sync(replay, self._store.find(chat_id).journal)
        return await export_chat(state, self.host.secrets)

    async def close(self, chat_id: str) -> None:
        async with self._opening:
            await self._close(chat_id)

    async def delete(self, chat_id: str) -> None:
        async with self._opening:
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
        self._indexing.cancel()
        for chat in self.chats:
            chat.cancel()
        for chat in self.chats:
            await self.close(chat.id)
        await self.host.aclose()

    async def _load(
        self, folder: ChatFolder, cut_short: endings.Ending = endings.CRASHED
    ) -> ChatActor:
        await prepare_specs()
        lock = folder.try_lock()
        try:
            state, damaged = await to_thread.run_sync(replay, folder.journal)
            journal = folder.open_journal() if lock is not None else None
        except BaseException:
            if lock is not None:
                lock.release()
            raise
        configuration = self.host.configuration()
        moment = LiveStatus(configuration.settings, read_only=lock is None)
        recorder = Recorder(folder.chat_id, state, moment, journal, self._publish)
        desk = Desk(self.host, folder, recorder, configuration, self._tasks)
        moment.fixed_size = sum(fixed_sizes(desk).values())
        if lock is None:
            for card_id in list(state.cards):
                state.apply(CardClosed(card_id=card_id))
            recorder.notice(IN_USE, "warning")
        else:
            await recover_changes(desk)
            _mend(desk, damaged, cut_short)
            offer_trust(desk)
            desk.hooks.session_started("resume" if state.title else "startup")
        chat = ChatActor(desk, self._tasks)
        desk.background.start(desk.connect)
        self._open[chat.id] = _Open(chat, lock)
        return chat

    async def _close(self, chat_id: str) -> None:
        if chat_id not in self._open:
            return
        opened = self._open.pop(chat_id)
        desk = opened.chat.desk
        with anyio.CancelScope(shield=True):
            await opened.chat.aclose()
        journal, desk.recorder.journal = desk.recorder.journal, None
        if journal is not None and opened.lock is not None:
            journal.close()
            opened.lock.release()
            if desk.folder.is_unused():
                desk.folder.remove()


def _mend(desk: Desk, damaged: int, cut_short: endings.Ending) -> None:
    """Finish what the last owner left open."""
    if desk.state.turn is not None:
        close_turn(desk, cut_short)
    # The damaged lines stay in the file. The item's id keeps the news from being told twice.
    item_id = f"damaged-{damaged}"
    if damaged and item_id not in desk.state.items:
        text = f"{counted(damaged, 'damaged record')} could not be read. The rest is whole."
        item = NoteItem(id=item_id, kind="notice", text=text, tone="warning")
        desk.recorder.record(Noted(type="notice", text=text, item=item))


async def fork(
    engine: Engine, chat_id: str, turn_id: str | None = None, cut_id: str | None = None
) -> ChatActor:
    chat = await engine.fork(chat_id)
    desk = chat.desk
    divider = next(reversed(desk.state.items.values()))
    try:
        if turn_id is not None:
            message_of(desk, turn_id)
            dropped = desk.state.ledger.turns_from(turn_id)
            await recut(desk, ChatCut(id=new_id("fork"), turn_id=turn_id))
            tell_of_remains(desk, dropped)
        elif cut_id is not None:
            await recut(desk, CutUndone(id=cut_id))
    except UserError:
        await engine.delete(chat.id)
        raise
    if divider.id not in desk.state.items:
        desk.recorder.record(ItemUpdated(item=divider))
    return chat
