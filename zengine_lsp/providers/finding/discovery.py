"""Finds a model from the settings, the usual key variables and the usual local ports."""

import re
from collections.abc import Mapping
from urllib.parse import urlsplit

from zengine_lsp.config.settings import Settings
from zengine_lsp.protocol.copying import replace
from zengine_lsp.protocol.options import ProviderKind
from zengine_lsp.providers import keys
from zengine_lsp.providers.connection import HttpConnection
from zengine_lsp.providers.endpoint import (
    Endpoint,
    Key,
    checked_url,
    ollama_url,
    same_server,
    vendor_at,
)
from zengine_lsp.providers.errors.explanations import explain
from zengine_lsp.providers.finding.probing import Served, best_model, probe, probe_all, speaking
from zengine_lsp.providers.headers import anthropic_headers, own_headers
from zengine_lsp.providers.key_command import KeyCommands
from zengine_lsp.providers.port import NoModelError
from zengine_lsp.providers.vendors import ANTHROPIC, OPENROUTER, VENDORS, Vendor

_USUAL_SERVERS = (
    "http://127.0.0.1:11434",  # Ollama
    "http://127.0.0.1:1234/v1",  # LM Studio
    "http://127.0.0.1:8080/v1",  # llama.cpp
    "http://127.0.0.1:8000/v1",  # vLLM
)
_FOUND_LOCALLY = "found running"
_LOCAL_SECS = 2
_NAMED_SECS = 5
_HOW_TO_CONNECT = (
    "No model was found. Set ANTHROPIC_API_KEY, OPENAI_API_KEY, OPENROUTER_API_KEY, "
    "DEEPSEEK_API_KEY or GEMINI_API_KEY,\n"
    "or start Ollama, LM Studio, llama-server or vLLM on its usual port,\n"
    "or name any other server with ZENGINE_BASE_URL, ZENGINE_MODEL and ZENGINE_API_KEY."
)


async def connect(
    settings: Settings, environment: Mapping[str, str], key_commands: KeyCommands | None = None
) -> HttpConnection:
    """Raises `NoModelError`. With both a kind and a model in the settings, it makes no request."""

    async def variables() -> Mapping[str, str]:
        return environment

    key = await keys.own_key(settings.provider, environment, key_commands or KeyCommands(variables))
    endpoint, model = await _Search(settings, environment, key).run()
    return HttpConnection(endpoint, model, settings)


