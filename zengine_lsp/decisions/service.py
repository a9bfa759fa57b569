"""Answers questions for all chats of a process: it loads a runtime, queues for it, and caches."""

import hashlib
import json
import logging
import math
from collections.abc import Callable, Coroutine, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import anyio
from cachetools import LRUCache
from msgspec import Struct, field

from zengine_lsp.config.settings import Settings
from zengine_lsp.decisions.answers import Answer, Chances, answer_from
from zengine_lsp.decisions.questions import DecisionQuestion, State
from zengine_lsp.decisions.runtime import AskChatModel, NoAnswerError, Runtime, RuntimeContext
from zengine_lsp.decisions.runtimes import identity_of, open_runtime, uses_chat_model
from zengine_lsp.decisions.runtimes.llm import chances_from_chat_model

Spawn = Callable[[Callable[[], Coroutine[None, None, object]]], object]
"""Starts work that is cancelled when its owner closes."""

_CACHED = 4096
_SECONDS_BEFORE_RELOAD = 30
_SECONDS_FOR_A_LOAD = 15
_CHAT_MODEL_CONCURRENCY = 4

logger = logging.getLogger(__name__)


class _Loading(Struct):
    runtime: Runtime
    queue: anyio.Semaphore
    began: float = 0.0
    over: anyio.Event = field(default_factory=anyio.Event)
    failure: str | None = None


class DecisionService:
    def __init__(
        self,
        environment: Mapping[str, str],
        data_folder: Path,
        spawn: Spawn,
        on_demand: bool = False,
    ) -> None:
        """`on_demand` puts the load off until `demand`. Its time then counts to no deadline."""
        self.status = "Not loaded"
        """How the runtime is doing, worded for display."""
        self._environment = environment
        self._data_folder = data_folder
        self._spawn = spawn
        self._is_put_off = self._waits_for_load = on_demand
        self._waited_until = -math.inf
        self._loadings: dict[str, _Loading] = {}
        self._cache: LRUCache[bytes, Chances] = LRUCache(_CACHED)
        self._chat_model_queue = anyio.Semaphore(_CHAT_MODEL_CONCURRENCY)
        self._waiting_turns = 0
        self._quiet: anyio.Event | None = None

    @property
    def is_loading(self) -> bool:
        return any(not loading.over.is_set() for loading in self._loadings.values())

    def prepare(self, settings: Settings) -> None:
        """Begin to load in the background, unless that is put off."""
        if not (self._is_put_off or uses_chat_model(settings.decisions)):
            self._loading(settings)

    def demand(self, settings: Settings) -> None:
        """Begin a load that was put off."""
        if self._is_put_off:
            self._is_put_off = False
            self.prepare(settings)

    async def ready(self, settings: Settings) -> str | None:
        """Wait for the load. Returns why it failed, if it did."""
        if self._is_put_off or uses_chat_model(settings.decisions):
            return None
        loading = self._loading(settings)
        await loading.over.wait()
        return loading.failure

    async def loaded(self) -> float:
        """Wait for a load that was put off and has begun. Returns the time when the wait ended."""
        if self._waits_for_load and self.is_loading:
            with anyio.move_on_after(_SECONDS_FOR_A_LOAD):
                for loading in list(self._loadings.values()):
                    await loading.over.wait()
            # A load that takes longer, such as a download, is not waited for again.
            self._waits_for_load = not self.is_loading
            self._waited_until = anyio.current_time()
        return self._waited_until

    def is_local(self, settings: Settings) -> bool:
        return not uses_chat_model(settings.decisions) and self._loading(settings).runtime.is_local

    @contextmanager
    def turn_waiting(self) -> Iterator[None]:
        """Background questions hold back meanwhile."""
        self._waiting_turns += 1
        try:
            yield
        finally:
            self._waiting_turns -= 1
            if not self._waiting_turns and self._quiet is not None:
                self._quiet.set()
                self._quiet = None

    async def quiet(self) -> None:
        while self._waiting_turns:
            self._quiet = self._quiet or anyio.Event()
            await self._quiet.wait()

    async def ask(
        self,
        question: DecisionQuestion,
        state: State,
        settings: Settings,
        chat_model: AskChatModel,
        since: float,
    ) -> Answer:
        """Never raises. The deadline counts from `since`, on the event loop's clock."""
        decisions = settings.decisions
        by_chat_model = uses_chat_model(decisions, question)
        key = _key(settings, question, state)
        if (chances := self._cache.get(key)) is not None:
            return answer_from(question, chances, decisions.threshold)
        milliseconds = decisions.llm_timeout_ms if by_chat_model else decisions.timeout_ms
        try:
            with anyio.CancelScope(deadline=since + milliseconds / 1000):
                if by_chat_model:
                    async with self._chat_model_queue:
                        chances = await chances_from_chat_model(chat_model, question, state)
                else:
                    chances = await self._ask_runtime(question, state, settings)
        except NoAnswerError as error:
            self.status = str(error)
            return Answer(abstained=error.reason)
        except Exception:
            logger.exception("The decision model failed on %s", question.name)
            return Answer(abstained="unavailable")
        if chances is None:
            return Answer(abstained="timeout")
        answer = answer_from(question, chances, decisions.threshold)
        if answer.guess is not None:
            self.status = "Ready"
            self._cache[key] = chances
        return answer

    async def aclose(self) -> None:
        for loading in self._loadings.values():
            await loading.runtime.aclose()
        self._loadings.clear()

    async def _ask_runtime(
        self, question: DecisionQuestion, state: State, settings: Settings
    ) -> Chances:
        loading = self._loading(settings)
        if not loading.over.is_set():
            # A load that takes longer than one deadline is not waited for at every seam.
            with anyio.CancelScope(deadline=loading.began + settings.decisions.timeout_ms / 1000):
                await loading.over.wait()
        if not loading.over.is_set():
            raise NoAnswerError(self.status)
        if loading.failure is not None:
            raise NoAnswerError(loading.failure)
        async with loading.queue:
            return await loading.runtime.chances(question, state)

    def _loading(self, settings: Settings) -> _Loading:
        identity = identity_of(settings.decisions)
        loading = self._loadings.get(identity)
        if loading is None:
            around = RuntimeContext(settings, self._environment, self._data_folder, self._report)
            runtime = open_runtime(around)
            loading = _Loading(runtime, anyio.Semaphore(runtime.concurrency))
            self._loadings[identity] = loading
            self._begin(loading)
        elif loading.failure and anyio.current_time() > loading.began + _SECONDS_BEFORE_RELOAD:
            self._begin(loading)
        return loading

    def _begin(self, loading: _Loading) -> None:
        loading.began, loading.over, loading.failure = anyio.current_time(), anyio.Event(), None
        self.status = "Loading"

        async def load() -> None:
            try:
                await loading.runtime.load()
            except NoAnswerError as error:
                loading.failure = str(error)
            except Exception as error:
                logger.exception("The decision model could not be loaded")
                loading.failure = f"The decision model could not be loaded: {error!r}"
            self.status = loading.failure or "Ready"
            loading.over.set()

        self._spawn(load)

    def _report(self, progress: str) -> None:
        self.status = progress


def _key(settings: Settings, question: DecisionQuestion, state: State) -> bytes:
    """A digest, so that the cache holds no text of a chat."""
    asked = [question.name, question.text, question.answers, sorted(state.items())]
    source = [identity_of(settings.decisions), settings.model.fast, asked]
    return hashlib.blake2b(json.dumps(source).encode(), digest_size=16).digest()
