"""One feature's questions at one seam, and what is traced of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import anyio

from zengine_lsp.config.decision_settings import DecisionSettings
from zengine_lsp.config.settings import Settings
from zengine_lsp.decisions.answers import Answer
from zengine_lsp.decisions.questions import DecisionQuestion, State
from zengine_lsp.decisions.runtime import AskChatModel
from zengine_lsp.decisions.runtimes import uses_chat_model
from zengine_lsp.decisions.service import DecisionService
from zengine_lsp.decisions.trace import Asked


@dataclass
class Consultation:
    service: DecisionService
    all_settings: Settings
    chat_model: AskChatModel
    conceal: Callable[[str], str]
    """Takes secrets out of a text that is to leave this computer."""
    in_background: bool
    since: float = field(default_factory=anyio.current_time)
    asked: list[Asked] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def settings(self) -> DecisionSettings:
        return self.all_settings.decisions

    @property
    def is_local(self) -> bool:
        return self.service.is_local(self.all_settings)

    async def ask(self, question: DecisionQuestion, /, **state: str) -> Answer:
        if self.in_background:
            began = anyio.current_time()
            await self.service.quiet()
            self.since += anyio.current_time() - began
        if not self.is_local or uses_chat_model(self.settings, question):
            state = {name: self.conceal(text) for name, text in state.items()}
        answer = await self.service.ask(
            question, state, self.all_settings, self.chat_model, self.since
        )
        self.asked.append(
            Asked(
                question=question.name,
                answer=answer.guess,
                confidence=round(answer.confidence, 3),
                abstained=answer.abstained,
                milliseconds=round((anyio.current_time() - self.since) * 1000, 1),
            )
        )
        return answer

    async def ask_each(self, question: DecisionQuestion, states: Sequence[State]) -> list[Answer]:
        if self.in_background:
            # One at a time, so that a turn never queues behind more than one of them.
            return [await self.ask(question, **state) for state in states]
        answers: dict[int, Answer] = {}

        async def ask_one(place: int) -> None:
            answers[place] = await self.ask(question, **states[place])

        async with anyio.create_task_group() as tasks:
            for place in range(len(states)):
                tasks.start_soon(ask_one, place)
        return [answers[place] for place in range(len(states))]

    def in_time(self) -> anyio.CancelScope:
        return anyio.CancelScope(deadline=self.since + self.settings.timeout_ms / 1000)

    def note(self, text: str) -> None:
        self.notes.append(text)
