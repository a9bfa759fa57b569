"""Shows what a decision feature offers as a card."""

from zengine_lsp.decisions.seams.offers import Effect, Offer
from zengine_lsp.engine.record.recorder import new_id
from zengine_lsp.engine.scopes.chat import ChatContext
from zengine_lsp.protocol.cards import Action, Card
from zengine_lsp.store.card_records import Suggestion

_KEYS: dict[Effect, str] = {"dismiss": "n", "saveLocalRule": "m"}


def open_offer(chat: ChatContext, source: str, offer: Offer) -> bool:
    """Shows it as a card that no turn waits for, unless the project has had its share of them.

    Where nobody is there, a card disturbs nobody and is not counted.
    """
    if chat.options.attended and not chat.offer_budget.spend(offer.is_important):
        return False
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
    chat.cards.offer(card, Suggestion(source=source, rule=offer.rule, files=files))
    return True
