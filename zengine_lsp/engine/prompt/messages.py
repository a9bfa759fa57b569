"""Passes the user's messages, and the engine's notes, to the model."""

from collections.abc import Sequence

from zengine_lsp.context import notes
from zengine_lsp.engine.plan.tracker import PlanTracker
from zengine_lsp.engine.prompt.attachments import attached_content, label_of, mentioned_files
from zengine_lsp.engine.record.item_actions import MESSAGE_ACTIONS
from zengine_lsp.engine.record.queue import MessageQueue, UserInput
from zengine_lsp.engine.record.recorder import new_id
from zengine_lsp.engine.scopes.internal_calls import InternalCall
from zengine_lsp.engine.scopes.turn import TurnState
from zengine_lsp.extensions.listing import agent_reminders
from zengine_lsp.planning.plan import ANSWER
from zengine_lsp.protocol.events import ItemUpdated
from zengine_lsp.protocol.items import UserItem
from zengine_lsp.protocol.messages import Content, TextPart
from zengine_lsp.store.records import Said
from zengine_lsp.text.wording import shortened


class MessageBuilder:
    """For one turn."""

    def __init__(
        self, course: TurnState, executor: PlanTracker, steering: MessageQueue, errand: InternalCall
    ) -> None:
        self._course = course
        self._desk = course.desk
        self._executor = executor
        self._steering = steering
        self._errand = errand
        self._screened: set[tuple[str, str]] = set()

    def item_of(self, utterance: UserInput, steering: bool) -> UserItem:
        labels = [label_of(each, self._desk.workspace) for each in utterance.attachments]
        return UserItem(
            id=new_id("user"),
            turn_id=self._course.turn_id,
            text=utterance.text,
            attachments=tuple(labels),
            steering=steering,
            actions=() if steering else MESSAGE_ACTIONS,
        )

    async def objection_to(self, text: str) -> str | None:
        """Why a `UserPromptSubmit` hook keeps a message back, if one does."""
        outcome = await self._desk.hooks.prompt_submitted(text)
        if outcome.ends_chain:
            return outcome.halt or outcome.block or "It gave no reason."
        self._course.notes += map(notes.from_hook, outcome.context)
        return None

    async def deliver_steering(self) -> None:
        await self._screen_steering()
        course, plan = self._course, self._executor.plan
        queued = self._steering.take()
        if queued and not course.done and all(step.tool == ANSWER for step in plan.steps):
            # The turn has only talked so far, so a plan for these words is still up front.
            self._executor.update(plan.but(stage="drafting"))
        elif queued and plan.stage != "drafting":
            course.notes.append(notes.STEERED)
            self._executor.update(plan.but(stage="steered", was_steered=True))
        for utterance in queued:
            course.ask_for(utterance.text)
            self._desk.recorder.record(ItemUpdated(item=self.item_of(utterance, steering=True)))
        await self.tell(*queued)

    async def tell(
        self, *utterances: UserInput, before: Sequence[Content] = (), after: Sequence[Content] = ()
    ) -> None:
        """Add the engine's notes and the user's words to the message that is sent next."""
        desk, course = self._desk, self._course
        ended = (notes.job_ended(job.id, job.ending) for job in desk.jobs.take_unreported())
        named = (note for each in utterances for note in agent_reminders(each.text, desk.library))
        told = [*course.notes, *ended, *named]
        course.notes.clear()
        content: list[Content] = [notes.tagged("\n\n".join(told))] if told else []
        content += before
        try:
            for utterance in utterances:
                files = [*utterance.attachments, *mentioned_files(utterance.text, desk.workspace)]
                content += await attached_content(course, self._errand, files)
        finally:
            # The words are on screen already, so a cancel must not keep them from the history.
            content += [TextPart(text=each.text) for each in utterances if each.text.strip()]
            content += after
            if content:
                desk.recorder.record(Said(content=tuple(content)))

    async def _screen_steering(self) -> None:
        """Words stay in the queue while their hooks run, so that a cancel does not lose them."""
        state = self._desk.state
        while new := [each for each in state.queue if (each.id, each.text) not in self._screened]:
            message = new[0]
            self._screened.add((message.id, message.text))
            if (reason := await self.objection_to(message.text)) is not None:
                self._steering.replace([each for each in state.queue if each.id != message.id])
                told = f'A hook blocked your message "{shortened(message.text, 200)}": {reason}'
                self._desk.recorder.notice(told, "warning")
