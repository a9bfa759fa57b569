"""The queue of what the user has said and the model has not yet heard."""

from collections.abc import Sequence
from dataclasses import dataclass

from zengine_lsp.engine.record.recorder import Recorder, new_id
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.commands import Attachment
from zengine_lsp.protocol.events import QueueChanged
from zengine_lsp.protocol.status import QueuedMessage
from zengine_lsp.providers.encoding import well_formed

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


def joined(utterances: Sequence[UserInput]) -> UserInput:
    return UserInput(
        "\n\n".join(each.text for each in utterances),
        tuple(attachment for each in utterances for attachment in each.attachments),
    )


class MessageQueue:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._attachments: dict[str, tuple[Attachment, ...]] = {}

    def add(self, utterance: UserInput) -> None:
        message = QueuedMessage(id=new_id("queued"), text=utterance.text)
        self._attachments[message.id] = utterance.attachments
        self._recorder.record(QueueChanged(queue=(*self._recorder.state.queue, message)))

    def replace(self, wanted: Sequence[QueuedMessage]) -> None:
        """Only messages that still wait can be kept: the others have reached the model."""
        waiting = {message.id for message in self._recorder.state.queue}
        kept = {each.id: each for each in wanted if each.id in waiting and each.text.strip()}
        self._recorder.record(QueueChanged(queue=tuple(kept.values())))

    def take(self) -> list[UserInput]:
        """Empty the queue. The oldest comes first."""
        queue = self._recorder.state.queue
        taken = [UserInput(each.text, self._attachments.get(each.id, ())) for each in queue]
        self._attachments.clear()
        if queue:
            self._recorder.record(QueueChanged(queue=()))
        return taken
