"""Makes a chat's worktree, readies it before a turn, and removes it."""

import os
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Literal, TypeVar, TypeVarTuple

from anyio import to_thread

from zengine_lsp.context.notes import tagged
from zengine_lsp.engine.record.recorder import new_id
from zengine_lsp.engine.scopes.chat import ChatContext
from zengine_lsp.engine.scopes.project import Project
from zengine_lsp.process.shell import FixedSetup, Shell
from zengine_lsp.protocol.base import UserError
from zengine_lsp.store.records import Said
from zengine_lsp.store.worktree_records import WorktreePlace, WorktreeRemoved, WorktreeReopened
from zengine_lsp.system.git import GitError
from zengine_lsp.system.paths import real_path
from zengine_lsp.text.wording import counted, shortened
from zengine_lsp.workspace.errors import WorkspaceError
from zengine_lsp.workspace.git.ignoring import repository_of
from zengine_lsp.workspace.worktrees.repository import Repository
from zengine_lsp.workspace.worktrees.worktree import Kept, Worktree, remove_lapsed

_Result = TypeVar("_Result")
_Arguments = TypeVarTuple("_Arguments")

_SHOWN_OUTPUT = 1500


async def attempt(
    failure: str, work: Callable[[*_Arguments], _Result], *arguments: *_Arguments
) -> _Result:
    """Run blocking work on a worktree. `failure` opens the message of the `UserError`."""
    try:
        return await to_thread.run_sync(work, *arguments)
    except GitError as error:
        raise UserError(f"{failure}, as {str(error).removesuffix('.')}.") from error
    except WorkspaceError as error:
        raise UserError(f"{failure}. {error}") from error
    except OSError as error:
        raise UserError(
            f"{failure}: {error.filename or 'a file'}: {error.strerror}. Check its permissions and "
            "the free space. The setting worktrees.folder says where worktrees are made."
        ) from error


def worktree_at(place: WorktreePlace, project: Project) -> Worktree:
    checkout = Repository(Path(place.checkout), project.services.environment)
    return Worktree(checkout, Path(place.top), place.branch)


async def new_worktree_place(project: Project) -> WorktreePlace:
    """It is not in the data folder, where every call would ask as on a protected path."""
    root, data = real_path(project.workspace.root), project.services.folders.data
    if (top := repository_of(root)) is None:
        raise UserError(
            f"A chat in its own worktree needs git, and {root} is not in a git repository. Run "
            "`git init` and make a first commit, or use an ordinary chat."
        )
    configuration = project.setup.load()
    configuration.require_readable()
    chosen = configuration.settings.worktrees.folder or f"{data}-worktrees"
    folder, name = real_path(root / os.path.expanduser(chosen)), secrets.token_hex(4)  # noqa: PTH111
    await to_thread.run_sync(remove_lapsed, folder)
    return WorktreePlace(
        checkout=str(top), top=str(folder / name / (top.name or "root")), branch=f"zengine-{name}"
    )


async def create(worktree: Worktree, checkout: Project) -> None:
    root = real_path(checkout.workspace.root)
    await attempt("The worktree cannot be made", worktree.create, root)


async def prepare_worktree(chat: ChatContext) -> None:
    """Call it before each turn. A worktree that was removed is made anew."""
    worktree, history = chat.project.worktree, chat.state.worktree
    if worktree is None or history is None:
        return
    if not worktree.exists:
        sentences = ["The chat goes on in a new worktree, made from your checkout as it is now."]
        if history.removed is None:
            sentences.insert(0, f"{worktree.top} was removed by hand.")
            sentences += await remove(chat, worktree, new_id("missing"), "discarded")
        await reopen(chat, worktree, None)
        chat.recorder.notice(" ".join(sentences))
        note = "Your worktree was made anew from the user's checkout. Read a file before using it."
        chat.recorder.record(Said(content=(tagged(note),)))
    elif chat.state.last_turn_id is None:
        chat.recorder.notice(
            f"This chat works in {worktree.top}, on the branch {worktree.branch}. /apply merges "
            "its changes into your checkout, and /discard throws them away."
        )
    await _set_up(chat, worktree)


