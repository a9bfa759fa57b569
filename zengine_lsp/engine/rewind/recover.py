"""`/recover`: lists what rewinds, reverts and vetoes replaced, in any chat, and brings it back."""

import time
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from anyio import to_thread

from zengine_lsp.engine.changes.files import ChatFiles
from zengine_lsp.engine.changes.restore import replace_files, troubles_of
from zengine_lsp.engine.record.recorder import new_id
from zengine_lsp.engine.rewind.rewind import Rewindable, note_for_model
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.events import ItemUpdated
from zengine_lsp.protocol.items import TextItem
from zengine_lsp.text.wording import listed
from zengine_lsp.workspace.checkpoints.contents import VersionReader
from zengine_lsp.workspace.checkpoints.replaced import Replacement, replacements
from zengine_lsp.workspace.checkpoints.skipping import as_listed
from zengine_lsp.workspace.checkpoints.undoing import FileRestore
from zengine_lsp.workspace.checkpoints.versions import Change, CheckpointError

_MOST_LISTED = 50


async def recover_command(actor: Rewindable, argument: str) -> None:
    """`/recover` lists, `/recover PATH` lists for one file, and `/recover N [PATH]` brings back."""
    files = actor.chat.files
    try:
        every = await to_thread.run_sync(replacements, files.checkpoints.storage)
    except CheckpointError as error:
        raise UserError(f"The copies of the files cannot be read: {error}.") from error
    first, _, rest = argument.strip().partition(" ")
    number = int(first) if first.isascii() and first.isdecimal() and len(first) < 10 else None
    name = argument.strip() if number is None else rest.strip()
    place = files.workspace.resolve(name).real if name else None

    def chosen(replacement: Replacement) -> list[Change]:
        changes = replacement.changes
        return [it for it in changes if place is None or Path(it.path).is_relative_to(place)]

    if number is None:
        _show(files, [(each, changes) for each in every if (changes := chosen(each))], name)
        return
    changes = [change for each in every if each.number == number for change in chosen(each)]
    if not changes:
        raise UserError(f"Nothing is kept as {argument.strip()!r}. /recover lists what is.")
    await _bring_back(actor, changes)


def _show(
    files: ChatFiles, found: Sequence[tuple[Replacement, Sequence[Change]]], name: str
) -> None:
    if not found:
        days = files.settings.keep_days
        text = f"No version of {name or 'any file'} was replaced and kept in the last {days} days."
        files.recorder.notice(text, keep=False)
        return
    lines = ["These versions were replaced. `/recover` and a number brings one back.", ""]
    for each, changes in found[:_MOST_LISTED]:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(each.at))
        lines.append(f"- **{each.number}**: {each.cause}, {when}: {_names(files, changes)}")
    if found[_MOST_LISTED:]:
        lines += ("", "To see older ones, name a file: `/recover src/app.py`.")
    item = TextItem(id=new_id("output"), kind="output", text="\n".join(lines))
    files.recorder.show(ItemUpdated(item=item))


def _names(files: ChatFiles, changes: Sequence[Change]) -> str:
    return listed(as_listed(each.path for each in changes), files.workspace.display)


async def _bring_back(actor: Rewindable, changes: Sequence[Change]) -> None:
    files = actor.chat.files
    contents = files.checkpoints.contents(files.settings)
    async with files.checkpoints.restoring:
        unsaved = set(map(str, files.workspace.buffers.modified()))
        wanted = await to_thread.run_sync(lambda: list(_restores(changes, unsaved, contents)))
        restored = await replace_files(files, wanted, contents, "Recover")
    paths, troubles = [each.path for each in restored.changes], troubles_of(files, restored)
    sentences = [f"Brought back {_names(files, restored.changes)}."] if paths else []
    if set(paths) - {each.path for each in changes}:
        sentences.append("A file that has changed since is left, and the old version is beside it.")
    if paths:
        actor.tell_model(
            note_for_model(actor.chat, "The user brought back earlier versions:", paths)
        )
    text = " ".join([*sentences, *troubles]) or "Those versions are in place already."
    files.recorder.notice(text, "warning" if troubles else "good")


def _restores(
    changes: Sequence[Change], unsaved: set[str], contents: VersionReader
) -> Iterator[FileRestore]:
    """It never writes over newer work."""
    for path, replaced, left in changes:
        try:
            now = contents.on_disk(path, any_size=True)
        except OSError as error:
            raise UserError(f"{path} cannot be read: {error.strerror}.") from error
        if now == replaced:
            continue
        if now in (left, None) and path not in unsaved:
            yield FileRestore(path, now, replaced)
        else:
            yield FileRestore(_free_name(Path(path)), None, replaced)


def _free_name(path: Path) -> str:
    names = (f"{path.stem}.recovered{f'-{it}' if it > 1 else ''}{path.suffix}" for it in count(1))
    beside = map(path.with_name, names)
    return str(next(each for each in beside if not each.exists() and not each.is_symlink()))
