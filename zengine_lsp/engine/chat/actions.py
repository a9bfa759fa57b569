"""What a press of a button does: on a card, an item of the transcript, a switch or an Inbox row."""

import shlex
from pathlib import Path
from typing import Protocol

from zengine_lsp.engine.commands.checks import RECEIPT_BUTTONS, press_receipt_button
from zengine_lsp.engine.commands.command import ChatControls
from zengine_lsp.engine.history.set_aside import INCLUDE, include_full_history
from zengine_lsp.engine.inbox import DISMISS
from zengine_lsp.engine.prompt.instructions import remember
from zengine_lsp.engine.record.item_actions import UNDO
from zengine_lsp.engine.rewind.controls import answer_rewind_card, press_item_button
from zengine_lsp.engine.views.decisions import FEATURE_SWITCHES, switch_feature
from zengine_lsp.engine.views.mcp import start_sign_in
from zengine_lsp.engine.worktrees import applying, discarding, undoing
from zengine_lsp.extensions.mcp.signing_in import SIGN_IN
from zengine_lsp.protocol.commands import Command, ResolveCard, Submit
from zengine_lsp.store.card_records import (
    ConfirmDiscard,
    ContinueTurn,
    PickRewindScope,
    PickRewindTurn,
    SettleApplyConflict,
    SettleConflict,
    SettleProbable,
    SignInToServer,
    Suggestion,
    TrustProject,
)
from zengine_lsp.store.records import Chosen


class Actor(ChatControls, Protocol):
    def continue_turn(self, answer: ResolveCard) -> None: ...

    async def handle(self, command: Command) -> None: ...


async def press(actor: Actor, button: ResolveCard) -> None:
    """The protocol gives every button the same form, so its owner is found by looking it up."""
    chat, owner = actor.chat, button.card_id
    if owner in chat.state.cards:
        await _answer_card(actor, button)
    elif owner in FEATURE_SWITCHES:
        switch_feature(chat, FEATURE_SWITCHES[owner], button.action)
    elif owner in chat.inbox.notices and button.action == DISMISS.id:
        del chat.inbox.notices[owner]
    elif button.action == INCLUDE.id:
        include_full_history(chat.recorder, chat.advisers, owner)
    elif button.action == UNDO.id and (notice := undoing.undoable_notice(chat, owner)):
        await undoing.undo(chat, notice)
    elif owner in chat.state.items and button.action in RECEIPT_BUTTONS:
        press_receipt_button(actor, chat.state.items[owner].turn_id or "", button.action)
    elif owner in chat.state.items:
        await press_item_button(actor, button)
    else:
        chat.cards.check(button)


async def _answer_card(actor: Actor, answer: ResolveCard) -> None:
    chat = actor.chat
    chat.cards.check(answer)
    match purpose := chat.cards.purpose_of(answer.card_id):
        case None:
            chat.cards.resolve(answer)
        case ContinueTurn():
            actor.continue_turn(answer)
        case TrustProject():
            chat.trust_cards.answer(answer)
            chat.reload_settings()
            await chat.setup.refresh_library()
        case PickRewindTurn() | PickRewindScope() | SettleConflict() | SettleProbable():
            await answer_rewind_card(actor, purpose, answer)
        case SettleApplyConflict():
            chat.cards.resolve(answer)
            await applying.answer_conflict(chat, purpose, answer.action)
        case ConfirmDiscard():
            chat.cards.resolve(answer)
            if answer.action == discarding.DISCARD.id:
                await discarding.discard_worktree(chat, is_confirmed=True)
        case SignInToServer():
            chat.cards.resolve(answer)
            if answer.action == SIGN_IN.id:
                start_sign_in(chat, purpose.server)
        case Suggestion():
            await _take_suggestion(actor, purpose, answer)


async def _take_suggestion(actor: Actor, suggestion: Suggestion, answer: ResolveCard) -> None:
    """A rule that cannot be saved leaves its card open."""
    chat = actor.chat
    if suggestion.rule is not None and answer.action != "dismiss":
        flag = "--local " if answer.action == "saveLocalRule" else ""
        path = await remember(chat, flag + suggestion.rule)
        chat.recorder.notice(f"Saved to {chat.workspace.display(path)}.", "good")
    chat.cards.resolve(answer)
    chat.advisers.click(suggestion.source, answer.action)
    if answer.action == "planMode":
        actor.choose(Chosen(mode="plan"))
    elif answer.action == "review":
        chat.unused_offers.clear()
        names = shlex.join(chat.workspace.display(Path(path)) for path in suggestion.files)

        async def review() -> None:
            await actor.idle()
            await actor.handle(Submit(chat_id=answer.chat_id, text=f"/review {names}"))

        chat.background.start(review)
