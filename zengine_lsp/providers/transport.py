"""HTTP to one endpoint, over one kept-alive client."""

import contextlib
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator, Mapping
from importlib import import_module
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

import anyio
import anyio.to_thread

from zengine_lsp import __version__
from zengine_lsp.protocol.base import JsonObject
from zengine_lsp.providers.encoding import to_json
from zengine_lsp.providers.endpoint import Endpoint, address_of
from zengine_lsp.providers.errors.failures import RequestError, read_failure
from zengine_lsp.providers.port import NoModelError
from zengine_lsp.text.json_text import parse_json

if TYPE_CHECKING:
    import httpx2

_CONNECT_SECS = 10
_KEEP_ALIVE_SECS = 120
_LONGEST_ERROR_BYTES = 64 * 1024


def import_httpx() -> None:
    """Also loads the parts that httpx2 imports only when a client is made."""
    import_module("httpx2")
    import_module("httpcore2")


class Transport:
    """Every method raises `RequestError`."""

    def __init__(
        self,
        endpoint: Endpoint,
        headers: Mapping[str, str],
        idle_secs: float,
        key_headers: Mapping[str, str] | None = None,
    ) -> None:
        """`key_headers` are those that carry the endpoint's key, each with what goes before it."""
        self._key_headers = key_headers or {}
        self.endpoint = endpoint
        self._headers = {"user-agent": f"zengine/{__version__}", **headers}
        self.idle_secs = idle_secs
        self._client: httpx2.AsyncClient | None = None
        self._opening = anyio.Lock()

    @contextlib.asynccontextmanager
    async def stream(
        self, path: str, body: bytes | None, on_sent: Callable[[], None] = lambda: None
    ) -> AsyncIterator[AsyncIterator[bytes]]:
        """POST the body, or GET without one, and give the chunks of a successful response."""
        key = await self._key()
        try:
            response = await self._send(path, body, key, on_sent)
        except RequestError as error:
            if error.cause != "auth" or (renewed := await self._key(refused=key)) == key:
                raise
            response = await self._send(path, body, renewed, on_sent)
        chunks = self._chunks(response)
        try:
            yield chunks
        finally:
            with anyio.CancelScope(shield=True):
                await chunks.aclose()
                await response.aclose()

    async def _key(self, refused: str | None = None) -> str:
        try:
            return await self.endpoint.key.current(refused) if self.endpoint.key else ""
        except NoModelError as error:
            raise RequestError("no_key", str(error)) from None

    async def _send(
        self, path: str, body: bytes | None, key: str, on_sent: Callable[[], None]
    ) -> "httpx2.Response":
        async def trace(event: str, _details: object) -> None:
            if event == "http11.send_request_body.complete":
                on_sent()

        client = await self.open()
        headers = self._headers | ({} if body is None else {"content-type": "application/json"})
        headers |= {name: before + key for name, before in self._key_headers.items() if key}
        headers |= self.endpoint.headers
        with self._as_request_errors():
            request = client.build_request(
                "GET" if body is None else "POST",
                self.endpoint.url(path),
                content=body,
                headers={name: value for name, value in headers.items() if value},
                extensions={"trace": trace},
            )
            response = await client.send(request, stream=True)
        if response.is_success:
            return response
        try:
            raise await _refusal(response)
        finally:
            with anyio.CancelScope(shield=True):
                await response.aclose()

    async def fetch(self, path: str, limit_secs: float, body: object = None) -> JsonObject:
        """Ask for a JSON object. The limit does not count loading httpx2, or getting a key."""
        await self.open()
        await self._key()
        with anyio.move_on_after(limit_secs):
            encoded = None if body is None else to_json(body).encode()
            async with self.stream(path, encoded) as chunks:
                content = b"".join([chunk async for chunk in chunks])
            with contextlib.suppress(ValueError):
                if isinstance(parsed := parse_json(content), dict):
                    return parsed
            raise RequestError("not_a_stream")
        raise RequestError("unreachable", f"no answer within {limit_secs:g} s")

    async def aclose(self) -> None:
        client, self._client = self._client, None
        if client is not None:
            with anyio.CancelScope(shield=True):
                await client.aclose()

    async def open(self) -> "httpx2.AsyncClient":
        """Sends nothing. The first request does this by itself."""
        if self._client is None:
            async with self._opening:
                self._client = self._client or await anyio.to_thread.run_sync(
                    self._build_client, abandon_on_cancel=True
                )
        return self._client

    def _build_client(self) -> "httpx2.AsyncClient":
        """Runs in a thread: importing httpx2 and loading certificates are both slow."""
        import ssl

        import_httpx()
        import httpx2

        from zengine_lsp.providers.proxies import proxy_for

        url = urlsplit(self.endpoint.base_url)
        login = (unquote(url.username), unquote(url.password or "")) if url.username else None
        no_certificates = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        try:
            return httpx2.AsyncClient(
                auth=login,
                verify=httpx2.create_ssl_context() if url.scheme == "https" else no_certificates,
                proxy=proxy_for(self.endpoint.base_url),
                trust_env=False,
                timeout=httpx2.Timeout(self.idle_secs, connect=_CONNECT_SECS),
                limits=httpx2.Limits(keepalive_expiry=_KEEP_ALIVE_SECS),
            )
        except (ImportError, ValueError, OSError, httpx2.InvalidURL) as error:
            detail = f"the proxy or certificate variables cannot be used: {error}"
            raise RequestError("unreachable", detail, should_retry=False) from None

    async def _chunks(self, response: "httpx2.Response") -> AsyncGenerator[bytes, None]:
        with self._as_request_errors():
            async for chunk in response.aiter_bytes():
                yield chunk

    @contextlib.contextmanager
    def _as_request_errors(self) -> Iterator[None]:
        import httpx2

        try:
            yield
        except (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError) as error:
            is_untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
            raise RequestError(
                "certificate" if is_untrusted else "unreachable", str(error)
            ) from None
        except httpx2.TimeoutException:
            raise RequestError("stalled", f"nothing came for {self.idle_secs:g} s") from None
        except httpx2.InvalidURL as error:
            raise RequestError("not_found", str(error)) from None
        except (httpx2.HTTPError, OSError) as error:
            raise RequestError("broken_off", str(error)) from None


async def _refusal(response: "httpx2.Response") -> RequestError:
    import httpx2

    if response.has_redirect_location:
        # Following it would hand the key to whichever host it names.
        target = response.url.join(response.headers["location"])
        place = f"{target.scheme}://{address_of(str(target))}{target.path}"
        return RequestError("redirect", place, response.status_code)
    body = b""
    with contextlib.suppress(httpx2.HTTPError):
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > _LONGEST_ERROR_BYTES:
                break
    return read_failure(body.decode(errors="replace"), response.status_code, response.headers)
