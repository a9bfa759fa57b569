"""Puts a card to the user on a terminal. Nothing but an explicit key accepts it."""

from rich.console import Console
from rich.text import Text

from zengine_lsp.cli.standard_input import read_some
from zengine_lsp.cli.terminal import drawing
from zengine_lsp.protocol.cards import Action, Card, Question
from zengine_lsp.protocol.commands import ResolveCard
from zengine_lsp.system.terminal import drop_typeahead
from zengine_lsp.text.display import harmless


async def ask_card(console: Console, chat_id: str, card: Card) -> ResolveCard:
    # A key that was pressed before the card appeared is no answer to it.
    drop_typeahead()
    console.print(Text(f"\n{harmless(card.title)}", "bold yellow"))
    if card.text:
        console.print(Text(harmless(card.text), "dim"))
    if card.preview is not None:
        console.print(drawing.preview(card.preview))
    if card.questions:
        answers = tuple([await _ask_question(console, question) for question in card.questions])
        action = card.actions[0] if any(answers) else card.actions[-1]
        return ResolveCard(chat_id=chat_id, card_id=card.id, action=action.id, answers=answers)
    action = await _choose(console, card)
    text = await _read_line(console, f"{action.text_prompt}: ") if action.text_prompt else None
    return ResolveCard(chat_id=chat_id, card_id=card.id, action=action.id, text=text)


async def _choose(console: Console, card: Card) -> Action:
    for action in card.actions:
        detail = harmless(f"  {action.detail}") if action.detail else ""
        console.print(
            Text.assemble(
                (f" {action.key}  ", "bold cyan"), harmless(action.label), (detail, "dim")
            )
        )
    by_key = {action.key: action for action in card.actions}
    by_key |= {"yes": card.actions[0], "no": card.actions[-1]}
    while (typed := await _read_line(console, "> ")) is not None:
        if typed.lower() in by_key:
            return by_key[typed.lower()]
    return card.actions[-1]


async def _ask_question(console: Console, question: Question) -> tuple[str, ...]:
    console.print(Text(harmless(question.question), "bold"))
    for number, option in enumerate(question.options, 1):
        detail = harmless(f"  {option.description or ''}")
        console.print(
            Text.assemble((f" {number}  ", "bold cyan"), harmless(option.label), (detail, "dim"))
        )
    numbers = "Numbers" if question.multi_select else "A number"
    typed = await _read_line(console, f"{numbers}, your own answer, or Enter to dismiss: ") or ""
    labels = {str(number): option.label for number, option in enumerate(question.options, 1)}
    chosen = typed.replace(",", " ").split()
    if all(number in labels for number in chosen):
        return tuple(labels[number] for number in chosen)
    return (typed,)


async def _read_line(console: Console, prompt: str) -> str | None:
    """None at the end of input."""
    console.print(Text(harmless(prompt)), end="")
    data = await read_some()
    return data.decode(errors="replace").strip() if data else None
