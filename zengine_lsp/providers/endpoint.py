"""Where a model is served, and with which key."""

import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from zengine_lsp.protocol.options import ProviderKind
from zengine_lsp.providers.headers import Headers, secrets_among
from zengine_lsp.providers.key_command import KeyCommand
from zengine_lsp.providers.port import NoModelError
from zengine_lsp.providers.vendors import VENDORS, Vendor
from zengine_lsp.syntax.hosts import is_loopback, is_private
from zengine_lsp.text.regex import Regex

_OLLAMA_PORT = 11434
_REPLY_PATH = Regex(r"(?:/chat/completions|/responses|/v1/messages)$")
_CLOUD_TAG = Regex(r":(.*-)?cloud$", re.IGNORECASE)


@dataclass(frozen=True)
class Key:
    value: str = field(repr=False)
    source: str
    """The variable or setting that holds it."""
    command: KeyCommand | None = None
    """What printed the value, and has the key that is good now."""

    async def current(self, refused: str | None = None) -> str:
        """Raises `NoModelError`."""
        return await self.command.key(refused) if self.command else self.value


@dataclass(frozen=True)
class Endpoint:
    kind: ProviderKind
    base_url: str = field(repr=False)
    """It may hold a password. Show `label` instead."""
    found_by: str
    key: Key | None = None
    vendor: Vendor | None = None
    """Whose own server this is."""
    cloud_models: frozenset[str] = frozenset()
    """Those that Ollama lists as running elsewhere, if it was asked."""
    headers: Headers = field(default=(), repr=False)

    @property
    def secrets(self) -> set[str]:
        """All that the server is sent and no message may repeat."""
        printed = self.key.command.printed if self.key and self.key.command else ()
        return {*([self.key.value] if self.key else ()), *printed, *secrets_among(self.headers)}

    @property
    def address(self) -> str:
        return address_of(self.base_url)

    @property
    def label(self) -> str:
        if self.vendor:
            return self.vendor.label
        return f"{'Ollama' if self.kind == 'ollama' else 'The server'} at {self.address}"

    @property
    def is_loopback(self) -> bool:
        return is_loopback(urlsplit(self.base_url).hostname)

    @property
    def is_nearby(self) -> bool:
        """On this machine, or on the user's own network with no key to bill."""
        return self.is_loopback or (not self.key and is_private(urlsplit(self.base_url).hostname))

    def relays(self, model: str) -> bool:
        """Whether the server is an Ollama that sends this model's requests on to a cloud."""
        is_listed = not self.cloud_models.isdisjoint((model, f"{model}:latest"))
        return is_listed or (self.vendor is None and _CLOUD_TAG.search(model) is not None)

    def url(self, path: str) -> str:
        """Return the URL of an API's path. A query in the base URL is kept, a login is not."""
        parts = urlsplit(self.base_url)
        # Providers' pages often give the whole address of a request.
        root = _REPLY_PATH.sub("", parts.path.rstrip("/"))
        if self.kind in ("anthropic", "ollama"):
            # These APIs' paths start at the server's root.
            root = root.removesuffix("/v1")
        if self.kind == "ollama":
            root = root.removesuffix("/api")
        path, _, query = path.partition("?")
        query = "&".join(filter(None, (parts.query, query)))
        return parts._replace(netloc=self.address, path=root + path, query=query).geturl()


def address_of(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2]


def same_server(first: str, second: str) -> bool:
    return _origin(first) == _origin(second)


def vendor_at(url: str) -> Vendor | None:
    return next((vendor for vendor in VENDORS if same_server(url, vendor.base_url)), None)


def _origin(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)


def checked_url(url: str, source: str) -> str:
    """Raises `NoModelError`, which does not repeat the text: it might be a misplaced key."""
    url = url.strip()
    try:
        scheme, host, _ = _origin(url)
    except ValueError:
        scheme, host = "", None
    if scheme not in ("http", "https") or not host or re.search(r"[\x00-\x20]", url):
        raise NoModelError(f"{source} is not a URL. Write it like http://localhost:8080/v1.")
    return url


def ollama_url(host: str) -> str:
    """Read `OLLAMA_HOST`, in which the scheme, the host and the port are all optional."""
    host = host.strip()
    if "://" not in host:
        address, slash, path = host.partition("/")
        if not re.search(r":\d+$", address):
            address += f":{_OLLAMA_PORT}"
        host = f"http://{address}{slash}{path}"
    # Ollama's server reads the same variable, and there these mean every interface.
    host = re.sub(r"://(0\.0\.0\.0|\[::\]|)(?=:\d)", "://127.0.0.1", host, count=1)
    return checked_url(host, "OLLAMA_HOST")
