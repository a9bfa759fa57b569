"""A chat as its dispatcher sees it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pydantic import JsonValue

from zengine_lsp.config.settings import Settings
from zengine_lsp.decisions.dispatcher import Dispatcher
from zengine_lsp.decisions.runtime import NoAnswerError
from zengine_lsp.decisions.trace import FILE_NAME
from zengine_lsp.engine.record.billing import billing_listener
from zengine_lsp.engine.record.recorder import Recorder
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.messages import ModelRequest
from zengine_lsp.providers.port import ProviderError
from zengine_lsp.store.records import Remembered, Spent

if TYPE_CHECKING:
    from zengine_lsp.engine.scopes.chat import Desk


def dispatcher_of(desk: "Desk") -> Dispatcher:
    trace = desk.folder.path / FILE_NAME
    return Dispatcher(desk.host.decisions, _Port(desk), trace, desk.background.start)


@dataclass(frozen=True)
class _JournalMemory:
    recorder: Recorder
    feature: str

    def get(self, key: str) -> Any:
        return self.recorder.state.memories.get((self.feature, key))

    def keep(self, key: str, value: JsonValue) -> None:
        if value != self.get(key):
            self.recorder.record(Remembered(feature=self.feature, key=key, value=value))


@dataclass(frozen=True)
class _Port:
    desk: "Desk"

    @property
    def settings(self) -> Settings:
        return self.desk.configuration.settings

    def memory_of(self, feature: str) -> _JournalMemory:
        return _JournalMemory(self.desk.recorder, feature)

    async def ask_chat_model(self, request: ModelRequest) -> str:
        try:
            connection = await self.desk.connect()
            model = self.settings.model.fast or self.desk.state.model or connection.model
            reply = await connection.complete(model, request, billing_listener(self.desk.recorder))
        except (ProviderError, UserError) as error:
            raise NoAnswerError(str(error)) from error
        self.desk.recorder.record(Spent(usage=reply.usage))
        return reply.message.text

    def conceal(self, text: str) -> str:
        return self.desk.screening.conceal(self.desk.recorder.keys.redact(text))
