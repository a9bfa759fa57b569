"""The buttons of rewind and review on the items of a transcript."""

from zengine_lsp.engine.record.file_history import FileHistory
from zengine_lsp.protocol.cards import Action

REWIND = Action(id="rewind", label="Rewind")
EDIT = Action(
    id="editMessage",
    label="Edit",
    detail="Rewinds the files and the chat to before this message, then runs the new one.",
    text_prompt="The message to run in its place",
)
FORK = Action(id="fork", label="Fork", detail="Opens a copy of the chat up to this message.")
REVIEW = Action(id="reviewChanges", label="Review changes")
RUN_CHECKS = Action(id="runChecks", label="Run the checks")
PROVE = Action(
    id="prove",
    label="Prove",
    detail="Runs the turn's tests on a copy of the project without its change.",
)
SHOW_TEST_CHANGES = Action(id="showTestChanges", label="Show test changes")
UNDO = Action(id="undoRewind", label="Undo")
EARLIER = Action(id="earlierChat", label="Open the chat as it was")

MESSAGE_ACTIONS = (REWIND, EDIT, FORK)
"""For the message that begins a turn."""


def receipt_actions(file_history: FileHistory, turn_id: str) -> tuple[Action, ...]:
    return (REVIEW, REWIND) if file_history.rows([turn_id]) else ()