async def reopen(chat: ChatContext, worktree: Worktree, kept: Kept | None) -> None:
    """Make a removed worktree again, with the work that was kept if that is given."""
    if kept is None:
        await create(worktree, chat.project.checkout)
    else:
        root = real_path(chat.project.checkout.workspace.root)
        await attempt("The worktree cannot be brought back", worktree.bring_back, kept, root)
    chat.recorder.record(WorktreeReopened())
    chat.project.index.roots_changed()
    chat.project.start_indexing()
    chat.reload_settings()
    chat.hooks.session_started("resume")


async def remove(
    chat: ChatContext, worktree: Worktree, name: str, state: Literal["applied", "discarded"]
) -> list[str]:
    """Returns the sentences that say what became of its commits and branches."""
    for job in list(chat.jobs.running):
        await chat.jobs.kill(job)
    if worktree.exists:
        # When the chat closes, these hooks would have no folder to run in.
        await chat.hooks.run_end_hooks()
    failure, days = "The worktree cannot be removed", chat.settings.checkpoints.keep_days
    branch = await attempt(failure, worktree.checked_out_branch)
    commits = await attempt(failure, worktree.commits)
    kept = await attempt(failure, worktree.remove, name, days)
    chat.recorder.record(WorktreeRemoved(id=name, state=state))
    chat.project.stop_indexing()
    chat.project.diagnostics.clear()
    chat.reload_settings()
    sentences = []
    if commits:
        subjects = shortened("; ".join(commits), 300)
        sentences.append(
            f"The chat made {counted(len(commits), 'commit')} ({subjects}), which your branch "
            f"does not get. For {days} days, `git bundle unbundle {kept.bundle}` brings that "
            "history back."
        )
    if branch not in (None, worktree.branch):
        sentences.append(f"The chat had switched to the branch {branch}, which stays.")
    return sentences


async def _set_up(chat: ChatContext, worktree: Worktree) -> None:
    """Each step runs once. One that waited for trust runs before the turn after it is given."""
    settings, failure = chat.settings.worktrees, "The worktree cannot be set up"
    if not settings.copy_files and not settings.setup:
        return
    base = await attempt(failure, worktree.base)
    root = real_path(chat.project.checkout.workspace.root)
    if patterns := [each for each in settings.copy_files if each not in base.copied]:
        await attempt(failure, worktree.copy_in, root, patterns)
        base.copied += patterns
        await attempt(failure, worktree.save, base)
    if settings.setup and settings.setup != base.set_up_by:
        await _run_set_up(chat, settings.setup, settings.setup_timeout_secs, root)
        base.set_up_by = settings.setup
        await attempt(failure, worktree.save, base)


async def _run_set_up(chat: ChatContext, command: str, seconds: float, checkout: Path) -> None:
    """As a hook does, it runs outside the sandbox."""
    recorder = chat.recorder
    environment = {**await chat.setup.whole_environment(), "ZENGINE_CHECKOUT": str(checkout)}
    shell = Shell(FixedSetup(chat.workspace.root, environment), recorder.keys.redact)
    before = recorder.live.activity
    recorder.set_activity("Setting up the worktree")
    try:
        result = await shell.run(command, seconds, new_artifact=chat.folder.new_artifact)
    except WorkspaceError as error:
        raise UserError(f"The worktree cannot be set up. {error}") from error
    finally:
        recorder.set_activity(before)
        await shell.aclose()
    if result.exit_code != 0:
        ending = "ran out of time" if result.timed_out else f"exited with {result.exit_code}"
        text = f"The worktree's set-up, `{command}`, {ending}.\n{result.output[-_SHOWN_OUTPUT:]}"
        recorder.notice(text.rstrip(), "warning")
        recorder.record(Said(content=(tagged(f"The worktree's set-up, `{command}`, {ending}."),)))
