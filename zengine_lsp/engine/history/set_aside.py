"""Sets earlier exchanges aside as advised, and brings them back when the user asks."""

import logging
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from pathlib import Path

from anyio import to_thread

from zengine_lsp.context import notes
from zengine_lsp.context.compaction import middle_cut, text_of
from zengine_lsp.context.exchanges import Exchange
from zengine_lsp.context.outline import NamePicker
from zengine_lsp.decisions.dispatcher import Dispatcher
from zengine_lsp.decisions.seams.pressure import PRESSURE
from zengine_lsp.decisions.seams.turn_start import Past
from zengine_lsp.engine.history.failures import failures_in
from zengine_lsp.engine.history.saving import Redacted, readable_messages, texts_in
from zengine_lsp.engine.record.recorder import Recorder, new_id
from zengine_lsp.engine.record.results import item_id_of
from zengine_lsp.engine.record.state import ChatState
from zengine_lsp.engine.record.status import gauge_of, prompt_cache_of
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.cards import Action
from zengine_lsp.protocol.events import ItemUpdated
from zengine_lsp.protocol.items import NoteItem, ToolItem
from zengine_lsp.secrets.keys import ApiKeys
from zengine_lsp.store.view_records import SetAside
from zengine_lsp.text.wording import counted, tokens

INCLUDE = Action(id="includeFullHistory", label="Include full history")
_INCLUDED = "Full history included for this task"
_FILES_IN_A_LINE = 4
_LONGEST_ANSWER = 2000
_NAMES_OF_ONE, _NAMES_OF_ALL = 3000, 12_000
"""In characters."""
_NAMES_SHARE = 0.2
_NAMES_SHARE_OF_THE_WINDOW = 0.03

logger = logging.getLogger(__name__)


def past_of(recorder: Recorder, advisers: Dispatcher, root: Path) -> Past:
    state = recorder.state
    return Past(
        exchanges=state.history.exchanges(state.briefing_texts),
        root=root,
        failing_turns=frozenset(item.turn_id or "" for item in failures_in(state).calls),
        has_open_todos=any(todo.status != "completed" for todo in state.todos),
        follows_summary=state.history.follows_summary,
        is_cleared_for_cost=advisers.may_advise(PRESSURE),
        prompt_cache=partial(prompt_cache_of, state, recorder.live),
    )


async def narrow(
    recorder: Recorder,
    artifacts: Path,
    root: Path,
    source: str,
    aside: Sequence[Exchange],
    redacted: Redacted,
) -> None:
    """Anything unexpected leaves the history as it is."""
    state = recorder.state
    try:
        await to_thread.run_sync(_save, aside, artifacts, recorder.keys)
    except OSError:
        logger.exception("Exchanges could not be set aside")
        return
    names = await _names_of(aside, artifacts, recorder, redacted)
    turn_ids = tuple(each.opening.turn_id for each in aside)
    if not {each.opening.turn_id for each in state.history.exchanges(())}.issuperset(turn_ids):
        return
    size = gauge_of(state, recorder.live).tokens_in(sum(each.size for each in aside))
    news = f"{counted(len(aside), 'earlier exchange')} ({tokens(size)} tokens) set aside"
    divider = NoteItem(
        id=new_id("divider"),
        kind="divider",
        text=f"{news} for this task" if aside else _INCLUDED,
        turn_id=state.turn.turn_id if state.turn else None,
        actions=(INCLUDE,) if aside else (),
    )
    typed = {item.text for item in state.items.values() if item.kind == "user"}
    lines = (
        line
        for each in aside
        for line in _lines(each, names[each.opening.turn_id], typed, state, root)
    )
    index = notes.set_aside(artifacts, lines)
    retire_divider(recorder)
    recorder.record(
        SetAside(
            turn_ids=turn_ids, index=index, in_order=True, divider_id=divider.id, source=source
        )
    )
    recorder.record(ItemUpdated(item=divider))


def include_full_history(recorder: Recorder, advisers: Dispatcher, divider_id: str) -> None:
    aside = recorder.state.aside
    if aside is None or aside.divider_id != divider_id:
        raise UserError("Nothing is set aside here any more. Use the latest divider, if any.")
    retire_divider(recorder, _INCLUDED)
    recorder.record(SetAside())
    advisers.click(aside.source, INCLUDE.id)


def retire_divider(recorder: Recorder, text: str | None = None) -> None:
    """Takes its button away. Call it before what is set aside changes."""
    aside = recorder.state.aside
    divider = recorder.state.items.get(aside.divider_id or "") if aside else None
    if isinstance(divider, NoteItem):
        retired = divider.model_copy(update={"actions": (), "text": text or divider.text})
        recorder.record(ItemUpdated(item=retired))


def _file_name(exchange: Exchange) -> str:
    return f"task-view-turn-{exchange.opening.number}.txt"


def _save(exchanges: Sequence[Exchange], artifacts: Path, keys: ApiKeys) -> None:
    artifacts.mkdir(parents=True, exist_ok=True)
    for exchange in exchanges:
        path = artifacts / _file_name(exchange)
        if exchange.is_aside and path.exists():
            continue
        whole = "\n\n".join(readable_messages(exchange.messages, artifacts))
        path.write_text(keys.redact(whole), encoding="utf-8", errors="replace")


async def _names_of(
    aside: Sequence[Exchange], artifacts: Path, recorder: Recorder, redacted: Redacted
) -> dict[str, str]:
    """Some names from the work of each exchange, by its turn. The latest get the room first."""
    gauge = gauge_of(recorder.state, recorder.live)
    # The last results of a turn that ended early were never screened for secrets.
    works = [recorder.keys.redact("\n".join(texts_in(each.messages[1:-1]))) for each in aside]
    texts = await redacted(works)

    def pick() -> dict[str, str]:
        # Exchanges that stay may be cleared later, so only the index itself counts as in view.
        names = NamePicker(
            text for each in aside for text in (each.opening.request, _last_words(each))
        )
        names.note(str(artifacts))
        room, picked = min(_NAMES_OF_ALL, gauge.characters(_NAMES_SHARE_OF_THE_WINDOW)), {}
        for exchange, text in zip(reversed(aside), reversed(texts), strict=True):
            taken = names.take(text, min(room, _NAMES_OF_ONE, int(len(text) * _NAMES_SHARE)))
            picked[exchange.opening.turn_id] = taken
            room -= len(taken)
        return picked

    return await to_thread.run_sync(pick)


def _last_words(exchange: Exchange) -> str:
    return middle_cut(exchange.answer, _LONGEST_ANSWER)


def _lines(
    exchange: Exchange, names: str, typed: Collection[str], state: ChatState, root: Path
) -> Iterator[str]:
    """All that the user said or chose stays word for word, as any of it may be a rule."""
    request, files = exchange.opening.request, exchange.files(root)[:_FILES_IN_A_LINE]
    yield f"\n{_file_name(exchange)}" + (f", about {', '.join(files)}" if files else "")
    yield f"The user said: {request}"
    for message in (each for each in exchange.messages[1:] if each.role == "user"):
        for result in message.results:
            item = state.items.get(item_id_of(result.call_id))
            if isinstance(item, ToolItem) and (
                item.tool == "AskUserQuestion" or item.status == "denied"
            ):
                yield f"{item.tool} {item.title}: {text_of(result.content)}"
        texts = (part.text for part in message.content if part.type == "text")
        yield from (f"The user added: {text}" for text in texts if text in typed)
    if exchange.answer:
        yield f"Your last words: {_last_words(exchange)}"
    if names:
        yield f"Names in it: {names}"
