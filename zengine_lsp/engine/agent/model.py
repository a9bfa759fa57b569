"""One request to the model: shown as it streams, and recorded once it is whole."""

import time
from collections.abc import Sequence
from typing import Literal

from zengine_lsp.context.request import main_request
from zengine_lsp.engine.advice.routing import show_route
from zengine_lsp.engine.agent.recovery import Recovery
from zengine_lsp.engine.record.recorder import new_id
from zengine_lsp.engine.record.status import effort_of, model_of
from zengine_lsp.engine.scopes.turn import TurnState
from zengine_lsp.protocol.copying import replace
from zengine_lsp.protocol.events import Delta, ItemRemoved, ItemUpdated
from zengine_lsp.protocol.items import TextItem
from zengine_lsp.protocol.messages import AssistantMessage, ToolSpec, Usage
from zengine_lsp.protocol.tools import tool_label
from zengine_lsp.providers import port
from zengine_lsp.store.records import Replied, Spent
from zengine_lsp.tools.arguments.aliases import canonical_call

_Kind = Literal["assistant", "reasoning"]


async def stream_reply(turn: TurnState, connection: port.Connection) -> port.Reply:
    """Raises `ProviderError`, with nothing of the broken reply left on screen or on record."""
    agent = turn.agent
    await agent.compactor.make_room(connection, turn.words)
    recovery = Recovery(turn, connection)
    while True:
        try:
            reply = await _stream_once(turn, connection, recovery.tools)
        except port.ProviderError as error:
            if await recovery.recover(error):
                continue
            agent.recorder.notice(str(error), "warning")
            reply = port.Reply(AssistantMessage(), "refused", Usage())
        if reply.stop == "refused":
            recovery.refusals.withdraw_request()
        return reply


async def _stream_once(
    turn: TurnState, connection: port.Connection, tools: Sequence[ToolSpec]
) -> port.Reply:
    agent = turn.agent
    recorder, state, live = agent.recorder, agent.state, agent.recorder.live
    effort = effort_of(state, live)
    request = main_request(
        agent.system, state.history, tools, recorder.chat_id, effort, live.turn_effort
    )
    shown = _LiveReply(turn)
    recorder.set_activity("Thinking")
    try:
        reply = await connection.complete(model_of(state, live, connection), request, shown.take)
    except port.ProviderError:
        shown.withdraw()
        raise
    except BaseException:
        # The user has read this much, so the model should know that it said it.
        if said := shown.keep():
            recorder.record(Replied(message=AssistantMessage(text=said)))
        raise
    calls = (canonical_call(call, agent.tool_names, agent.offered) for call in reply.message.calls)
    reply = replace(reply, message=reply.message.model_copy(update={"calls": tuple(calls)}))
    show_route(turn)
    if reply.stop == "refused":
        # A model that sees its own refusal tends to repeat it.
        recorder.record(Spent(usage=reply.usage))
    else:
        recorder.record(Replied(message=reply.message, usage=reply.usage, at=time.time()))
    shown.keep()
    return reply


class _LiveReply:
    def __init__(self, turn: TurnState) -> None:
        self._turn = turn
        self._recorder = turn.agent.recorder
        self._item_ids: dict[_Kind, str] = {}
        self._attempt = 0
        self._retry_notice_id = new_id("notice")

    def take(self, progress: port.Progress) -> None:
        if not isinstance(progress, port.Sent | port.Retrying | port.ProviderWarning | port.Billed):
            show_route(self._turn)
        match progress:
            case port.Sent():
                self._turn.agent.chat.advisers.start_model()
            case port.TextChunk():
                self._append("assistant", progress.text)
            case port.ReasoningChunk():
                self._append("reasoning", progress.text)
            case port.CallBegun():
                self._recorder.set_activity(f"Preparing {tool_label(progress.tool)}")
            case port.Retrying():
                self._wait(progress)
            case port.ProviderWarning():
                self._turn.agent.recorder.warn_once(progress.text)
            case port.Billed():
                self._recorder.record(Spent(usage=progress.usage))

    def withdraw(self) -> None:
        for item_id in self._item_ids.values():
            self._recorder.show(ItemRemoved(item_id=item_id))
        self._item_ids.clear()

    def keep(self) -> str:
        """Record what was streamed, and return the text of the answer."""
        said = ""
        for item_id in self._item_ids.values():
            item = self._recorder.state.items[item_id]
            assert isinstance(item, TextItem)
            self._recorder.record(ItemUpdated(item=item))
            said += item.text if item.kind == "assistant" else ""
        return said

    def _append(self, kind: _Kind, text: str) -> None:
        if kind not in self._item_ids:
            if not text.strip():
                return
            item = TextItem(id=new_id(kind), kind=kind, text="", turn_id=self._turn.turn_id)
            self._item_ids[kind] = item.id
            self._recorder.show(ItemUpdated(item=item))
            self._recorder.set_activity("Writing" if kind == "assistant" else "Thinking")
        delta: Literal["textDelta", "reasoningDelta"]
        delta = "textDelta" if kind == "assistant" else "reasoningDelta"
        self._recorder.show(Delta(type=delta, item_id=self._item_ids[kind], text=text))

    def _wait(self, retry: port.Retrying) -> None:
        countdown = f"Retrying in {retry.seconds_left} s ({retry.attempt} of {retry.attempts})"
        if retry.attempt != self._attempt:
            self._attempt = retry.attempt
            self.withdraw()
            text = f"{retry.reason.rstrip('.')}. {countdown}."
            self._recorder.notice(text, "warning", item_id=self._retry_notice_id)
        self._recorder.set_activity(countdown if retry.seconds_left else "Thinking")
