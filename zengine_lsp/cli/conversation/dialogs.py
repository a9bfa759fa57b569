"""The open cards, and which keys count as an answer to the one in front.

The message line stays open under a card, and every letter goes into it. A card is *armed* once it
has been on the screen through a pause in the typing. Only then does a letter answer it, and only
if it stands alone on the line and no other key follows at once. So neither keys that were typed
ahead, nor a paste, nor a sentence that begins with `y` is an answer, and none of them is lost.
"""

import asyncio
from collections.abc import Callable, Sequence

import anyio
from prompt_toolkit.application import get_app
from prompt_toolkit.filters import Condition
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys

from zengine_lsp.cli.conversation.composer import Composer
from zengine_lsp.cli.conversation.dialog import CardAnswer, Dialog, DialogRow
from zengine_lsp.engine import new_id
from zengine_lsp.protocol.cards import Action, Card, Preview, Question

CANCEL = Action(id="cancel", label="Cancel", detail="Esc")
_ARMING_SECONDS = 0.35
_LONE_KEY_SECONDS = 0.3
_MOST_NUMBERED = 9
_ARROWS = "\N{UPWARDS ARROW}\N{DOWNWARDS ARROW}"


def own_card(
    title: str, actions: Sequence[Action], text: str | None = None, preview: Preview | None = None
) -> Card:
    """A card of the terminal's own, such as a picker. Its last action is that of Esc."""
    return Card(
        id=new_id("card"),
        kind="notice",
        title=title,
        text=text,
        preview=preview,
        actions=tuple(actions),
        waiting=False,
    )


