"""A `Connection` over HTTP: builds each request, retries it, and accounts for the reply."""

import json
import logging
from contextlib import suppress

import anyio

from zengine_lsp.config.settings import Settings
from zengine_lsp.context.prompt_cache import LOCAL_CACHE, PromptCache, hosted_cache
from zengine_lsp.context.sizes import CHARACTERS_A_TOKEN
from zengine_lsp.protocol.copying import replace
from zengine_lsp.protocol.messages import AssistantMessage, ModelRequest, NativeReply, Usage
from zengine_lsp.protocol.options import ProviderKind
from zengine_lsp.providers.apis import APIS, open_transport
from zengine_lsp.providers.apis.api import Api, Draft, Target
from zengine_lsp.providers.bodies import Bodies
from zengine_lsp.providers.calls import CallIntake
from zengine_lsp.providers.encoding import to_json, well_formed
from zengine_lsp.providers.endpoint import Endpoint
from zengine_lsp.providers.errors import retries, truncation
from zengine_lsp.providers.errors.explanations import explain, summarize
from zengine_lsp.providers.errors.failures import RequestError
from zengine_lsp.providers.knowledge import ModelKnowledge
from zengine_lsp.providers.metering import Meter
from zengine_lsp.providers.port import Billed, Listener, ProviderError, ProviderWarning, Reply
from zengine_lsp.providers.portable import has_images
from zengine_lsp.providers.streaming import stream_reply, usage_so_far
from zengine_lsp.providers.traits import NO_IMAGES, Traits, concessions_for

_QUOTED_TOKENS = 10_000
_LISTING_SECS = 10
_IMPOSSIBLE = 10**9
"""As the tokens or the dollars of one request."""
_TRUNCATED = (
    "The server read only {read:,} tokens of a prompt of about {sent:,}, so the model missed part "
    'of the task. For Ollama, set provider.kind to "ollama" and raise model.context_window.'
)
_RELAYED = "{model} is an Ollama cloud model, so your requests leave this computer."

_log = logging.getLogger(__name__)


