"""The built-in commands that change something about the chat or its workspace."""

from pathlib import Path

from zengine_lsp.engine.commands.command import ChatControls, print_output, require_idle
from zengine_lsp.engine.prompt import instructions
from zengine_lsp.engine.record.status import MODE_LABELS
from zengine_lsp.engine.scopes.chat import Desk
from zengine_lsp.engine.scopes.trust import trust_workspace
from zengine_lsp.engine.views.export import export_chat
from zengine_lsp.policy.verdict import Level
from zengine_lsp.protocol.access import Access, PathUse
from zengine_lsp.protocol.base import UserError
from zengine_lsp.store.records import Chosen
from zengine_lsp.text.markdown import code_span
from zengine_lsp.text.wording import shortened
from zengine_lsp.workspace.changes import FileChange
from zengine_lsp.workspace.errors import WorkspaceError


async def mode(chat: ChatControls, argument: str) -> None:
    if argument:
        chat.choose(Chosen.model_validate({"mode": argument}))
    chat.desk.recorder.notice(f"Mode: {MODE_LABELS[chat.desk.mode]}.", keep=False)


async def model(chat: ChatControls, argument: str) -> None:
    if argument:
        chat.choose(Chosen(model=argument))
    model = chat.desk.recorder.status.model
    chat.desk.recorder.notice(f"Model: {model or 'none found yet'}.", keep=False)


async def effort(chat: ChatControls, argument: str) -> None:
    if argument:
        chat.choose(Chosen.model_validate({"effort": argument}))
    effort = chat.desk.recorder.status.effort
    chat.desk.recorder.notice(f"Effort: {effort or 'auto'}.", keep=False)


async def compact(chat: ChatControls, argument: str) -> None:
    require_idle(chat.desk, "compact")
    if len(chat.desk.state.history.messages()) == 1:
        raise UserError("There is nothing to summarise yet.")
    chat.compact(argument)


async def remember(chat: ChatControls, argument: str) -> None:
    path = await instructions.remember(chat.desk, argument)
    chat.desk.recorder.notice(f"Saved to {chat.desk.workspace.display(path)}.", "good")


async def jobs(chat: ChatControls, argument: str) -> None:
    running = chat.desk.jobs.running
    if not argument:
        lines = [f"- {job.id}: {code_span(shortened(job.command, 100))}" for job in running]
        print_output(chat.desk, "\n".join(lines) or "No job is running.")
        return
    job = next((each for each in running if argument == f"kill {each.id}"), None)
    if job is None:
        raise UserError("Name a running job, as in: /jobs kill job1. /jobs lists them.")
    await chat.desk.jobs.kill(job)


async def trust(chat: ChatControls, _argument: str) -> None:
    trust_workspace(chat.desk)


async def add_dir(chat: ChatControls, argument: str) -> None:
    desk, workspace = chat.desk, chat.desk.workspace
    if not argument:
        raise UserError("Name a folder, as in: /add-dir ../shared")
    folder = _named(desk, argument).real
    if not _is_folder(folder):
        raise UserError(f"{folder} is not a folder. Relative paths start at {workspace.root}.")
    if workspace.contains(folder):
        raise UserError(f"{folder} is in the workspace already.")
    if folder == folder.parent:
        raise UserError("That is the whole file system. Name the folder that you need.")
    require_idle(desk, "add-dir")
    workspace.roots = (*workspace.roots, folder)
    desk.host.index.roots_changed()
    desk.reload_rules()
    desk.recorder.notice(f"{folder} is in the workspace until this window closes.", "good")


async def export(chat: ChatControls, argument: str) -> None:
    desk = chat.desk
    exported = await export_chat(desk.state, desk.host.secrets)
    use = _named(desk, argument or exported.file_name)
    if _is_folder(use.real):
        use = desk.workspace.resolve(use.named / exported.file_name)
    name = desk.workspace.display(use.named)
    verdict = desk.judge_as_user(Access("Write", "change", writes=(use,)))
    if verdict.level == Level.DENY:
        raise UserError(f"{verdict.reason} Name another file.")
    try:
        if await desk.workspace.read_if_present(use.real) is not None:
            raise UserError(f"{name} exists already. Name another file: /export notes.md")
        await desk.workspace.write(FileChange(use.real, None, exported.markdown))
    except WorkspaceError as error:
        raise UserError(str(error)) from error
    desk.recorder.notice(f"Exported to {name}.", "good", keep=False)


async def clear(chat: ChatControls, _argument: str) -> None:
    front = chat.desk.host.front
    if front is None:
        raise UserError("Each run is a new chat, unless you pass --continue.")
    require_idle(chat.desk, "clear")
    await front.show_new_chat()


def _named(desk: Desk, argument: str) -> PathUse:
    """The path may be quoted, or completed with `@`."""
    try:
        return desk.workspace.resolve(argument.removeprefix("@").strip("\"'"))
    except WorkspaceError as error:
        raise UserError(str(error)) from error


def _is_folder(path: Path) -> bool:
    try:
        return path.is_dir()
    except OSError:
        return False
