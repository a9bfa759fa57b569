"""The built-in slash commands."""

import difflib
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, get_args

from zengine_lsp.engine.context_view import cost_section, section_markdown, window_section
from zengine_lsp.engine.desk import Desk
from zengine_lsp.engine.instructions import remember
from zengine_lsp.engine.plan_file import create_plan_file
from zengine_lsp.engine.recorder import new_id
from zengine_lsp.engine.steering import Utterance
from zengine_lsp.engine.trusting import trust_workspace
from zengine_lsp.engine.wording import MODE_LABELS, shortened
from zengine_lsp.planning.plan import effect_of
from zengine_lsp.prompts import prompt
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

    async def begin(self, utterance: Utterance, *notes: str) -> None: ...

    def compact(self, focus: str) -> None: ...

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


def unknown_command(text: str) -> str | None:
    """What to tell the user, if the text is written as a command and there is no such one."""
    match = _COMMAND.fullmatch(text)
    names = [each.name for each in SLASH_COMMANDS]
    if match is None or match[1].lower() in names:
        return None
    close = difflib.get_close_matches(match[1].lower(), names)
    hint = f"Did you mean /{' or /'.join(close)}?" if close else "/help lists them."
    return f"There is no command /{match[1]}. {hint} To send it as a message, put a word first."


async def run_slash_command(chat: ChatControls, text: str) -> None:
    match = _COMMAND.fullmatch(text)
    assert match is not None
    name, argument = match[1].lower(), " ".join((match[2] or "").split())
    command = next((each for each in SLASH_COMMANDS if each.name == name), None)
    if command is None:
        chat.desk.recorder.notice(unknown_command(text) or "", "warning", keep=False)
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


async def _compact(chat: ChatControls, argument: str) -> None:
    if chat.desk.state.turn is not None:
        raise UserError(
            "/compact waits for an idle session. Send it again when the turn has ended."
        )
    if len(chat.desk.state.history.messages()) == 1:
        raise UserError("There is nothing to summarise yet.")
    chat.compact(argument)


async def _context(chat: ChatControls, _argument: str) -> None:
    _print(chat.desk, section_markdown(window_section(chat.desk)))


async def _cost(chat: ChatControls, _argument: str) -> None:
    _print(chat.desk, section_markdown(cost_section(chat.desk)))


async def _remember(chat: ChatControls, argument: str) -> None:
    path = await remember(chat.desk, argument)
    chat.desk.recorder.notice(f"Saved to {chat.desk.workspace.display(path)}.", "good")


async def _review(chat: ChatControls, argument: str) -> None:
    if chat.desk.state.turn is not None:
        raise UserError("/review waits for an idle session. Send it again when the turn has ended.")
    await chat.begin(Utterance(f"/review {argument}".strip()), prompt("commands/review"))


async def _jobs(chat: ChatControls, argument: str) -> None:
    jobs = chat.desk.jobs
    if not argument:
        lines = [f"- {job.id}: `{shortened(job.command, 100)}`" for job in jobs.running]
        _print(chat.desk, "\n".join(lines) or "No job is running.")
        return
    job = next((each for each in jobs.running if argument == f"kill {each.id}"), None)
    if job is None:
        raise UserError("Name a running job, as in: /jobs kill job1. /jobs lists them.")
    await jobs.kill(job)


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
    SlashCommand("compact", "Summarise the chat, dwelling on what you name", _compact, None),
    SlashCommand("context", "Show what fills the context window", _context),
    SlashCommand("cost", "Show this chat's tokens and cost", _cost),
    SlashCommand("remember", "Add a rule to AGENTS.md (--local, --user)", _remember, None),
    SlashCommand("review", "Review the changes, or what you name", _review, None),
    SlashCommand("jobs", "List the background jobs, or `kill` one", _jobs, None),
    SlashCommand("todos", "Show the todo list", _todos),
    SlashCommand("trust", "Trust this project's settings", _trust),
    SlashCommand("help", "List the commands", _help),
)
