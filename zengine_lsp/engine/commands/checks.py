"""`/checks`, `/prove` and the receipt's buttons: they look again at a turn that changed files."""

from typing import Literal

from zengine_lsp.engine.agent.openings import Recheck
from zengine_lsp.engine.commands.command import ChatControls, print_output, require_idle
from zengine_lsp.engine.record.item_actions import PROVE, RUN_CHECKS, SHOW_TEST_CHANGES
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.items import ReceiptItem
from zengine_lsp.text.markdown import fenced

RECEIPT_BUTTONS = (RUN_CHECKS.id, PROVE.id, SHOW_TEST_CHANGES.id)


async def checks(actor: ChatControls, argument: str) -> None:
    if argument:
        _show_test_changes(actor, _last_change(actor))
    else:
        _recheck(actor, "checks", _last_change(actor))


async def prove(actor: ChatControls, _argument: str) -> None:
    _recheck(actor, "prove", _last_change(actor))


def press_receipt_button(actor: ChatControls, turn_id: str, action: str) -> None:
    judged = actor.chat.state.checks.judged.get(turn_id)
    if judged is None:
        raise UserError(f"This item has no action {action!r}, or no longer has.")
    if action == SHOW_TEST_CHANGES.id:
        _show_test_changes(actor, judged.subject)
    else:
        _recheck(actor, "prove" if action == PROVE.id else "checks", judged.subject)


def _last_change(actor: ChatControls) -> str:
    state = actor.chat.state
    for item in reversed(state.items.values()):
        if isinstance(item, ReceiptItem) and item.turn_id is not None:
            # A chat from an older version has receipts, but no record of what they rest on.
            judged = state.checks.judged.get(item.turn_id)
            if judged is not None or (item.files and item.badge != "notApplicable"):
                return judged.subject if judged else item.turn_id
    raise UserError("No turn of this chat has changed a file yet.")


def _recheck(actor: ChatControls, task: Literal["checks", "prove"], subject: str) -> None:
    require_idle(actor.chat, task)
    if actor.chat.settings.verification.mode == "off":
        raise UserError(f'/{task} needs verification. Set `verification.mode` to "report".')
    actor.recheck(Recheck(task, subject))


def _show_test_changes(actor: ChatControls, subject: str) -> None:
    diff = next((each.test_diff for each in actor.chat.state.checks.about(subject)), "")
    text = "The turn removed, skipped or rewrote no test, and changed no check's settings."
    if diff:
        text = f"**Changes to existing tests and to checks**\n\n{fenced(diff, 'diff')}"
    print_output(actor.chat, text)
