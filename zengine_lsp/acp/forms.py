"""A card that is no approval, as a form. No field has a default, so nothing is chosen unasked."""

from collections.abc import Mapping
from typing import Any

from acp import schema

from zengine_lsp.engine import action_label, question_label
from zengine_lsp.protocol.cards import Card, DiffPreview, Question
from zengine_lsp.protocol.commands import ResolveCard
from zengine_lsp.text.display import harmless, inert

_ACTION = "action"


def message_of(card: Card) -> str:
    """Plain text, with all that the card shows above its questions."""
    preview = card.preview
    shown = preview.diff if isinstance(preview, DiffPreview) else preview.text if preview else None
    return inert("\n\n".join(filter(None, [card.title, card.text, shown])))


def form_of(card: Card) -> schema.ElicitationSchema:
    if not card.questions:
        actions = [
            schema.EnumOption(const=each.id, title=harmless(action_label(each)))
            for each in card.actions
        ]
        choice = schema.ElicitationStringPropertySchema(title="Your choice", one_of=actions)
        return schema.ElicitationSchema(
            type="object", properties={_ACTION: choice}, required=[_ACTION]
        )
    fields: dict[str, Any] = {}
    for number, question in enumerate(card.questions, 1):
        if question.options:
            fields[f"choice{number}"] = _choice(question)
        title = "Or in your own words" if question.options else harmless(question_label(question))
        if not question.options_only:
            fields[f"words{number}"] = schema.ElicitationStringPropertySchema(title=title)
    return schema.ElicitationSchema(type="object", properties=fields)


def answer_in(chat_id: str, card: Card, filled: Mapping[str, object]) -> ResolveCard:
    """What an accepted form means. Where one of the card's actions is wanted, all else declines."""
    if not card.questions:
        chosen = next((it for it in card.actions if it.id == filled.get(_ACTION)), card.actions[-1])
        return ResolveCard(chat_id=chat_id, card_id=card.id, action=chosen.id)
    answers = tuple(
        (*_texts(filled.get(f"choice{number}")), *_texts(filled.get(f"words{number}")))
        for number in range(1, len(card.questions) + 1)
    )
    return ResolveCard(chat_id=chat_id, card_id=card.id, action=card.actions[0].id, answers=answers)


def _choice(question: Question) -> object:
    title = harmless(question_label(question))
    options = [
        schema.EnumOption(
            const=each.label,
            title=harmless(each.label),
            description=each.description and harmless(each.description),
        )
        for each in question.options
    ]
    if question.multi_select:
        items = schema.TitledMultiSelectItems(any_of=options)
        return schema.ElicitationMultiSelectPropertySchema(title=title, items=items)
    return schema.ElicitationStringPropertySchema(title=title, one_of=options)


def _texts(value: object) -> list[str]:
    values = value if isinstance(value, list) else [value]
    return [each for each in values if isinstance(each, str) and each.strip()]
