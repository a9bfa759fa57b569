"""Cards that features offer, and what a click on one does."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from zengine_lsp.decisions.seams.offers import Effect, Offer
from zengine_lsp.engine.prompt.instructions import remember
from zengine_lsp.engine.record.recorder import new_id
from zengine_lsp.engine.scopes.chat import Desk
from zengine_lsp.protocol.cards import Action, Card
from zengine_lsp.protocol.commands import ResolveCard, Submit
from zengine_lsp.protocol.events import CardOpened
from zengine_lsp.store.records import Chosen, Offered

if TYPE_CHECKING:
    from zengine_lsp.engine.chat.actor import ChatActor

_KEYS: dict[Effect, str] = {"dismiss": "n", "saveLocalRule": "m"}


def open_offer(desk: Desk, source: str, offer: Offer) -> None:
    """Show it as a card that no turn waits for."""
    actions = tuple(
        Action(id=effect, label=label, key=_KEYS.get(effect, "y"))
        for effect, label in offer.choices
    )
    card = Card(
        id=new_id("card"),
        kind="suggestion",
        title=offer.title,
        text=offer.text,
        actions=actions,
        waiting=False,
    )
    files = tuple(map(str, offer.files))
    desk.recorder.record(Offered(card_id=card.id, source=source, rule=offer.rule, files=files))
    desk.recorder.record(CardOpened(card=card))


def is_offered_for(desk: Desk, path: Path) -> bool:
    """Whether an open card was prompted by this file."""
    offers = (desk.state.offers.get(card_id) for card_id in desk.state.cards)
    return any(str(path) in offer.files for offer in offers if offer is not None)


async def take_offer(chat: "ChatActor", offer: Offered, click: ResolveCard) -> None:
    """A rule that cannot be saved leaves its card open."""
    desk = chat.desk
    card = desk.state.cards.get(click.card_id)
    is_valid = card is not None and any(action.id == click.action for action in card.actions)
    if is_valid and offer.rule is not None and click.action != "dismiss":
        flag = "--local " if click.action == "saveLocalRule" else ""
        path = await remember(desk, flag + offer.rule)
        desk.recorder.notice(f"Saved to {desk.workspace.display(path)}.", "good")
    desk.broker.resolve(click)
    desk.advisers.click(offer.source, click.action)
    if click.action == "planMode":
        chat.choose(Chosen(mode="plan"))
    elif click.action == "review":
        names = shlex.join(desk.workspace.display(Path(path)) for path in offer.files)

        async def review() -> None:
            await chat.idle()
            await chat.handle(Submit(chat_id=chat.id, text=f"/review {names}"))

        desk.background.start(review)
