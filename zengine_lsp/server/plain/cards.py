"""Puts a card to the user as menus, from its fields alone."""

from collections.abc import Awaitable, Callable
from pathlib import Path

from msgspec import Struct

from zengine_lsp.engine import action_label, option_label, question_label
from zengine_lsp.protocol.cards import Card, CodePreview, DiffPreview, Question
from zengine_lsp.protocol.commands import ResolveCard
from zengine_lsp.protocol.copying import replace
from zengine_lsp.server.plain.menus import LOOK, Menu, Menus
from zengine_lsp.text.display import inert

_MOST_LINES = 12
_MOST_CHARACTERS = 800
_LONGEST_BRIEF = 60
"""No title of a code action has room for a longer one."""


class CardDialog(Struct, frozen=True):
    menus: Menus
    chat_id: str
    card: Card
    look: Callable[[], Awaitable[None]]
    transcript: Path

    async def answer(self) -> ResolveCard:
        card = self.card
        if card.questions:
            return await self._fill_in()
        worded = {
            index: f"{action.label}, with this comment as the note"
            for index, action in enumerate(card.actions)
            if action.text_prompt
        }
        whole = _whole_preview(card)
        text = "\n".join(filter(None, [_does_not_fit(card) if whole is None else whole, card.text]))
        options = [action_label(action) for action in card.actions]
        menu = self._menu(card.title, text, options, worded)
        # A document opens beside its card, so it is in view.
        if card.document_uri is None:
            menu = replace(menu, brief=_brief(card), is_whole=whole is not None)
        picked = await self.menus.choose(menu)
        action = card.actions[picked.index].id
        return ResolveCard(chat_id=self.chat_id, card_id=card.id, action=action, text=picked.words)

    async def _fill_in(self) -> ResolveCard:
        """Declining one question ends the form. The answers before it are still sent."""
        card = self.card
        answers = []
        for question in card.questions:
            if (answer := await self._ask(question)) is None:
                break
            answers.append(answer)
        action = card.actions[0] if answers else card.actions[-1]
        return ResolveCard(
            chat_id=self.chat_id, card_id=card.id, action=action.id, answers=tuple(answers)
        )

    async def _ask(self, question: Question) -> tuple[str, ...] | None:
        """A menu takes one choice, so a question that takes several is asked until it is done."""
        chosen: list[str] = []
        left = list(question.options)
        while True:
            options = [option_label(option) for option in left]
            if chosen or question.may_be_skipped:
                options.append(f"Done: {', '.join(chosen)}" if chosen else "Skip")
            options.append(self.card.actions[-1].label)
            own = f"For words of your own: {LOOK}, then write an @z comment."
            text = "" if question.options_only else own
            if self.card.text:
                text = f"{self.card.title}: {self.card.text}\n{text}".strip()
            worded = {len(options) - 1: "Answer with this comment"}
            menu = self._menu(question_label(question), text, options, worded)
            picked = await self.menus.choose(menu)
            if picked.words:
                return (*chosen, picked.words)
            if picked.index == len(options) - 1:
                return None
            if picked.index == len(left):
                return tuple(chosen)
            chosen.append(left.pop(picked.index).label)
            if not question.multi_select or not left:
                return tuple(chosen)

    def _menu(self, title: str, text: str, options: list[str], worded: dict[int, str]) -> Menu:
        where = f"It is all in {self.transcript}"
        return Menu(title, tuple(options), len(options) - 1, text, worded, self.look, where)


def _whole_preview(card: Card) -> str | None:
    """All of it exactly as it is, or None: a part would invite approving the rest unseen."""
    if card.preview is None:
        return ""
    if isinstance(card.preview, DiffPreview):
        text = f"{card.preview.path}\n{card.preview.diff}"
    else:
        text = card.preview.text
    text = text.replace("\r\n", "\n").rstrip("\n")
    fits = len(text) <= _MOST_CHARACTERS and text.count("\n") < _MOST_LINES
    return f"\n{text}\n" if fits and inert(text) == text else None


def _brief(card: Card) -> str | None:
    """The whole command, or every changed line, if one short line can hold that."""
    if card.preview is None:
        return card.title if card.waiting else ""
    if isinstance(card.preview, DiffPreview):
        changed = [line for line in card.preview.diff.split("\n") if line.startswith(("+", "-"))]
        text = " | ".join([card.preview.path, *changed])
    else:
        text = card.preview.text.strip()
    return (
        text if len(text) <= _LONGEST_BRIEF and text.isprintable() and inert(text) == text else None
    )


def _does_not_fit(card: Card) -> str:
    is_diff, is_code = isinstance(card.preview, DiffPreview), isinstance(card.preview, CodePreview)
    what = "diff" if is_diff else "command" if is_code else "text"
    return f"The {what} does not fit here. {LOOK} shows all of it, and lets you answer."
