"""Consults a chat's features, and traces their questions. It alone knows of Off, Shadow and On."""

import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Generic, Literal, Protocol

import anyio
from anyio import to_thread
from msgspec import Struct, field
from pydantic import JsonValue

from zengine_lsp.config.decision_settings import DecisionSettings, FeatureId
from zengine_lsp.config.settings import Settings
from zengine_lsp.decisions.answers import Answer
from zengine_lsp.decisions.catalog import feature_class, import_features, is_any_in_use, modes_of
from zengine_lsp.decisions.feature import AdviceT, DecisionPoint, Feature, Memory, View, advisers_of
from zengine_lsp.decisions.questions import DecisionQuestion, State
from zengine_lsp.decisions.runtime import AskChatModel
from zengine_lsp.decisions.runtimes import uses_chat_model
from zengine_lsp.decisions.service import DecisionService, Spawn
from zengine_lsp.decisions.trace import Asked, Decision, append_decision
from zengine_lsp.protocol.messages import ModelRequest


class Consultation(Struct):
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
        self.service.demand(self.all_settings)
        waited_until = await self.service.loaded()
        self.since = max(self.since, waited_until)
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


_Mode = Literal["shadow", "on"]
_MOST_WAITING = 64

logger = logging.getLogger(__name__)


class DecisionHost(Protocol):
    """What the dispatcher needs of its chat."""

    @property
    def settings(self) -> Settings: ...

    def memory_of(self, feature: str) -> Memory:
        """Returns a memory for the feature that is stored in the chat's journal."""

    async def ask_chat_model(self, request: ModelRequest) -> str: ...

    def conceal(self, text: str) -> str: ...


class Advised(Struct, Generic[AdviceT], frozen=True):
    source: str
    """Hand it back with a click. Nothing else may depend on it."""
    advice: AdviceT


class PassingMemory(Struct):
    """A feature's memory that is lost when the chat is closed."""

    values: dict[str, JsonValue] = field(default_factory=dict)

    def get(self, key: str) -> Any:
        return self.values.get(key)

    def keep(self, key: str, value: JsonValue) -> None:
        self.values[key] = value


class Dispatcher:
    def __init__(
        self, service: DecisionService, chat: DecisionHost, trace: Path, spawn: Spawn
    ) -> None:
        self.trace = trace
        self._service = service
        self._chat = chat
        self._spawn = spawn
        self._features: dict[tuple[FeatureId, _Mode], Feature] = {}
        self._joined: dict[DecisionPoint[Any, Any], list[tuple[FeatureId, _Mode]]] = {}
        self._joined_for: Settings | None = None
        self._waiting: deque[Callable[[], Awaitable[object]]] = deque(maxlen=_MOST_WAITING)
        self._drained: anyio.Event | None = None

    async def load(self) -> None:
        """Import the features in a thread, which their first seam would do on the event loop."""
        if (settings := self._chat.settings) is not self._joined_for:
            await to_thread.run_sync(import_features, settings)

    def start_model(self) -> None:
        """Begin a load that was put off, so that a later question need not wait for it."""
        if is_any_in_use(settings := self._chat.settings):
            self._service.demand(settings)

    def is_watched(self, seam: DecisionPoint[Any, Any]) -> bool:
        """Whether any feature would look at a view of this seam."""
        return bool(self._at(seam))

    def may_advise(self, seam: DecisionPoint[Any, Any]) -> bool:
        """Whether advice can come back. Work that the model would notice must depend on this."""
        return any(mode == "on" for _, mode in self._at(seam))

    async def consult(
        self, seam: DecisionPoint[View, AdviceT], make_view: Callable[[], View]
    ) -> list[Advised[AdviceT]]:
        """The advice to act on, in the catalog's order. The view must not change later."""
        joined = self._at(seam)
        if not joined:
            return []
        view = make_view()
        for feature, mode in joined:
            if mode == "shadow":
                self._queue(partial(self._run, feature, mode, seam, view))
        acting = [feature for feature, mode in joined if mode == "on"]
        if not acting:
            return []
        await self._service.loaded()
        given: dict[FeatureId, AdviceT | None] = {}

        async def run(feature: FeatureId) -> None:
            given[feature] = await self._run(feature, "on", seam, view)

        with self._service.turn_waiting():
            async with anyio.create_task_group() as tasks:
                for feature in acting:
                    tasks.start_soon(run, feature)
        return [Advised(each, advice) for each in acting if (advice := given.get(each))]

    def click(self, source: str, action: str) -> None:
        for feature in modes_of(self._chat.settings):
            if feature == source:
                self._feature(feature, "on").clicked(action)
        decision = Decision(at=time.time(), feature=source, mode="on", seam="user", click=action)
        append_decision(self.trace, decision)

    async def settled(self) -> None:
        """Waits until all queued consultations of features in Shadow mode have run."""
        if self._drained is not None:
            await self._drained.wait()

    def _at(self, seam: DecisionPoint[Any, Any]) -> list[tuple[FeatureId, _Mode]]:
        settings = self._chat.settings
        if settings is not self._joined_for:
            self._joined, self._joined_for = {}, settings
            for feature, mode in modes_of(settings).items():
                if mode != "off":
                    for joined in advisers_of(feature_class(feature)):
                        self._joined.setdefault(joined, []).append((feature, mode))
        return self._joined.get(seam, [])

    def _feature(self, feature: FeatureId, mode: _Mode) -> Feature:
        if (feature, mode) not in self._features:
            memory = self._chat.memory_of(feature) if mode == "on" else PassingMemory()
            self._features[feature, mode] = feature_class(feature)(memory)
        return self._features[feature, mode]

    async def _run(
        self, feature: FeatureId, mode: _Mode, seam: DecisionPoint[View, AdviceT], view: View
    ) -> AdviceT | None:
        chat = self._chat
        oracle = Consultation(
            self._service, chat.settings, chat.ask_chat_model, chat.conceal, mode == "shadow"
        )
        advice: AdviceT | None = None
        try:
            instance = self._feature(feature, mode)
            advice = await advisers_of(type(instance))[seam](instance, view, oracle)
        except Exception as error:
            logger.exception("The feature %s failed", feature)
            oracle.note(f"abstained after an error of its own: {type(error).__name__}")
        if advice is not None or oracle.asked or oracle.notes:
            decision = Decision(
                at=time.time(),
                feature=feature,
                mode=mode,
                seam=seam.name,
                asked=tuple(oracle.asked),
                advice=chat.conceal(advice.summary) if advice else None,
                notes=tuple(map(chat.conceal, oracle.notes)),
            )
            append_decision(self.trace, decision)
        return advice

    def _queue(self, work: Callable[[], Awaitable[object]]) -> None:
        """Queues a consultation in Shadow mode.

        They run in order, and a full queue drops the oldest.
        """
        self._waiting.append(work)
        if self._drained is None:
            self._drained = anyio.Event()
            self._spawn(partial(self._drain, self._drained))

    async def _drain(self, drained: anyio.Event) -> None:
        try:
            while self._waiting:
                await self._service.quiet()
                await self._waiting.popleft()()
        finally:
            self._drained = None
            drained.set()
