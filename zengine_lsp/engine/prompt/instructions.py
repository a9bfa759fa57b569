"""Instruction files: finding those that apply, reading them, and adding a rule to one."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from zengine_lsp.config.folders import claude_folder
from zengine_lsp.config.storage import plain_text
from zengine_lsp.engine.scopes.chat import ChatContext
from zengine_lsp.engine.scopes.services import Services
from zengine_lsp.policy.verdict import Level
from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.base import UserError
from zengine_lsp.workspace.changes import FileChange
from zengine_lsp.workspace.errors import WorkspaceError
from zengine_lsp.workspace.git.ignoring import repository_of

_NAMES = ("agents.md", "claude.md", "agents.local.md", "claude.local.md")
_IMPORT = re.compile(r"^\s*@(\S+\.\w+)\s*$", re.MULTILINE)
_MOST_FILES = 50


def standing_folders(chat: ChatContext) -> list[Path]:
    """The folders whose instructions hold for the whole chat, the most general first."""
    folders = _own_folders(chat.project.services)
    for root in chat.workspace.roots:
        folders += [*_down_to(root, repository_of(root) or root), root / ".claude"]
    return folders


def folders_above(roots: Sequence[Path], paths: Iterable[Path]) -> list[Path]:
    """The folders between a root and each of these files."""
    return [
        folder
        for path in paths
        for root in roots
        if path.parent.is_relative_to(root)
        for folder in _down_to(path.parent, root)[1:]
    ]


async def read_instructions(chat: ChatContext, folders: Iterable[Path]) -> dict[Path, str]:
    """The text of each file, in order. A line that is only `@path` brings that file in too."""
    waiting = [path for folder in dict.fromkeys(folders) for path in _files_in(folder)]
    found: dict[Path, str] = {}
    for path in waiting:
        if path in found or len(found) >= _MOST_FILES or not _may_use(chat, path):
            continue
        name = chat.workspace.display(path)
        try:
            text = plain_text((await chat.workspace.read(path)).text).strip()
        except WorkspaceError as error:
            chat.recorder.warn_once(f"The instructions in {name} are left out. {error}")
            continue
        # CLAUDE.md is often a copy of AGENTS.md, or a link to it.
        beside = [other for place, other in found.items() if place.parent == path.parent]
        if text and text not in beside:
            found[path] = text
            named = (chat.workspace.resolve(path.parent / each) for each in _IMPORT.findall(text))
            waiting += [use.named for use in named if os.path.isfile(use.real)]  # noqa: PTH113
    return found


async def remember(chat: ChatContext, words: str) -> Path:
    """Append a rule as a list item. `--local` or `--user` before it chooses the file."""
    flag, _, rest = words.partition(" ")
    rule = rest if flag in ("--local", "--user") else words
    if not rule:
        raise UserError("Say what to remember, as in: /remember Always use pnpm")
    folder = chat.project.services.folders.config if flag == "--user" else chat.workspace.root
    ending = ".local.md" if flag == "--local" else ".md"
    present = [path for path in _files_in(folder) if path.name.lower()[6:] == ending]
    use = chat.workspace.resolve(present[0] if present else folder / f"AGENTS{ending}")
    verdict = chat.permissions.judge_as_user(Access("Edit", "change", writes=(use,)))
    if verdict.level == Level.DENY or not _may_use(chat, use.named):
        raise UserError(f"{use.named.name} leads outside the project, or a rule keeps it as it is.")
    try:
        document = await chat.workspace.read_if_present(use.real)
        before = document.text if document else ""
        if f"- {rule}" not in (line.strip() for line in before.splitlines()):
            newline = "\r\n" if "\r\n" in before else "\n"
            gap = newline if before and not before.endswith("\n") else ""
            after = f"{before}{gap}- {rule}{newline}"
            await chat.workspace.write(FileChange(use.real, before if document else None, after))
    except WorkspaceError as error:
        raise UserError(str(error)) from error
    return use.named


def _own_folders(services: Services) -> list[Path]:
    return [claude_folder(services.environment), services.folders.config]


def _down_to(folder: Path, top: Path) -> list[Path]:
    return [each for each in (*reversed(folder.parents), folder) if each.is_relative_to(top)]


def _files_in(folder: Path) -> Iterator[Path]:
    """Whatever the letter case of their names."""
    try:
        names = {name.lower(): name for name in sorted(os.listdir(folder), reverse=True)}  # noqa: PTH208
    except OSError:
        return
    yield from (folder / names[name] for name in _NAMES if name in names)


def _may_use(chat: ChatContext, path: Path) -> bool:
    """A project must not be able to send a file from elsewhere by linking to it."""
    real = chat.workspace.resolve(path).real
    is_own = any(path.is_relative_to(folder) for folder in _own_folders(chat.project.services))
    tops = (repository_of(root) or root for root in chat.workspace.roots)
    is_inside = is_own or any(real.is_relative_to(top) for top in tops)
    return is_inside and chat.permissions.may_read(real) and chat.permissions.may_read(path)
