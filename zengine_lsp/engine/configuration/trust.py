"""The cards that ask the user to trust a project, or to approve what is new in a trusted one."""

from collections.abc import Sequence
from pathlib import Path

from zengine_lsp.config.folders import Folders
from zengine_lsp.config.project.programs import Program
from zengine_lsp.config.trust import decline, trust
from zengine_lsp.engine.record.cards import PendingCards
from zengine_lsp.engine.record.recorder import Recorder, new_id
from zengine_lsp.protocol.cards import Action, Card, CodePreview
from zengine_lsp.protocol.commands import ResolveCard
from zengine_lsp.store.card_records import TrustProject

_TRUST = "trust"
_DECLINE = "decline"
_NOT_NOW = Action(id="dismiss", label="Not now", key="n")


class TrustCards:
    """An answer covers what its card showed, even if the project has changed since."""

    def __init__(self, cards: PendingCards, recorder: Recorder, folders: Folders) -> None:
        self._cards = cards
        self._recorder = recorder
        self._folders = folders
        self._shown: dict[str, tuple[Sequence[Path], Sequence[Program]]] = {}
        self._put_off: set[Program] = set()

    def offer_trust(self, roots: Sequence[Path], sets: str, programs: Sequence[Program]) -> None:
        text = (
            f"{sets}. Such settings can run commands or redirect your requests, so they are "
            "ignored until you trust it."
        )
        actions = (Action(id=_TRUST, label="Trust", key="t"), _NOT_NOW)
        self._show("Trust this project?", text, actions, roots, programs)

    def offer_approval(self, programs: Sequence[Program]) -> None:
        """Those that are on an open card, or that the user has put off, are left out."""
        cards = self._shown.keys() & self._recorder.state.cards.keys()
        asked = self._put_off.union(*(self._shown[card][1] for card in cards))
        if not (new := [each for each in programs if each not in asked]):
            return
        text = (
            "The project's settings, commands, skills or subagents, or scripts that they name, "
            "have changed since you trusted it. These changes can run commands, spare approvals, "
            "lift a guard or redirect your requests, so they wait for you."
        )
        actions = (
            Action(id=_TRUST, label="Approve", key="t"),
            Action(id=_DECLINE, label="Go on without them", key="w"),
            _NOT_NOW,
        )
        roots = list(dict.fromkeys(each.root for each in new))
        self._show("Approve what is new in this project?", text, actions, roots, new)

    def answer(self, answer: ResolveCard) -> None:
        self._cards.resolve(answer)
        action, (roots, programs) = answer.action, self._shown.pop(answer.card_id)
        if action == _NOT_NOW.id:
            self._put_off.update(programs)
            return
        store = trust if action == _TRUST else decline
        for root in roots:
            store(root, self._folders, [each for each in programs if each.root == root])
        if action == _TRUST:
            self._recorder.notice(f"Trusted {', '.join(map(str, roots))}.", "good", keep=False)

    def withdraw(self) -> None:
        """For when the user has trusted the project in another way."""
        self._cards.withdraw_offers(TrustProject)

    def _show(
        self,
        title: str,
        text: str,
        actions: tuple[Action, ...],
        roots: Sequence[Path],
        programs: Sequence[Program],
    ) -> None:
        if not self._cards.attended:
            return
        listing = self._recorder.keys.redact("\n".join(dict.fromkeys(it.shown for it in programs)))
        card = Card(
            id=new_id("card"),
            kind="trust",
            title=title,
            text=text,
            preview=CodePreview(text=listing) if listing else None,
            actions=actions,
            waiting=False,
        )
        self._shown[card.id] = (roots, programs)
        self._cards.offer(card, TrustProject(), keep=False)
