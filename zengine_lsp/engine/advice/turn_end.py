"""The seams at which a turn stops, and after it has closed."""

import os
import time
from itertools import takewhile
from pathlib import Path

from zengine_lsp.decisions.seams.turn_end import STOP, TURN_END, ChangedFile, TurnEnd, TurnStop
from zengine_lsp.engine.advice.offers import open_offer
from zengine_lsp.engine.advice.own_files import scratch_or_moved
from zengine_lsp.engine.record.endings import Ending
from zengine_lsp.engine.scopes.turn import TurnState

_MOST_FILES = 500


async def advise_stop(turn: TurnState, ending: Ending) -> None:
    """Call it before the receipt is written."""
    agent, totals = turn.agent, turn.agent.state.turn
    if totals is None or not totals.changed or ending.outcome in ("cancelled", "interrupted"):
        return

    def view() -> TurnStop:
        paths = list(totals.changed)[:_MOST_FILES]
        gone = {path for path in paths if not os.path.lexists(path)}
        no_loss = gone & scratch_or_moved(turn) if gone else set()
        left = (Path(path) for path in paths if path not in no_loss)
        display = agent.workspace.display
        files = tuple(ChangedFile(it, display(it), str(it) in gone) for it in left)
        return TurnStop(files, agent.chat.unused_offers.kinds(time.time()))

    for each in await agent.chat.advisers.consult(STOP, view):
        if open_offer(agent.chat, each.source, each.advice.offer) and agent.chat.options.attended:
            agent.chat.unused_offers.add(each.advice.kinds, time.time())


def advise_turn_end(turn: TurnState) -> None:
    """Call it after the receipt is written. Nothing waits for it."""
    agent = turn.agent
    if not agent.chat.advisers.is_watched(TURN_END) or (view := _turn_end(turn)) is None:
        return

    async def consult() -> None:
        for each in await agent.chat.advisers.consult(TURN_END, lambda: view):
            agent.recorder.live.mood = (turn.turn_id, each.advice.mood)
            agent.recorder.refresh()

    agent.chat.background.start(consult)


def _turn_end(turn: TurnState) -> TurnEnd | None:
    latest_first = reversed(turn.agent.state.items.values())
    items = list(takewhile(lambda item: item.turn_id in (None, turn.turn_id), latest_first))
    receipt = next((item for item in items if item.kind == "receipt"), None)
    if receipt is None:
        return None
    calls = [item for item in items if item.kind == "tool" and item.tool != "Plan"]
    return TurnEnd(
        turn_id=turn.turn_id,
        outcome=receipt.outcome,
        badge=receipt.badge,
        text=next((item.text for item in items if item.kind == "assistant"), ""),
        calls=len(calls),
        failed=sum(call.status == "error" or call.went_badly for call in calls),
        refused=sum(call.status == "denied" for call in calls),
        files=len(receipt.files),
        rounds_before_edit=turn.rounds_before_edit,
    )
