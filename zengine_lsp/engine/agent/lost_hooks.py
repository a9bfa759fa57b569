"""Asks before a reopened chat goes on without the hooks of a skill or command that it has used."""

from zengine_lsp.engine.record.recorder import new_id
from zengine_lsp.engine.scopes.agent import Agent
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.cards import Action, Card
from zengine_lsp.store.records import HooksDropped

_GO_ON = Action(id="goOn", label="Go on without them", key="y")
_STOP = Action(id="stop", label="Stop", key="n")


async def confirm_lost_hooks(agent: Agent) -> None:
    """Raises `UserError` unless the user lets them go. Their instructions are still in the chat."""
    for path in agent.hooks.front_matter.lost_files():
        cause = (
            f"The hooks of {agent.workspace.display(path)} have guarded this chat, but that file "
            "is gone or cannot be used."
        )
        card = Card(
            id=new_id("card"),
            kind="approval",
            title="Go on without a skill's hooks?",
            text=cause,
            actions=(_GO_ON, _STOP),
        )
        answer = await agent.cards.ask(card)
        if answer is None or answer.action != _GO_ON.id:
            raise UserError(f"{cause} Restore it, or start a new chat.")
        agent.recorder.record(HooksDropped(path=str(path)))
