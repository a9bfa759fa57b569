"""A card while it is being answered: its rows, the pages of its form, and the note that it asks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from msgspec import Struct
from rich.console import Group, RenderableType
from rich.text import Text

from zengine_lsp.cli.terminal import drawing
from zengine_lsp.cli.terminal.prompting import answers_in
from zengine_lsp.engine import question_label
from zengine_lsp.protocol.cards import Action, Card, Question
from zengine_lsp.text.wording import shortened

_LONGEST_DETAIL = 400


class CardAnswer(Struct, frozen=True):
    action: str
    text: str | None = None
    answers: tuple[tuple[str, ...], ...] | None = None


@dataclass(frozen=True)
class DialogRow:
    key: str | None
    label: str
    choose: Callable[[], None]
    detail: str | None = None


def window_around(selected: int, count: int, most: int) -> range:
    first = max(min(selected - most // 2, count - most), 0)
    return range(first, min(first + most, count))


def _holds(row: DialogRow, words: str) -> bool:
    return all(word in f"{row.label} {row.detail or ''}".lower() for word in words.lower().split())


class Dialog:
    def __init__(
        self,
        card: Card,
        on_answer: Callable[[CardAnswer], None],
        more_rows: Sequence[DialogRow] = (),
        selected: int | None = None,
        is_secret: bool = False,
        search: Callable[[], str] | None = None,
    ) -> None:
        """No row is selected unless `selected` says so, and so Enter alone approves nothing.

        With `search`, only the rows that hold its words are listed.
        """
        self.card = card
        self.selected = selected
        self.is_secret = is_secret
        self.noting: Action | None = None
        """The action that was chosen, and waits for its text."""
        self.is_typing = False
        """The user has chosen to type the answer, which may then be an option's key, as `2` is."""
        self.search = search
        self.unsent: list[str] = []
        """The user's own answers to the form so far."""
        self._on_answer = on_answer
        self._more_rows = more_rows
        self._answers: list[tuple[str, ...]] = []
        self._ticked: list[str] = []

    @property
    def question(self) -> Question | None:
        """The one that is open. A form of several ends on a page that shows all answers."""
        left = self.card.questions[len(self._answers) :]
        return left[0] if left and self.noting is None else None

    @property
    def rows(self) -> list[DialogRow]:
        if self.noting is not None:
            return []
        actions = [
            DialogRow(it.key, it.label, partial(self._act, it), it.detail) for it in self._actions
        ]
        if self.search is not None:
            actions[:-1] = (row for row in actions[:-1] if _holds(row, self.search()))
        back = [DialogRow("b", "Back", self._go_back)] if self._answers else []
        rows = [*self._option_rows(), *actions[:-1], *self._more_rows, *back, *actions[-1:]]
        if self.question is not None and (self.is_typing or not self.question.options):
            # Any letter may begin the answer, and a short answer may be one letter.
            return [DialogRow(None, row.label, row.choose, row.detail) for row in rows]
        return rows

    def move(self, by: int) -> None:
        if count := len(self.rows):
            start = self.selected if self.selected is not None else -1 if by > 0 else 0
            self.selected = (start + by) % count

    def enter_text(self, text: str) -> None:
        """The note of the chosen action, or the user's own answer to the open question."""
        if self.noting is not None:
            self._finish(self.noting, text.strip() or None)
        elif self.question is not None and (
            text.strip() or self._ticked or self.question.may_be_skipped or not self.card.waiting
        ):
            # A question that the turn waits on is not passed over by a stray Enter.
            self.unsent += [text] if text.strip() and not self.is_secret else []
            is_literal = self.is_typing and text.strip()
            given = (text.strip(),) if is_literal else answers_in(text, self.question)
            self._answer((*self._ticked, *given))

    def decline(self) -> None:
        self._finish(self.card.actions[-1], None)

    def draw(self, is_armed: bool, pressed: str | None, most_rows: int) -> RenderableType:
        """All that goes under the card's title and preview."""
        lines = self._heading()
        rows = self.rows
        shown = window_around(self.selected or 0, len(rows), most_rows)
        for at in shown:
            row = rows[at]
            is_marked = row.key == pressed if pressed else at == self.selected
            key = f"{drawing.POINTER if is_marked else ' '} {row.key or ' '}"
            detail = row.detail and shortened(row.detail, _LONGEST_DETAIL)
            label = row.label.removeprefix(f"{row.key}. ")
            styles = ("bold cyan" if is_armed else "dim", "bold cyan" if is_marked else "")
            lines.append(drawing.choice(key, label, detail, *styles))
        if len(shown) < len(rows):
            lines.append(Text(f"     {shown.start + 1}-{shown.stop} of {len(rows)}", "dim"))
        return Group(*lines)

    def _heading(self) -> list[RenderableType]:
        questions, question = self.card.questions, self.question
        if self.noting is not None:
            return [drawing.choice(drawing.POINTER, self.noting.label, None, style="bold cyan")]
        if question is None:
            return [
                Text.assemble(
                    drawing.words(f"{each.question}  ", "dim"),
                    drawing.words(", ".join(given or each.default) or "(skipped)"),
                )
                for each, given in zip(questions, self._answers, strict=False)
            ]
        place = f"  {len(self._answers) + 1} of {len(questions)}" if questions[1:] else ""
        return [Text.assemble(drawing.words(question_label(question), "bold"), (place, "dim"))]

    @property
    def _actions(self) -> tuple[Action, ...]:
        """The first sends a form, so it waits until the questions are through."""
        return self.card.actions[1:] if self.question is not None else self.card.actions

    def _option_rows(self) -> list[DialogRow]:
        if (question := self.question) is None:
            return []
        rows = []
        for number, option in enumerate(question.options, 1):
            key, label = str(number) if number < 10 else None, option.label
            choose = partial(self._answer, (label,))
            if question.multi_select:
                choose = partial(self._tick, label)
                label = f"[{'x' if label in self._ticked else ' '}] {label}"
            rows.append(DialogRow(key, label, choose, option.description))
        if question.options and not (self.is_typing or question.options_only):
            rows.append(DialogRow("t", "Type your own answer", self._type_answer))
        if question.multi_select:
            rows.append(DialogRow("d", "Done", lambda: self._answer(tuple(self._ticked))))
        elif self.card.questions[1:] or question.may_be_skipped:
            rows.append(DialogRow("s", "Skip", partial(self._answer, ())))
        return rows

    def _type_answer(self) -> None:
        self.is_typing, self.selected = True, None

    def _tick(self, label: str) -> None:
        (self._ticked.remove if label in self._ticked else self._ticked.append)(label)

    def _answer(self, given: tuple[str, ...]) -> None:
        self._answers.append(tuple(dict.fromkeys(given)))
        self._ticked, self.selected, self.is_typing = [], None, False
        if len(self.card.questions) == 1 and (given or not self.card.questions[0].may_be_skipped):
            self._act(self.card.actions[0])

    def _go_back(self) -> None:
        self._answers.pop()
        self._ticked, self.selected, self.is_typing = [], None, False

    def _act(self, action: Action) -> None:
        if action.text_prompt:
            self.noting, self.selected = action, None
        else:
            self._finish(action, None)

    def _finish(self, action: Action, text: str | None) -> None:
        self.unsent.clear()
        is_form = bool(self.card.questions) and action == self.card.actions[0]
        self._on_answer(CardAnswer(action.id, text, tuple(self._answers) if is_form else None))