class HttpConnection:
    def __init__(self, endpoint: Endpoint, model: str, settings: Settings) -> None:
        self.endpoint = endpoint
        self.model = model
        self.description = f"{endpoint.label}, {endpoint.found_by}"
        if endpoint.relays(model):
            self.description = f"Ollama's cloud, through {endpoint.address}, {endpoint.found_by}"
        self._settings = settings
        self._transport = open_transport(endpoint, settings.provider)
        self._bodies = Bodies()
        self._intake = CallIntake()
        self._knowledge = ModelKnowledge(self._transport, settings)
        self._meter = Meter(endpoint, model, settings.model, self._knowledge.learn)
        self._cautioned: set[str] = set()

    def context_window(self, model: str) -> int | None:
        served = self._knowledge.traits(model).context_window
        known = [window for window in (self._settings.model.context_window, served) if window]
        return min(known, default=self._meter.listed_windows.get(model))

    async def look_up(self, model: str) -> None:
        await self._knowledge.learn(model)
        if self.context_window(model) is None and model not in self._meter.listed_windows:
            await self._meter.priced(model, Usage(input_tokens=1))

    async def prompt_cache(self, model: str) -> PromptCache:
        written = await self.quote(model, Usage(cache_write_tokens=_QUOTED_TOKENS))
        if written == 0:
            return LOCAL_CACHE
        read = await self.quote(model, Usage(cache_read_tokens=_QUOTED_TOKENS))
        return hosted_cache(model, read / written if written and read is not None else None)

    async def quote(self, model: str, usage: Usage) -> float | None:
        cost = (await self._meter.priced(model, usage)).cost_usd
        is_local = self.endpoint.is_nearby and (await self._knowledge.learn(model)).is_self_hosted
        return 0 if cost is None and is_local else cost

    def takes_optional_effort(self, model: str) -> bool:
        return self._knowledge.traits(model).takes_optional_effort

    async def open(self) -> None:
        """Load the certificates ahead of the first request, which reports any failure."""
        with suppress(RequestError):
            await self._transport.open()

    async def models(self) -> tuple[str, ...]:
        try:
            return await APIS[self.endpoint.kind].list_models(self._transport, _LISTING_SECS)
        except RequestError as failure:
            raise explain(failure, self.endpoint) from None

    async def complete(self, model: str, request: ModelRequest, listener: Listener) -> Reply:
        draft, body, kind = await self._send(model, request, listener)
        if "images" in self._knowledge.traits(model).lacks and has_images(request.messages[-1]):
            self._caution(NO_IMAGES, listener)
        native = None
        if draft.blocks:
            blocks = tuple(json.loads(to_json(draft.blocks)))
            native = NativeReply(provider=kind, model=model, blocks=blocks)
        calls = self._intake.accept(draft.calls, draft.stop, request)
        message = AssistantMessage(text=well_formed(draft.text), calls=calls, native=native)
        usage = _credible(draft.usage)
        is_estimate = not (usage.prompt_tokens or usage.output_tokens)
        usage = _estimated(draft, request, usage.cost_usd) if is_estimate else usage
        usage = await self._meter.priced_reply(model, usage, is_estimate)
        return Reply(message, draft.stop, self._untruncated(usage, request, len(body), listener))

    async def aclose(self) -> None:
        await self._transport.aclose()

    async def _send(
        self, model: str, request: ModelRequest, listener: Listener
    ) -> tuple[Draft, bytes, ProviderKind]:
        retry = 0
        most_retries = self._settings.provider.max_retries
        while True:
            await self._admit(model, request, listener)
            target = self._target(model, self._knowledge.traits(model))
            body, kind = self._body(request, target), target.endpoint.kind
            try:
                return await self._attempt(model, APIS[kind], body, listener), body, kind
            except RequestError as error:
                failure = error
            explanation = explain(failure, self.endpoint, [tool.name for tool in request.tools])
            _log.info("A model request failed. %s", explanation)
            # A tool's name or schema may well hold a word such as `effort`.
            if not explanation.tools and self._concede(failure, target, request, body, listener):
                continue
            if failure.context_window:
                self._knowledge.adopt_window(model, failure.context_window)
            elif failure.cause == "unreachable" or (
                failure.status == 503 and self.endpoint.is_loopback
            ):
                self._knowledge.doubt()
            retry += 1
            delay = retries.delay_before(retry, failure) if retry <= most_retries else None
            if delay is None or explanation.kind in ("bad_image", "too_large"):
                raise explanation
            reason = summarize(failure, self.endpoint)
            await retries.count_down(delay, reason, retry, most_retries, listener)

    async def _admit(self, model: str, request: ModelRequest, listener: Listener) -> None:
        """Raises `ProviderError` if the spending cap could not count the request."""
        is_relayed = (await self._knowledge.learn(model)).is_relayed or self.endpoint.relays(model)
        is_side_request = request.purpose != "agent"
        try:
            remark = await self._meter.check(model, is_side_request)
        except ProviderError:
            self._knowledge.doubt()
            raise
        remark = _RELAYED.format(model=model) if is_relayed else remark
        if remark and not is_side_request:
            self._caution(remark, listener)

    async def _attempt(self, model: str, api: Api, body: bytes, listener: Listener) -> Draft:
        reader = api.reader()
        try:
            return await stream_reply(self._transport, api, reader, body, listener)
        except (RequestError, anyio.get_cancelled_exc_class()):
            usage = _credible(usage_so_far(reader))
            if usage != Usage():
                with anyio.CancelScope(shield=True):
                    listener(Billed(await self._meter.priced(model, usage)))
            raise

    def _target(self, model: str, traits: Traits) -> Target:
        endpoint = self.endpoint
        if endpoint.kind == "openai_chat" and traits.needs_responses:
            endpoint = replace(endpoint, kind="openai_responses")
        return Target(endpoint, model, self._settings, traits)

    def _body(self, request: ModelRequest, target: Target) -> bytes:
        if request.is_effort_optional and not target.traits.takes_optional_effort:
            request = request.model_copy(update={"effort": None})
        return self._bodies.write(request, target)

    def _concede(
        self,
        failure: RequestError,
        refused: Target,
        request: ModelRequest,
        refused_body: bytes,
        listener: Listener,
    ) -> bool:
        """Give up a feature that the server refused. False if none would change the request."""
        for concession in concessions_for(failure):
            target = self._target(refused.model, refused.traits.without(concession.feature))
            if self._body(request, target) != refused_body:
                self._knowledge.give_up(refused.model, concession.feature)
                if concession.caution:
                    self._caution(concession.caution, listener)
                return True
        return False

    def _untruncated(
        self, usage: Usage, request: ModelRequest, body_bytes: int, listener: Listener
    ) -> Usage:
        """Corrects the token count, and warns the user, if the server silently cut the prompt."""
        read = usage.prompt_tokens
        if self.endpoint.vendor or not truncation.was_truncated(request, body_bytes, read):
            return usage
        sent = truncation.estimate_tokens(request)
        self._caution(_TRUNCATED.format(read=read, sent=sent), listener, topic=_TRUNCATED)
        return usage.model_copy(update={"input_tokens": usage.input_tokens + sent - read})

    def _caution(self, text: str, listener: Listener, topic: str | None = None) -> None:
        if (topic or text) not in self._cautioned:
            self._cautioned.add(topic or text)
            listener(ProviderWarning(text))


def _credible(usage: Usage) -> Usage:
    """Returns the server's usage report without impossible values."""
    if usage.cost_usd is not None and not 0 <= usage.cost_usd < _IMPOSSIBLE:
        usage = usage.model_copy(update={"cost_usd": None})
    cached = (usage.cache_read_tokens, usage.cache_write_tokens)
    counts = (usage.input_tokens, *cached, usage.output_tokens)
    if all(0 <= count < _IMPOSSIBLE for count in counts):
        return usage
    return Usage(cost_usd=usage.cost_usd)


def _estimated(draft: Draft, request: ModelRequest, cost_usd: float | None) -> Usage:
    written = len(draft.text) + sum(len(call.arguments) for call in draft.calls)
    return Usage(
        input_tokens=truncation.estimate_tokens(request),
        output_tokens=written // CHARACTERS_A_TOKEN,
        cost_usd=cost_usd,
    )
