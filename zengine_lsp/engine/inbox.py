"""What waits for the user or warns them, and how urgently."""

from collections.abc import Callable

import anyio

from zengine_lsp.decisions.dispatcher import Dispatcher
from zengine_lsp.decisions.seams.attention import ATTENTION, Call, Kind, Level
from zengine_lsp.engine.background import Background
from zengine_lsp.engine.record.recorder import Recorder
from zengine_lsp.protocol.cards import Action, Card
from zengine_lsp.protocol.events import Event
from zengine_lsp.protocol.items import NoteItem

_RANKS: dict[Level, int] = {"high": 0, "normal": 1, "low": 2}
_KINDS: dict[str, Kind] = {"question": "question", "proposal": "proposal"}
_MOST_NOTICES = 20
DISMISS = Action(id="dismiss", label="Dismiss", key="n")
QUIET_SECONDS = 30
"""A routine card holds up its turn too, so whoever has not seen it by then is told of it."""


class ChatInbox:
    def __init__(
        self,
        recorder: Recorder,
        advisers: Dispatcher,
        notify: Callable[[str], None],
        background: Background,
    ) -> None:
        """`notify` runs the user's `Notification` hooks."""
        self._recorder = recorder
        self._advisers = advisers
        self._notify = notify
        self._background = background
        recorder.observe(self._take)
        self._levels: dict[str, Level] = {}
        self.notices: dict[str, Card] = {}
        """Those that were rated, as the Inbox shows them until the next turn."""

    def rank(self, card: Card) -> int:
        """Lower for what is more urgent."""
        return _RANKS[self._levels.get(card.id, "normal")]

    def _take(self, event: Event) -> None:
        if event.type == "cardOpened" and event.card.waiting:
            self._card_waits(event.card)
        elif event.type == "notice" and not event.item.actions:
            self._notice_posted(event.item)

    def _card_waits(self, card: Card) -> None:
        async def rate() -> None:
            level = await self._rate(card.id, Call(_KINDS.get(card.kind, "approval"), _gist(card)))
            if not self._advisers.may_advise(ATTENTION):
                return
            if level not in (None, "high"):
                await anyio.sleep(QUIET_SECONDS)
                if card.id not in self._recorder.state.cards:
                    return
            self._notify(card.title)

        if not self._advisers.may_advise(ATTENTION):
            self._notify(card.title)
        if self._advisers.is_watched(ATTENTION):
            self._background.start(rate)

    def _notice_posted(self, item: NoteItem) -> None:
        async def rate(kind: Kind) -> None:
            if await self._rate(item.id, Call(kind, item.text)) is not None:
                title, _, text = item.text.partition(". ")
                self.notices[item.id] = Card(
                    id=item.id,
                    kind="notice",
                    title=title,
                    text=text or None,
                    actions=(DISMISS,),
                    waiting=False,
                )
                if len(self.notices) > _MOST_NOTICES:
                    del self.notices[next(iter(self.notices))]

        if item.tone in ("warning", "error") and self._advisers.is_watched(ATTENTION):
            kind: Kind = "error" if item.tone == "error" else "warning"
            self._background.start(lambda: rate(kind))

    async def _rate(self, key: str, call: Call) -> Level | None:
        for each in await self._advisers.consult(ATTENTION, lambda: call):
            self._levels[key] = each.advice.level
        return self._levels.get(key)


def _gist(card: Card) -> str:
    """The command, the question or the proposal, where the title only says that there is one."""
    if card.questions:
        return " ".join(each.question for each in card.questions)
    if card.preview is not None and card.preview.type == "markdown":
        return card.preview.text
    if card.preview is not None and card.preview.type == "code":
        is_command = card.preview.language == "bash"
        return card.preview.text if is_command else f"{card.title} {card.preview.text}"
    return card.title.removesuffix("?")
