"""Keeps a chat inside its model's window. The transcript is never shortened, only the history."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Literal

import anyio
from anyio import to_thread

from zengine_lsp.context import compaction, notes
from zengine_lsp.context.compaction import middle_cut
from zengine_lsp.context.sizes import Gauge
from zengine_lsp.engine.history.clearing import ClearingAdvice
from zengine_lsp.engine.history.markers import cleared_folder, save_and_mark
from zengine_lsp.engine.history.saving import Redacted
from zengine_lsp.engine.history.set_aside import retire_divider
from zengine_lsp.engine.history.summaries import write_summary
from zengine_lsp.engine.hooks import Hooks
from zengine_lsp.engine.record.recorder import Recorder, new_id
from zengine_lsp.engine.record.state import ChatState
from zengine_lsp.engine.record.status import gauge_of, model_of
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.events import ItemUpdated
from zengine_lsp.protocol.items import NoteItem
from zengine_lsp.protocol.messages import UserMessage
from zengine_lsp.providers.port import Connection
from zengine_lsp.store.chats import ChatFolder
from zengine_lsp.store.records import Summarised
from zengine_lsp.text.wording import tokens

_ROOM_AFTER_OVERFLOW = 0.7
_SMALLEST_WINDOW = 6000


class Compactor:
    def __init__(
        self,
        recorder: Recorder,
        folder: ChatFolder,
        hooks: Hooks,
        advice: ClearingAdvice | None,
        redacted: Redacted,
    ) -> None:
        self._recorder = recorder
        self._folder = folder
        self._hooks = hooks
        self._advice = advice
        self._redacted = redacted
        self._rewriting = anyio.Lock(fast_acquire=True)

    @property
    def _state(self) -> ChatState:
        return self._recorder.state

    def gauge(self) -> Gauge:
        return gauge_of(self._state, self._recorder.live)

    def fitted(self, text: str, results_to_come: int = 1, batch: int = 1) -> str:
        """Text for the model, cut if the window has no room for it, with the whole saved."""
        limit = compaction.allowance(self.gauge(), results_to_come, batch)
        if len(text) <= limit:
            return text
        advice = " The context window is small: use offset and limit."
        with suppress(UserError):
            advice += f" All is in {self._save(text)}"
        return middle_cut(text, limit, advice)

    async def _learn_window(self) -> None:
        """A chat with no past has nothing to lose, so its first request does not wait for this."""
        live = self._recorder.live
        if live.connection is not None and self._state.history.last_place:
            await live.connection.look_up(model_of(self._state, live, live.connection))

    async def make_room(self, connection: Connection, requests: Sequence[str]) -> None:
        """Call it before each request. `requests` are the user's words in the running turn."""
        await self._learn_window()
        async with self._rewriting:
            if self.gauge().is_assumed:
                # Should the chat not fit, the server will say so.
                return
            planned = self._planned()
            advised = None
            if self._advice is not None:
                folder = cleared_folder(self._folder)
                advised = await self._advice.in_place_of(planned, requests, self.gauge(), folder)
            # A clearing that only saves money is not worth a failed turn when the disk is full.
            with nullcontext() if planned else suppress(UserError):
                await self._clear(advised or planned, with_arguments=bool(advised))
            has_past = len(self._state.history.messages()) > 1
            if has_past and self.gauge().share > compaction.SUMMARISE_ABOVE:
                await self._summarise(connection, requests)

    async def relieve_overflow(
        self, connection: Connection, requests: Sequence[str], stated_window: int | None
    ) -> None:
        gauge, live = self.gauge(), self._recorder.live
        if stated_window is None and (gauge.share < 1 or gauge.is_assumed):
            # The server does not say what it takes, but it is less than this.
            model = model_of(self._state, live, connection)
            live.overflowed_at[model] = max(gauge.tokens, _SMALLEST_WINDOW)
        async with self._rewriting:
            if not await self._clear(self._planned()) or self.gauge().share > _ROOM_AFTER_OVERFLOW:
                await self._summarise(connection, requests)

    async def compact(self, connection: Connection, focus: str) -> None:
        """Summarise all that has been said, as the user asked."""
        await self._learn_window()
        async with self._rewriting:
            await self._summarise(connection, (), focus, kept=1)

    def _planned(self) -> frozenset[str]:
        history = self._state.history
        results = compaction.results_to_clear(history.messages(), history.cleared, self.gauge())
        return frozenset(result.call_id for result in results)

    async def _clear(self, call_ids: frozenset[str], with_arguments: bool = False) -> bool:
        if not call_ids:
            return False
        messages, keys = self._state.history.messages(), self._recorder.keys
        with self._saving():
            cleared = await save_and_mark(
                messages, call_ids, with_arguments, self._folder, keys, self._redacted
            )
        self._recorder.record(cleared)
        return True

    async def _summarise(
        self,
        connection: Connection,
        requests: Sequence[str],
        focus: str = "",
        kept: int | None = None,
    ) -> None:
        is_needed = kept is None
        trigger: Literal["auto", "manual"] = "auto" if is_needed else "manual"
        if (objection := await self._hooks.compacting(trigger, focus)) is not None:
            if not is_needed:
                raise UserError(f"A hook forbids it: {objection}")
            self._recorder.warn_once(f"A hook keeps the chat from being summarised: {objection}")
            return
        recorder, state, gauge = self._recorder, self._state, self.gauge()
        messages = state.history.messages()
        fitted = compaction.fitted_briefings(state.briefings, gauge)
        overhead = recorder.live.fixed_size + sum(map(len, (state.briefings | fitted).values()))
        kept = compaction.messages_to_keep(messages, gauge, overhead) if kept is None else kept
        older = list(messages[: len(messages) - kept])
        if kept == 1 and isinstance(last := messages[-1], UserMessage):
            older.append(UserMessage(results=last.results))
        briefings = state.briefing_texts
        passages = [each for each in compaction.passages(older) if each[1] not in briefings]
        if not passages:
            return
        recorder.set_activity("Summarising the chat so far")
        whole = "\n\n".join(f"{speaker}: {text}" for speaker, text in passages)
        saved = await to_thread.run_sync(self._save, whole)
        model = recorder.live.settings.model.fast or model_of(state, recorder.live, connection)
        written = await write_summary(
            recorder, connection, model, passages, focus, gauge, is_needed
        )
        said = middle_cut("\n\n".join(requests), gauge.characters(0.12))
        text = notes.summary(written, saved, said, state.steps, state.todos)
        retire_divider(recorder)
        recorder.record(Summarised(text=text, kept=kept, briefings=fitted))
        news = f"Earlier messages were summarised: {tokens(gauge.tokens)} tokens to about "
        divider = NoteItem(
            id=new_id("divider"),
            kind="divider",
            text=news + tokens(self.gauge().tokens),
            turn_id=state.turn.turn_id if state.turn else None,
        )
        recorder.record(ItemUpdated(item=divider))
        await self._hooks.compacted(trigger, written)

    def _save(self, text: str) -> Path:
        with self._saving():
            path = self._folder.new_artifact(".txt")
            path.write_text(self._recorder.keys.redact(text), encoding="utf-8", errors="replace")
        return path

    @contextmanager
    def _saving(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise UserError(
                f"What is cleared from the context cannot be saved in {self._folder.path}: "
                f"{error.strerror}. Make room there."
            ) from error
