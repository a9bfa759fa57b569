"""Looks a slash command up: the engine's own first, then those that start a turn."""

import difflib
from collections.abc import Collection

from zengine_lsp.engine.commands.built_in import SLASH_COMMANDS
from zengine_lsp.engine.commands.catalog import prompt_named, prompts_of
from zengine_lsp.engine.commands.command import ChatControls, SlashCommand, require_idle
from zengine_lsp.engine.commands.form import COMMAND
from zengine_lsp.engine.commands.invoking import invocation_of
from zengine_lsp.engine.record.queue import UserInput
from zengine_lsp.engine.scopes.project import Project
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.tools import is_mcp

_MOST_MATCHES = 3


async def unknown_command(project: Project, text: str) -> str | None:
    """What to tell the user, if the text is written as a command and there is no such one."""
    match = COMMAND.fullmatch(text)
    if match is None:
        return None
    name, prompts = match[1].lower(), await prompts_of(project)
    names = [*SLASH_COMMANDS, *prompts]
    if name in names or prompt_named(name, prompts):
        return None
    return f"There is no command /{match[1]}. {await _hint(project, name, names)}"


async def run_slash_command(actor: ChatControls, message: UserInput) -> None:
    """A command that starts no turn has no use for attachments, so the user gets them back."""
    text = message.text
    match = COMMAND.fullmatch(text)
    assert match is not None
    chat, name, arguments = actor.chat, match[1].lower(), match[2] or ""
    if (built_in := SLASH_COMMANDS.get(name)) is not None:
        await built_in.run(actor, _checked(built_in, arguments.strip()))
    elif (command := prompt_named(name, await prompts_of(chat.project))) is not None:
        require_idle(chat, command.name)
        invocation = invocation_of(chat, command, arguments)
        await actor.begin(message, command=invocation)
        return
    else:
        chat.recorder.notice(await unknown_command(chat.project, text) or "", "warning", keep=False)
    if message.attachments and chat.project.ui is not None:
        chat.project.ui.offer_attachments(message.attachments)


def _checked(command: SlashCommand, written: str) -> str:
    argument = " ".join(written.split())
    if not argument or command.arguments is None:
        return argument
    verb, _, rest = argument.partition(" ")
    if verb.lower() in command.verbs:
        return f"{verb.lower()} {rest}"
    known = next((each for each in command.arguments if each.lower() == argument.lower()), None)
    if known is None:
        takes = ", ".join(command.arguments + command.verbs) or "nothing after it"
        raise UserError(f"/{command.name} does not understand {argument!r}. It takes: {takes}.")
    return known


async def _hint(project: Project, name: str, names: Collection[str]) -> str:
    last_part = name.rpartition(":")[2]
    for skipped in (await project.setup.load_library()).skipped:
        path = skipped.path
        if last_part == (path.parent.name if path.stem.lower() == "skill" else path.stem).lower():
            return f"{project.workspace.display(path)} was skipped. {skipped.reason}"
    if is_mcp(name) and any(each.phase != "ready" for each in project.mcp.states):
        return "Its server may not be running. /mcp shows their state."
    ending_so = [each for each in names if each.endswith((f":{name}", f"__{name}"))]
    close = (ending_so or difflib.get_close_matches(name, set(names)))[:_MOST_MATCHES]
    hint = f"Did you mean /{' or /'.join(close)}?" if close else "/help lists them."
    return f"{hint} To send it as a message, put a word first."
