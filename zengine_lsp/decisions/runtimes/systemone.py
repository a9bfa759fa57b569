"""A client of the `/v1/systemone` API."""

import json
from typing import Any
from urllib.parse import urlsplit

from zengine_lsp.decisions.answers import Chances
from zengine_lsp.decisions.questions import DecisionQuestion, State
from zengine_lsp.decisions.runtime import NoAnswerError
from zengine_lsp.decisions.runtimes.wire import criteria_of, keys_of, ordered_state
from zengine_lsp.providers.encoding import to_json
from zengine_lsp.providers.endpoint import Endpoint, Key
from zengine_lsp.providers.errors.failures import RequestError
from zengine_lsp.providers.transport import Transport

_PATH = "/v1/systemone"
_IDLE_SECONDS = 600
"""The deadline of a question comes long before."""
_LONGEST_REPLY_BYTES = 1_000_000
_KEY_ADVICE = "refused the key. Name the variable that holds it in `decisions.api_key_env`."
_BY_STATUS = {
    400: "could not read the request. Check that it speaks /v1/systemone.",
    401: _KEY_ADVICE,
    403: _KEY_ADVICE,
    404: "has no /v1/systemone. Check `decisions.endpoint`.",
    405: "has no /v1/systemone. Check `decisions.endpoint`.",
    413: "found the question too large. If it is a rule of yours, give it fewer options.",
    422: "refused the question. Check `decisions.laya_model`, and your rules' questions.",
    429: "is busy. Turn some features Off, or use a faster server.",
    503: "is busy. Turn some features Off, or use a faster server.",
}


def server_at(url: str, key: Key | None = None) -> Endpoint:
    """`url` may end with the API's path, or with its start."""
    parts = urlsplit(url)
    root = parts.path.rstrip("/").removesuffix(_PATH).removesuffix("/v1")
    # Of the kinds of server, this is one whose address is used as it is.
    return Endpoint("openai_chat", parts._replace(path=root).geturl(), "the settings", key)


class SystemOne:
    def __init__(self, server: Endpoint, model: str) -> None:
        headers = {"authorization": f"Bearer {server.key.value}"} if server.key else {}
        self._transport = Transport(server, headers, _IDLE_SECONDS)
        self._label = server.label
        self._model = model

    async def open(self) -> None:
        """Does the slow part of a first question, and sends nothing."""
        try:
            await self._transport.open()
        except RequestError as error:
            raise NoAnswerError(self._worded(error)) from None

    async def chances(self, question: DecisionQuestion, state: State) -> Chances:
        asked = {"type": "choice", "instructions": question.text, "criteria": criteria_of(question)}
        body = {
            "state": ordered_state(question, state),
            "model": self._model,
            "questions": {question.name: asked},
        }
        try:
            reply = await self._post(to_json(body).encode())
        except RequestError as error:
            raise NoAnswerError(self._worded(error)) from None
        try:
            given: Any = json.loads(reply)["answers"][question.name]["probabilities"]
            return {answer: float(given[key]) for answer, key in keys_of(question).items()}
        except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
            raise self._malformed() from None

    async def aclose(self) -> None:
        await self._transport.aclose()

    async def _post(self, body: bytes) -> bytearray:
        reply = bytearray()
        async with self._transport.stream(_PATH, body) as chunks:
            async for chunk in chunks:
                reply += chunk
                if len(reply) > _LONGEST_REPLY_BYTES:
                    raise self._malformed()
        return reply

    def _malformed(self) -> NoAnswerError:
        message = f"{self._label} does not answer as {_PATH} should. Check `decisions.endpoint`."
        return NoAnswerError(message, "malformed")

    def _worded(self, error: RequestError) -> str:
        """Describes a failure without the server's message, which may quote a chat or the key."""
        if error.cause == "redirect":
            told = "redirects elsewhere. Put the final address in `decisions.endpoint`."
        elif error.status is not None:
            told = _BY_STATUS.get(error.status, f"failed with status {error.status}. See its log.")
        elif error.cause == "certificate":
            told = "has a certificate that is not trusted. Name its issuer's in SSL_CERT_FILE."
        elif error.cause == "unreachable":
            told = f"cannot be reached ({error.detail}). Start it, or check `decisions.endpoint`."
        else:
            told = "broke off its answer. See its log."
        return f"{self._label} {told}"
