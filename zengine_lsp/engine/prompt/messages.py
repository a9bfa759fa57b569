"""Passes the user's messages, and the engine's notes, to the model."""

from collections.abc import Sequence

from zengine_lsp.context import notes
from zengine_lsp.engine.plan.tracker import PlanTracker
from zengine_lsp.engine.prompt.attachments import (
    attached_content,
    label_of,
    mentioned_files,
    missing_mentions,
)
from zengine_lsp.engine.prompt.editor_context import Whereabouts, whereabouts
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
from zengine_lsp.store.records import Attached, Said
from zengine_lsp.text.wording import shortened


class MessageBuilder:
    """For one turn."""

    def __init__(
        self, turn: TurnState, tracker: PlanTracker, steering: MessageQueue, call_tool: InternalCall
    ) -> None:
        self._turn = turn
        self._agent = turn.agent
        self._tracker = tracker
        self._queue = steering
        self._call_tool = call_tool
        self._screened: set[tuple[str, str]] = set()

    def item_of(self, message: UserInput, steering: bool) -> UserItem:
        """The attachments of a message that begins a turn are kept, for when it is edited."""
        labels = [label_of(each, self._agent.workspace) for each in message.attachments]
        labels += self._whereabouts(message).labels
        item_id = new_id("user")
        if message.attachments and not steering:
            self._agent.recorder.record(
                Attached(message_id=item_id, attachments=message.attachments)
            )
        return UserItem(
            id=item_id,
            turn_id=self._turn.turn_id,
            text=message.text,
            attachments=tuple(labels),
            steering=steering,
            actions=() if steering else MESSAGE_ACTIONS,
        )

    async def objection_to(self, text: str) -> str | None:
        """Why a `UserPromptSubmit` hook keeps a message back, if one does."""
        outcome = await self._agent.hooks.prompt_submitted(text)
        if outcome.ends_chain:
            return outcome.halt or outcome.block or "It gave no reason."
        self._turn.notes += map(notes.from_hook, outcome.context)
        return None

    async def deliver_steering(self) -> None:
        await self._screen_steering()
        turn, plan = self._turn, self._tracker.plan
        queued = self._queue.take()
        if queued and not turn.done and all(step.tool == ANSWER for step in plan.steps):
            # The turn has only talked so far, so a plan for these words is still up front.
            self._tracker.update(plan.but(stage="drafting"))
        elif queued and plan.stage != "drafting":
            turn.notes.append(notes.STEERED)
            self._tracker.update(plan.but(stage="steered", was_steered=True))
        for message in queued:
            turn.ask_for(message.text)
            self._agent.recorder.record(ItemUpdated(item=self.item_of(message, steering=True)))
        await self.tell(*queued)

    async def tell(
        self, *messages: UserInput, before: Sequence[Content] = (), after: Sequence[Content] = ()
    ) -> None:
        """Add the engine's notes and the user's words to the message that is sent next."""
        agent, turn = self._agent, self._turn
        ended = (notes.job_ended(job.id, job.ending) for job in agent.chat.jobs.take_unreported())
        named = (
            note
            for each in messages
            for note in agent_reminders(each.text, agent.chat.setup.library)
        )
        places = (note for each in messages for note in self._whereabouts(each).notes)
        told = [*turn.notes, *ended, *named, *dict.fromkeys(places)]
        turn.notes.clear()
        content: list[Content] = [notes.tagged("\n\n".join(told))] if told else []
        content += before
        try:
            for message in messages:
                for name in missing_mentions(message.text, agent.workspace):
                    agent.recorder.notice(
                        f"@{name} was not attached: there is no such file.", "warning"
                    )
                files = [*message.attachments, *mentioned_files(message.text, agent.workspace)]
                content += await attached_content(turn, self._call_tool, files)
        finally:
            # The words are on screen already, so a cancel must not keep them from the history.
            content += [TextPart(text=each.text) for each in messages if each.text.strip()]
            content += after
            if content:
                agent.recorder.record(Said(content=tuple(content)))

    def _whereabouts(self, message: UserInput) -> Whereabouts:
        agent = self._agent
        return whereabouts(message.editor, agent.project.setup, agent.chat.permissions.may_read)

    async def _screen_steering(self) -> None:
        """Words stay in the queue while their hooks run, so that a cancel does not lose them."""
        state, recorder = self._agent.state, self._agent.recorder
        while new := [it for it in recorder.steering if (it.id, it.text) not in self._screened]:
            message = new[0]
            self._screened.add((message.id, message.text))
            if (reason := await self.objection_to(message.text)) is not None:
                self._queue.replace([each for each in state.queue if each.id != message.id])
                told = f'A hook blocked your message "{shortened(message.text, 200)}": {reason}'
                self._agent.recorder.notice(told, "warning")