class Dialogs:
    def __init__(self, composer: Composer) -> None:
        self.is_armed = False
        self.pressed: str | None = None
        """A row's key that is on the line, and chooses the row unless more is typed."""
        self._pressed_before: str | None = None
        self._composer = composer
        self._open: dict[str, Dialog] = {}
        self._own: set[str] = set()
        self._drawn: Card | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._is_quiet = self._has_paused = False
        """Whether the typing pauses now, and whether it did before the key that is handled."""
        self._is_typed_for_card = False
        self._draft: str | None = None
        """The message that made way for an action's note."""
        self._changed = anyio.Event()
        composer.buffer.on_text_changed += lambda _: self._deselect()

    @property
    def front(self) -> Dialog | None:
        """The newest, except that an offer does not cover a card that the turn waits on."""
        dialogs = list(self._open.values())
        if noting := [each for each in dialogs if each.noting is not None]:
            return noting[0]
        waiting = [each for each in dialogs if each.card.waiting]
        if waiting and not self._own:
            return waiting[0]
        return next((each for each in reversed(dialogs) if not each.card.waiting), None)

    @property
    def is_own_in_front(self) -> bool:
        return self.front is not None and self.front.card.id in self._own

    @property
    def takes_text(self) -> bool:
        """Whether Enter gives the line to the card, and not to the chat."""
        if (front := self.front) is None:
            return False
        is_meant = self._is_typed_for_card or front.is_typing or self.is_own_in_front
        return bool(front.noting or front.search or (front.question and is_meant))

    @property
    def placeholder(self) -> str | None:
        if (front := self.front) is not None and front.noting is not None:
            return front.noting.text_prompt
        if front is not None and front.question is not None:
            return "Type your answer" if front.is_typing or not front.question.options else ""
        return None

    @property
    def hint(self) -> str:
        front = self.front
        if front is None or not self.is_armed:
            return ""
        if front.noting is not None:
            return "Enter sends it. Esc goes back."
        if front.search is not None:
            return f"Type to search, and choose with {_ARROWS} and Enter."
        if self._composer.buffer.text and not self.pressed and front.selected is None:
            if front.is_secret and not self.takes_text:
                return f"Choose a row first, with {_ARROWS} and Enter."
            sends = "answers" if self.takes_text else "sends your message"
            return f"Enter {sends}. \N{DOWNWARDS ARROW} goes to the card."
        if not any(row.key for row in front.rows) and front.question is not None:
            return f"Type and press Enter, or choose with {_ARROWS}."
        return f"Press a key, or choose with {_ARROWS} and Enter."

    def add(self, dialog: Dialog) -> None:
        """A card that is open already is replaced, and must be seen again."""
        self.remove(dialog.card.id)
        self._open[dialog.card.id] = dialog
        self._follow_front()

    def remove(self, card_id: str) -> None:
        """What was typed for the card stays on the line, unless it is a secret."""
        self._own.discard(card_id)
        if (dialog := self._open.pop(card_id, None)) is None:
            return
        if dialog.is_secret:
            self._composer.take()
        if dialog.noting is not None:
            self._end_note()
        self._composer.put_back("\n".join(dialog.unsent))
        self._changed.set()
        self._follow_front()

    async def closed(self, card_id: str) -> None:
        while card_id in self._open:
            self._changed = anyio.Event()
            await self._changed.wait()

    async def ask(
        self,
        card: Card,
        selected: int | None = None,
        is_secret: bool = False,
        search: Callable[[], str] | None = None,
    ) -> CardAnswer:
        """Put a card of the terminal's own in front, and wait for its answer."""
        answered: asyncio.Future[CardAnswer] = asyncio.Future()

        def answer(given: CardAnswer) -> None:
            self.remove(card.id)
            answered.set_result(given)

        self._open[card.id] = Dialog(card, answer, (), selected, is_secret, search)
        self._own.add(card.id)
        self._follow_front()
        try:
            return await answered
        finally:
            self.remove(card.id)

    async def pick(
        self,
        title: str,
        actions: Sequence[Action],
        selected: int = 0,
        text: str | None = None,
        is_secret: bool = False,
    ) -> str | None:
        """The id of the chosen row, or None. A short list is numbered, and a long one searched."""
        is_long = len(actions) > _MOST_NUMBERED
        numbered = [
            each.model_copy(update={"key": None if is_long else str(place)})
            for place, each in enumerate(actions, 1)
        ]
        search = (lambda: self._composer.text) if is_long else None
        cancel = CANCEL.model_copy(update={"id": new_id("cancel")})
        card = own_card(title, [*numbered, cancel], text)
        answer = await self.ask(card, selected, is_secret, search)
        if is_long and answer.action != cancel.id:
            self._composer.take()
        return None if answer.action == cancel.id else answer.action

    async def ask_text(self, title: str, question: str, is_secret: bool = False) -> str | None:
        """None if the user cancels."""
        card = own_card(title, [Action(id="answer", label="Answer"), CANCEL])
        form = card.model_copy(update={"questions": (Question(question=question),)})
        answer = await self.ask(form, is_secret=is_secret)
        return "".join(answer.answers[0]) if answer.answers else None

    def drawn(self) -> None:
        """Call it after each frame."""
        card = self.front.card if self.front else None
        if card is not self._drawn:
            self._drawn = card
            self._arm_after_pause()

    def look_again(self) -> None:
        """The card was out of sight, so the keys that follow are no answer to it yet."""
        self._drawn = None
        self._follow_front()

    def key_coming(self) -> None:
        """Call it before each key is handled."""
        self._pressed_before, self.pressed = self.pressed, None
        self._arm_after_pause()
        if not self._composer.buffer.text:
            self._is_typed_for_card = self.is_armed

    def keys(self) -> KeyBindings:
        keys, buffer = KeyBindings(), self._composer.buffer

        @Condition
        def has_arrows() -> bool:
            front = self.front
            return bool(front and front.rows and (not buffer.text or front.selected is not None))

        @Condition
        def is_at_end_of_draft() -> bool:
            is_latest = buffer.working_index >= len(buffer.history.get_strings())
            return bool(self.front) and buffer.document.on_last_line and is_latest

        @Condition
        def is_noting() -> bool:
            return self.front is not None and self.front.noting is not None

        keys.add("up", filter=has_arrows)(lambda _: self._move(-1))
        keys.add("down", filter=has_arrows | is_at_end_of_draft)(lambda _: self._move(1))
        keys.add("escape", filter=Condition(lambda: self.is_own_in_front))(lambda _: self.decline())
        keys.add("escape", filter=is_noting)(lambda _: self._leave_note())
        keys.add(Keys.Any, filter=Condition(lambda: self.front is not None))(self._type)
        return keys

    def decline(self) -> None:
        if self.front is not None:
            self.front.decline()

    def enter(self) -> bool:
        """Whether Enter was for the card."""
        front, typed = self.front, self._composer.buffer.text
        if front is None:
            return False
        row = self._row_of(self._pressed_before or "")
        is_own_answer = self.takes_text and front.question and typed and row is None
        if front.noting is not None or is_own_answer:
            text = self._composer.take()
            self._step(front, lambda: front.enter_text(text))
        elif not self.is_armed:
            # One letter is more likely a hasty answer than a message, so it waits on the line.
            return not typed or self._row_of(typed) is not None
        elif row is not None:
            self._composer.take()
            self._step(front, row.choose)
        elif front.selected is not None:
            self._step(front, front.rows[min(front.selected, len(front.rows) - 1)].choose)
        elif not typed:
            self._step(front, lambda: front.enter_text(""))
        else:
            return False
        return True

    def _deselect(self) -> None:
        """The user is writing, so Enter is for the text again, or for the best match."""
        if self.front is not None:
            self.front.selected = 0 if self.front.search else None

    def _type(self, event: KeyPressEvent) -> None:
        front, buffer, key = self.front, self._composer.buffer, event.data
        if front is None or not key.isprintable():
            return
        row = self._row_of(key) if self.is_armed else None
        # A key that came too early stands on the line, and pressing it again means the same.
        is_alone = not buffer.text or (buffer.text == key and self._has_paused)
        if row is not None and not is_alone and front.selected is not None:
            self._step(front, row.choose)
            return
        if row is not None and is_alone:
            buffer.reset()
            self.pressed = row.key
            self._wait(_LONE_KEY_SECONDS, lambda: self._choose_pressed(front, row))
        buffer.insert_text(key)

    def _choose_pressed(self, dialog: Dialog, row: DialogRow) -> None:
        self.pressed = None
        self._composer.take()
        self._step(dialog, row.choose)

    def _row_of(self, key: str) -> DialogRow | None:
        rows = self.front.rows if self.front else []
        return next((row for row in rows if row.key == key), None)

    def _step(self, dialog: Dialog, act: Callable[[], None]) -> None:
        was_noting = dialog.noting is not None
        act()
        if dialog.noting is not None and not was_noting and dialog is self.front:
            self._draft = self._composer.take()

    def _move(self, by: int) -> None:
        if (front := self.front) is None:
            return
        # Only a picker, which the user has just asked for, opens with a row selected.
        self.is_armed |= front.selected is not None and self._drawn is not None
        if self.is_armed:
            front.move(by)

    def _leave_note(self) -> None:
        if self.front is not None:
            self.front.noting = None
            self._end_note()

    def _end_note(self) -> None:
        self._composer.put_back(self._draft or "")
        self._draft = None

    def _follow_front(self) -> None:
        if (self.front.card if self.front else None) is not self._drawn:
            self._drawn, self.pressed = None, None
            if self.front is not None and not self.is_own_in_front:
                self.front.selected = None
            self.is_armed = self._is_typed_for_card = False
            self._arm_after_pause()
        get_app().invalidate()

    def _arm_after_pause(self) -> None:
        """A timer, as the event loop reads the keys that are waiting before it runs one."""
        self._has_paused, self._is_quiet = self._is_quiet, False

        def arm() -> None:
            self._is_quiet = True
            self.is_armed = self._drawn is not None

        self._wait(_ARMING_SECONDS, arm)

    def _wait(self, seconds: float, then: Callable[[], None]) -> None:
        def run() -> None:
            then()
            get_app().invalidate()

        if self._timer is not None:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(seconds, run)