class _Search:
    def __init__(self, settings: Settings, environment: Mapping[str, str], key: Key | None) -> None:
        self._provider = settings.provider
        self._kind = settings.provider.kind
        self._model = settings.model.main
        self._environment = environment
        self._key = key
        self._headers = own_headers(settings.provider, environment)

    async def run(self) -> tuple[Endpoint, str]:
        if self._provider.base_url:
            url = checked_url(self._provider.base_url, "provider.base_url (ZENGINE_BASE_URL)")
            key = self._key or keys.vendor_key_for(url, self._environment)
            return await self._at(url, key, "from the settings")
        if self._kind == "ollama":
            return await self._ollama()
        if self._key:
            return await self._hosted(self._issuer(self._key), self._key)
        return await self._anywhere()

    async def _anywhere(self) -> tuple[Endpoint, str]:
        keyed = [vendor for vendor in self._vendors() if vendor.key_variable_in(self._environment)]
        # A gateway in a vendor's place may serve a model of any name.
        gateways = [vendor for vendor in keyed if vendor.other_url_in(self._environment)]
        makers = self._makers()
        able = [*(maker for maker in makers if maker in keyed), *gateways] if self._model else keyed
        # Local servers name their models as OpenRouter does, and then they come first.
        if able and not (self._model and able[0] is OPENROUTER):
            return await self._hosted(able[0])
        local = [] if self._kind and self._model else await self._local_servers()
        for served in sorted(local, key=lambda served: not served.own_models):
            if not self._model or served.has(self._model):
                model = self._model or self._claude_model(served.endpoint)
                return served.endpoint, model or await best_model(served, self._provider)
        if able:
            return await self._hosted(able[0])
        if self._model and makers:
            raise NoModelError(
                f"{self._model} is served by {makers[0].label}, and {makers[0].key_variables[0]} "
                "is not set. Set it, or name the model's server with ZENGINE_BASE_URL."
            )
        if self._model and local:
            return local[0].endpoint, self._model
        if keyed:
            return await self._hosted(keyed[0])
        raise NoModelError(_HOW_TO_CONNECT)

    def _vendors(self) -> list[Vendor]:
        return [vendor for vendor in VENDORS if self._kind in (None, *vendor.kinds)]

    def _makers(self) -> list[Vendor]:
        return [vendor for vendor in self._vendors() if vendor.names_model(self._model or "")]

    def _issuer(self, key: Key) -> Vendor:
        """Returns the vendor that issued a key, so that it is never tried on another's server."""
        owners = [
            vendor
            for vendor in VENDORS
            if key.source in vendor.key_variables or vendor.issued(key.value)
        ]
        # A model named as OpenRouter names them may be anyone's.
        makers = [maker for maker in self._makers() if maker is not OPENROUTER]
        likely = owners or makers or (self._vendors() if self._kind else [])
        if not likely or likely[0] not in self._vendors():
            raise NoModelError(
                f"It is not clear which server the key in {key.source} is for. "
                "Name the server with provider.base_url (ZENGINE_BASE_URL)."
            )
        return likely[0]

    async def _hosted(self, vendor: Vendor, key: Key | None = None) -> tuple[Endpoint, str]:
        url = keys.vendor_url(vendor, self._environment)
        key = key or keys.vendor_key(vendor, self._environment, url)
        found_by = f"from {key.source}" if key else "from the settings"
        if vendor is ANTHROPIC:
            endpoint = self._with_headers(Endpoint("anthropic", url, found_by, key, vendor_at(url)))
            return endpoint, self._model or self._claude_model(endpoint) or vendor.default_model
        return await self._at(url, key, found_by, vendor.default_model)

    async def _ollama(self) -> tuple[Endpoint, str]:
        if host := self._environment.get("OLLAMA_HOST", "").strip():
            return await self._at(ollama_url(host), self._key, "from OLLAMA_HOST")
        urls = self._local_urls()
        if not urls:
            raise NoModelError(_HOW_TO_CONNECT)
        local = [] if self._model else await self._local_servers()
        url = local[0].endpoint.base_url if local else urls[0]
        return await self._at(url, self._key, _FOUND_LOCALLY, is_named=False)

    async def _at(
        self,
        url: str,
        key: Key | None,
        found_by: str,
        usual_model: str | None = None,
        is_named: bool = True,
    ) -> tuple[Endpoint, str]:
        """Settle the API and the model for a server that the user named."""
        vendor = vendor_at(url)
        if vendor and not key:
            raise NoModelError(f"{vendor.label} needs a key. Set {vendor.key_variables[0]}.")
        guesses = self._guesses(url, key, found_by)
        guesses = list(map(self._with_headers, guesses)) if is_named else guesses
        named = self._model or self._claude_model(guesses[-1])
        if model := named or (vendor.default_model if vendor else None):
            if len(guesses) == 1:
                return guesses[0], model
            outcome = await probe(guesses, self._provider, _NAMED_SECS)
            return (outcome.endpoint if isinstance(outcome, Served) else guesses[-1]), model
        outcome = await probe(guesses, self._provider, _NAMED_SECS)
        if isinstance(outcome, Served):
            if usual_model and outcome.has(usual_model):
                return outcome.endpoint, usual_model
            return outcome.endpoint, await best_model(outcome, self._provider)
        if usual_model:
            return guesses[-1], usual_model
        problem = explain(outcome, guesses[-1])
        raise NoModelError(f"{problem} If it has no list of models, name one with ZENGINE_MODEL.")

    def _guesses(self, url: str, key: Key | None, found_by: str) -> list[Endpoint]:
        """The APIs that the server at this URL may speak. The last is the likeliest."""
        vendor = vendor_at(url)
        endpoint = Endpoint(self._kind or "openai_chat", url, found_by, key, vendor)
        if self._kind:
            return [endpoint]
        path = urlsplit(url).path.strip("/")
        kinds: tuple[ProviderKind, ...]
        if "anthropic" in path.split("/") or path.endswith("v1/messages"):
            kinds = ("anthropic",)
        elif path.endswith("responses"):
            kinds = ("openai_responses",)
        elif vendor:
            kinds = vendor.kinds[:1]
        else:
            kinds = ("openai_chat",) if path else ("ollama", "openai_chat")
        return [speaking(endpoint, kind) for kind in kinds]

    def _with_headers(self, endpoint: Endpoint) -> Endpoint:
        """For a server that the user named. One that was found on a usual port gets none."""
        theirs = anthropic_headers(self._environment) if self._is_for_claude(endpoint) else ()
        return replace(endpoint, headers=(*theirs, *self._headers))

    def _is_for_claude(self, endpoint: Endpoint) -> bool:
        """Whether Anthropic's variables apply. Beside a gateway's URL, they are for it alone."""
        if endpoint.kind != "anthropic" or endpoint.vendor not in (None, ANTHROPIC):
            return False
        if not ANTHROPIC.other_url_in(self._environment):
            return True
        return same_server(endpoint.base_url, keys.vendor_url(ANTHROPIC, self._environment))

    def _claude_model(self, endpoint: Endpoint) -> str | None:
        """The model that `ANTHROPIC_MODEL` names, which may be by one of Claude Code's aliases."""
        name = self._environment.get("ANTHROPIC_MODEL", "").strip() or "default"
        if alias := re.fullmatch(r"(default|sonnet|opus|haiku)(?:plan)?(?:\[1m\])?", name):
            family = "SONNET" if alias[1] == "default" else alias[1].upper()
            name = self._environment.get(f"ANTHROPIC_DEFAULT_{family}_MODEL", "").strip()
        return name.removesuffix("[1m]") if name and self._is_for_claude(endpoint) else None

    def _local_urls(self) -> list[str]:
        listed = self._provider.local_servers
        urls = _USUAL_SERVERS if listed is None else listed
        return [checked_url(url, "An entry of provider.local_servers") for url in urls]

    async def _local_servers(self) -> list[Served]:
        """Those that the environment names, else those on the usual ports. None gets a key."""
        named: list[list[Endpoint]] = []
        if host := self._environment.get("OLLAMA_HOST", "").strip():
            endpoint = Endpoint("ollama", ollama_url(host), "from OLLAMA_HOST")
            named.append([speaking(endpoint, self._kind or "ollama")])
        for vendor in self._vendors():
            if vendor.other_url_in(self._environment):
                url = keys.vendor_url(vendor, self._environment)
                guesses = self._guesses(url, None, f"from {vendor.base_url_variable}")
                is_messages = vendor is ANTHROPIC
                named.append([replace(guesses[0], kind="anthropic")] if is_messages else guesses)
        named = [list(map(self._with_headers, guesses)) for guesses in named]
        if found := await probe_all(named, self._provider, _LOCAL_SECS):
            return found
        usual = []
        for url in self._local_urls():
            guesses = self._guesses(url, None, _FOUND_LOCALLY)
            usual.append([speaking(guess, guess.kind) for guess in guesses])
        return await probe_all(usual, self._provider, _LOCAL_SECS)
