"""Puts a card to the user of `zengine run`, line by line. Only an explicit key accepts it."""

from rich.console import Console

from zengine_lsp.cli.standard_input import read_some
from zengine_lsp.cli.terminal import drawing
from zengine_lsp.engine import question_label
from zengine_lsp.protocol.cards import Action, Card, Question
from zengine_lsp.protocol.commands import ResolveCard
from zengine_lsp.system.terminal import drop_typeahead


async def ask_card(console: Console, chat_id: str, card: Card) -> ResolveCard:
    """For a card whose title and preview are on the screen already."""
    # A key that was pressed before the card appeared is no answer to it.
    drop_typeahead()
    if card.questions:
        answers = tuple([await _ask_question(console, question) for question in card.questions])
        action = card.actions[0] if any(answers) else card.actions[-1]
        if not any(answers) and all(each.may_be_skipped for each in card.questions):
            action = await _choose(console, card)
        return ResolveCard(chat_id=chat_id, card_id=card.id, action=action.id, answers=answers)
    action = await _choose(console, card)
    text = await _read_line(console, f"{action.text_prompt}: ") if action.text_prompt else None
    return ResolveCard(chat_id=chat_id, card_id=card.id, action=action.id, text=text)


def answers_in(typed: str, question: Question) -> tuple[str, ...]:
    """The options that the text names by their numbers, else the text itself."""
    labels = {str(number): option.label for number, option in enumerate(question.options, 1)}
    chosen = typed.replace(",", " ").split()
    if all(number in labels for number in chosen) and (question.multi_select or len(chosen) < 2):
        return tuple(labels[number] for number in chosen)
    return (typed.strip(),)


async def _choose(console: Console, card: Card) -> Action:
    by_key = {action.key or str(place): action for place, action in enumerate(card.actions, 1)}
    for key, action in by_key.items():
        console.print(drawing.Safe(drawing.choice(key, action.label, action.detail)))
    by_key |= {"yes": card.actions[0], "no": card.actions[-1]}
    while (typed := await _read_line(console, "> ")) is not None:
        if typed.lower() in by_key:
            return by_key[typed.lower()]
    return card.actions[-1]


async def _ask_question(console: Console, question: Question) -> tuple[str, ...]:
    console.print(drawing.words(question_label(question), "bold"))
    for number, option in enumerate(question.options, 1):
        console.print(drawing.Safe(drawing.choice(str(number), option.label, option.description)))
    how = "Numbers" if question.multi_select else "A number"
    if not question.options_only:
        how = f"{how}, your own answer" if question.options else "Your answer"
    enter = "skip" if question.may_be_skipped else "dismiss"
    typed = await _read_line(console, f"{how}, or Enter to {enter}: ") or ""
    return answers_in(typed, question)


async def _read_line(console: Console, prompt: str) -> str | None:
    """None at the end of input."""
    console.print(drawing.words(prompt), end="")
    data = await read_some()
    return data.decode(errors="replace").strip() if data else None
