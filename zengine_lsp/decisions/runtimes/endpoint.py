"""A server of the `/v1/systemone` API that the user runs, such as `laya-serve`."""

from zengine_lsp.config.decision_settings import DecisionSettings
from zengine_lsp.decisions.answers import Chances
from zengine_lsp.decisions.questions import DecisionQuestion, State
from zengine_lsp.decisions.runtime import NoAnswerError, RuntimeContext
from zengine_lsp.decisions.runtimes.systemone import SystemOne, server_at
from zengine_lsp.providers.endpoint import checked_url
from zengine_lsp.providers.keys import named_key
from zengine_lsp.providers.port import NoModelError


def permitted_url(settings: DecisionSettings) -> str:
    """Decided from the text alone: a name that resolves to this computer may not do so later."""
    if not (settings.endpoint or "").strip():
        raise NoAnswerError("No decision server is named. Set `decisions.endpoint`.")
    try:
        url = checked_url(settings.endpoint or "", "`decisions.endpoint`")
    except NoModelError as error:
        raise NoAnswerError(str(error)) from None
    server = server_at(url)
    if not (server.is_loopback or settings.allow_remote):
        raise NoAnswerError(
            f"{server.label} is not on this computer. "
            "To send it excerpts of your chats, set `decisions.allow_remote = true`."
        )
    return url


class EndpointRuntime:
    concurrency = 4

    def __init__(self, around: RuntimeContext) -> None:
        self._settings = around.settings.decisions
        self._environment = around.environment
        self._client: SystemOne | None = None
        try:
            self.is_local = server_at(permitted_url(self._settings)).is_loopback
        except NoAnswerError:
            self.is_local = False

    async def load(self) -> None:
        url = permitted_url(self._settings)
        try:
            key = named_key(
                self._settings.api_key_env, "`decisions.api_key_env`", self._environment
            )
        except NoModelError as error:
            raise NoAnswerError(str(error)) from None
        self._client = SystemOne(server_at(url, key), self._settings.laya_model)
        await self._client.open()

    async def chances(self, question: DecisionQuestion, state: State) -> Chances:
        assert self._client is not None
        return await self._client.chances(question, state)

    async def aclose(self) -> None:
        if self._client is not None:
            await self._client.aclose()
