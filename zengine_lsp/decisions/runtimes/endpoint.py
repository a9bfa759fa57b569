"""A server of the `/v1/systemone` API, such as `laya-serve`."""

import ipaddress
import json
from typing import Any
from urllib.parse import urlsplit

import httpx

from zengine_lsp.decisions.answers import Chances
from zengine_lsp.decisions.questions import NO, YES, Question, State
from zengine_lsp.decisions.runtime import NoAnswerError, Surroundings

_PATH = "/v1/systemone"


class Endpoint:
    concurrency = 4

    def __init__(self, around: Surroundings) -> None:
        self._settings = around.settings.decisions
        self._key = around.environment.get(self._settings.api_key_env or "")
        self._address = (self._settings.endpoint or "").rstrip("/").removesuffix(_PATH)
        self._client: httpx.AsyncClient | None = None

    @property
    def is_local(self) -> bool:
        return not self._settings.allow_remote

    async def load(self) -> None:
        if not self._address:
            raise NoAnswerError("No decision server is named. Set `decisions.endpoint`.")
        if not self._settings.allow_remote and not _is_loopback(self._address):
            raise NoAnswerError(
                f"{self._address} is not on this computer. Set `decisions.allow_remote` to use it."
            )
        headers = {"authorization": f"Bearer {self._key}"} if self._key else {}
        is_secure = self._address.startswith("https")
        self._client = httpx.AsyncClient(
            headers=headers, timeout=None, trust_env=not self.is_local, verify=is_secure
        )

    async def chances(self, question: Question, state: State) -> Chances:
        assert self._client is not None
        body = {
            "state": dict(state),
            "model": self._settings.laya_model,
            "questions": {question.name: _wire_form(question)},
        }
        try:
            response = await self._client.post(
                self._address + _PATH,
                content=json.dumps(body, ensure_ascii=False).encode(errors="replace"),
                headers={"content-type": "application/json"},
            )
            response.raise_for_status()
        except httpx.HTTPError as error:
            raise NoAnswerError(f"{self._address} gave no answer: {error}") from error
        try:
            return _read(question, response.json()["answers"][question.name])
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            message = f"{self._address} does not answer as {_PATH} should."
            raise NoAnswerError(message, "malformed") from error

    async def aclose(self) -> None:
        if self._client is not None:
            await self._client.aclose()


def _is_loopback(address: str) -> bool:
    try:
        host = urlsplit(address).hostname or ""
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _wire_form(question: Question) -> dict[str, object]:
    described = dict(question.options)
    criteria: object
    match question.kind:
        case "yesNo":
            kind, criteria = "noul", {"true": described[YES], "false": described[NO]}
        case "choice":
            kind, criteria = "choice", described
        case "scale":
            kind, criteria = "score", [f"{name}: {text}" for name, text in question.options]
    return {"type": kind, "instructions": question.text, "criteria": criteria}


def _read(question: Question, answer: Any) -> Chances:
    match question.kind:
        case "yesNo":
            return {YES: float(answer["noul"]), NO: 1 - float(answer["noul"])}
        case "choice":
            return {name: float(chance) for name, chance in answer["probabilities"].items()}
        case "scale":
            given = answer["probabilities"]
            return {name: float(given[str(level)]) for level, name in enumerate(question.answers)}
