"""The slash commands that the engine answers itself, with no model."""

import difflib
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, get_args

from zengine_lsp.engine.desk import Desk
from zengine_lsp.engine.plan_file import create_plan_file
from zengine_lsp.engine.recorder import new_id
from zengine_lsp.engine.trusting import trust_workspace
from zengine_lsp.engine.wording import MODE_LABELS
from zengine_lsp.planning.plan import effect_of
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.events import ItemUpdated, PlanPaused
from zengine_lsp.protocol.items import TextItem
from zengine_lsp.protocol.options import Effort
from zengine_lsp.store.records import Chosen
from zengine_lsp.workspace.errors import WorkspaceError

_COMMAND = re.compile(r"/([A-Za-z][\w:-]*)(?:\s+(.*))?", re.DOTALL)
EFFORTS = ("auto", *get_args(Effort))


class ChatControls(Protocol):
    desk: Desk

    def choose(self, chosen: Chosen) -> None: ...

    def pause(self) -> None: ...

    async def resume(self) -> None: ...

    def use_draft(self, path: Path | None) -> None: ...


@dataclass(frozen=True)
class SlashCommand:
    name: str
    summary: str
    run: Callable[[ChatControls, str], Awaitable[None]]
    arguments: tuple[str, ...] | None = ()
    """All that may follow the name, beside nothing at all. None for free text."""


def is_slash_command(text: str) -> bool:
    """A message that starts with a path, such as `/usr/bin/env fails`, is none."""
    return _COMMAND.fullmatch(text) is not None


async def run_slash_command(chat: ChatControls, text: str) -> None:
    match = _COMMAND.fullmatch(text)
    assert match is not None
    name, argument = match[1].lower(), " ".join((match[2] or "").split())
    command = next((each for each in SLASH_COMMANDS if each.name == name), None)
    if command is None:
        close = difflib.get_close_matches(name, [each.name for each in SLASH_COMMANDS])
        hint = f"Did you mean /{' or /'.join(close)}?" if close else "/help lists them."
        chat.desk.recorder.notice(f"There is no command /{name}. {hint}", "warning", keep=False)
        return
    if argument and command.arguments is not None:
        known = next((each for each in command.arguments if each.lower() == argument.lower()), None)
        if known is None:
            takes = ", ".join(command.arguments) or "nothing after it"
            raise UserError(f"/{name} does not understand {argument!r}. It takes: {takes}.")
        argument = known
    await command.run(chat, argument)


def _print(desk: Desk, markdown: str) -> None:
    item = TextItem(id=new_id("output"), kind="output", text=markdown)
    desk.recorder.record(ItemUpdated(item=item))


async def _plan(chat: ChatControls, argument: str) -> None:
    desk = chat.desk
    if argument == "pause":
        chat.pause()
    elif argument == "resume":
        await chat.resume()
    elif argument:
        review = {"review on": True, "review off": False}.get(argument, not desk.state.review)
        chat.choose(Chosen(review=review))
        effect = "on: the plan opens before every step" if review else "off"
        desk.recorder.notice(f"Plan review is {effect}.")
    else:
        _print(desk, await _plan_report(desk))


async def _plan_report(desk: Desk) -> str:
    steps = [
        f"{place}. {step.label} (`{effect_of(step)}`): {step.status}"
        for place, step in enumerate(desk.state.steps, 1)
    ]
    report = "**Plan**\n\n" + "\n".join(steps) if steps else "There is no plan yet."
    if desk.state.draft is None:
        return report
    try:
        draft = (await desk.workspace.read(desk.state.draft)).text.strip()
    except WorkspaceError as error:
        draft = str(error)
    return f"{report}\n\n**Draft for your next request**\n\n```\n{draft or '(no steps)'}\n```"


async def _draft(chat: ChatControls, argument: str) -> None:
    desk = chat.desk
    if argument == "clear":
        chat.use_draft(None)
        desk.recorder.notice("The draft is discarded.", keep=False)
        return
    if desk.state.turn is not None:
        raise UserError("/draft waits for an idle session. To edit this turn's plan: /plan pause.")
    path = desk.state.draft
    if path is None or not path.exists():
        path = create_plan_file(desk, "draft", ())
        chat.use_draft(path)
    desk.recorder.notice(
        "Write one step a line, such as `Run the tests :: Bash pytest`. Then type your request.",
        keep=False,
    )
    desk.recorder.show(PlanPaused(uri=path.as_uri()))


async def _mode(chat: ChatControls, argument: str) -> None:
    if argument:
        chat.choose(Chosen.model_validate({"mode": argument}))
    chat.desk.recorder.notice(f"Mode: {MODE_LABELS[chat.desk.mode]}.", keep=False)


async def _model(chat: ChatControls, argument: str) -> None:
    if argument:
        chat.choose(Chosen(model=argument))
    model = chat.desk.recorder.status.model
    chat.desk.recorder.notice(f"Model: {model or 'none found yet'}.", keep=False)


async def _effort(chat: ChatControls, argument: str) -> None:
    if argument:
        chat.choose(Chosen.model_validate({"effort": argument}))
    effort = chat.desk.recorder.status.effort
    chat.desk.recorder.notice(f"Effort: {effort or 'auto'}.", keep=False)


async def _todos(chat: ChatControls, _argument: str) -> None:
    lines = [f"- {todo.content}: {todo.status.replace('_', ' ')}" for todo in chat.desk.state.todos]
    _print(chat.desk, "\n".join(lines) or "There are no todos.")


async def _trust(chat: ChatControls, _argument: str) -> None:
    trust_workspace(chat.desk)


async def _help(chat: ChatControls, _argument: str) -> None:
    _print(chat.desk, "\n".join(f"- `/{each.name}`: {each.summary}" for each in SLASH_COMMANDS))


SLASH_COMMANDS = (
    SlashCommand(
        "plan",
        "Show the plan, pause it, or review every step",
        _plan,
        ("pause", "resume", "review on", "review off", "review"),
    ),
    SlashCommand("draft", "Write the plan for your next request", _draft, ("clear",)),
    SlashCommand("mode", "Show or set the permission mode", _mode, tuple(MODE_LABELS)),
    SlashCommand("model", "Show or set the model", _model, None),
    SlashCommand("effort", "Show or set the reasoning effort", _effort, EFFORTS),
    SlashCommand("todos", "Show the todo list", _todos),
    SlashCommand("trust", "Trust this project's settings", _trust),
    SlashCommand("help", "List the commands", _help),
)
