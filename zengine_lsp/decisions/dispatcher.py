"""Consults a chat's features. It alone knows of Off, Shadow and On."""

import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Generic, Literal, Protocol

import anyio
from anyio import to_thread
from pydantic import JsonValue

from zengine_lsp.config.decision_settings import FeatureId
from zengine_lsp.config.settings import Settings
from zengine_lsp.decisions.catalog import feature_class, import_features, modes_of
from zengine_lsp.decisions.consultation import Consultation
from zengine_lsp.decisions.feature import AdviceT, DecisionPoint, Feature, Memory, View, advisers_of
from zengine_lsp.decisions.service import DecisionService, Spawn
from zengine_lsp.decisions.trace import Decision, append_decision
from zengine_lsp.protocol.messages import ModelRequest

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


@dataclass(frozen=True)
class Advised(Generic[AdviceT]):
    source: str
    """Hand it back with a click. Nothing else may depend on it."""
    advice: AdviceT


@dataclass
class PassingMemory:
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
