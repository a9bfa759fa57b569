"""The queue of what the user has said and the model has not yet heard."""

from collections.abc import Sequence
from dataclasses import dataclass

from zengine_lsp.engine.record.recorder import Recorder, new_id
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.commands import Attachment
from zengine_lsp.protocol.events import QueueChanged
from zengine_lsp.protocol.status import QueuedMessage
from zengine_lsp.providers.encoding import well_formed
from zengine_lsp.store.records import Attached

LONGEST_MESSAGE = 4_000_000
"""In characters: about what a window of a million tokens holds."""


@dataclass(frozen=True)
class UserInput:
    text: str
    attachments: tuple[Attachment, ...] = ()


def heard(text: str, attachments: tuple[Attachment, ...]) -> UserInput:
    """Raises `UserError` for a message that is empty or too long."""
    if len(text) > LONGEST_MESSAGE:
        raise UserError(
            f"The message is over {LONGEST_MESSAGE:,} characters. Save the text as a file, and "
            "name that."
        )
    if not text.strip() and not attachments:
        raise UserError("The message is empty. Type what you want done.")
    return UserInput(well_formed(text.strip()), attachments)


def joined(messages: Sequence[UserInput]) -> UserInput:
    return UserInput(
        "\n\n".join(each.text for each in messages),
        tuple(attachment for each in messages for attachment in each.attachments),
    )


class MessageQueue:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder

    def add(self, message: UserInput) -> None:
        queued = QueuedMessage(id=new_id("queued"), text=message.text)
        if message.attachments:
            self._recorder.record(Attached(message_id=queued.id, attachments=message.attachments))
        self._recorder.record(QueueChanged(queue=(*self._recorder.state.queue, queued)))

    def replace(self, wanted: Sequence[QueuedMessage]) -> None:
        """Only messages that still wait can be kept: the others have reached the model."""
        waiting = {message.id for message in self._recorder.state.queue}
        kept = {each.id: each for each in wanted if each.id in waiting and each.text.strip()}
        self._recorder.record(QueueChanged(queue=tuple(kept.values())))

    def take(self) -> list[UserInput]:
        """Empty the queue. The oldest comes first."""
        state = self._recorder.state
        taken = [UserInput(each.text, state.attachments.get(each.id, ())) for each in state.queue]
        if taken:
            self._recorder.record(QueueChanged(queue=()))
        return taken
