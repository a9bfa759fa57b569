"""A card in the transcript, which the user answers with a message. Every client can do that."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from zengine_lsp.engine import action_label, card_markdown, option_label, question_label
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.cards import Card, Question
from zengine_lsp.protocol.commands import ResolveCard


@dataclass
class TypedCard:
    """Its questions are asked one at a time."""

    card: Card
    is_shown: bool = False
    _answers: list[tuple[str, ...]] = field(default_factory=list)

    @property
    def markdown(self) -> str:
        card = self.card
        heading = card_markdown(card.model_copy(update={"questions": ()}))
        if not card.questions:
            actions = _numbered(map(action_label, card.actions))
            return f"{heading}\n\n{actions}\n\nTo choose, send `/answer` and the number."
        question = card.questions[len(self._answers)]
        numbers = "numbers, such as `1, 2`," if question.multi_select else "a number,"
        how = f"Reply with {numbers} or in your own words." if question.options else "Type a reply."
        how = f"Reply with {numbers.rstrip(',')}." if question.options_only else how
        blocks = [
            "" if self._answers else heading,
            question_label(question),
            _numbered(map(option_label, question.options)),
            f"{how} To give no answer, send `/answer` alone.",
        ]
        return "\n\n".join(filter(None, blocks))

    def take(self, chat_id: str, reply: str) -> ResolveCard | None:
        """The answer to the card, or None while it has another question."""
        card = self.card
        if not card.questions:
            if len(picked := _numbers(reply, len(card.actions))) != 1:
                raise UserError(
                    f"Give a number from 1 to {len(card.actions)}, as in: /answer 1. "
                    "Nothing was chosen."
                )
            return ResolveCard(chat_id=chat_id, card_id=card.id, action=card.actions[picked[0]].id)
        self._answers.append(_answer(card.questions[len(self._answers)], reply))
        if len(self._answers) < len(card.questions):
            return None
        # An answer that the engine refuses is asked for again, from the first question.
        answers, self._answers = tuple(self._answers), []
        action = card.actions[0 if any(answers) else -1]
        return ResolveCard(chat_id=chat_id, card_id=card.id, action=action.id, answers=answers)


def _answer(question: Question, reply: str) -> tuple[str, ...]:
    labels = [each.label for each in question.options]
    # Among the options 4, 2 and 1, the reply 2 is that option's own text.
    picked = [] if reply in labels else _numbers(reply, len(labels))
    if len(picked) > 1 and not question.multi_select:
        raise UserError("This question takes one answer. Give one number.")
    return tuple(labels[index] for index in picked) or ((reply,) if reply else ())


def _numbers(reply: str, count: int) -> list[int]:
    """The rows that the reply names, counted from 0. Empty if it holds anything else."""
    rows = {str(index + 1): index for index in range(count)}
    words = dict.fromkeys(reply.replace(",", " ").rstrip(".").split())
    return [rows[word] for word in words] if words.keys() <= rows.keys() else []


def _numbered(rows: Iterable[str]) -> str:
    """A row may bring its own number, as the messages of a rewind do."""
    numbered = ((f"{number}. ", " ".join(row.split())) for number, row in enumerate(rows, 1))
    return "\n".join(number + row.removeprefix(number) for number, row in numbered)
