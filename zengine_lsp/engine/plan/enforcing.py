"""Holds commands and background jobs to the user's vetoes, and tells what came of that."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
from anyio import to_thread
from msgspec import Struct, field

from zengine_lsp.engine.changes.restore import carry_out, plan_restore
from zengine_lsp.engine.changes.revoked import RevokedFiles, revokes_files
from zengine_lsp.engine.changes.tracking import Watched, watching
from zengine_lsp.engine.configuration.sandbox import confiner_at_hand
from zengine_lsp.engine.record.file_history import Restoration, stored_changes
from zengine_lsp.engine.record.recorder import new_id
from zengine_lsp.engine.scopes.turn import TurnState
from zengine_lsp.planning.plan import Plan
from zengine_lsp.process.sandbox import Protection
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.cards import Action, Card
from zengine_lsp.protocol.copying import replace
from zengine_lsp.protocol.items import Incident
from zengine_lsp.store.checkpoint_records import FilesChanged
from zengine_lsp.text.wording import listed
from zengine_lsp.tools.prepared import PreparedCall
from zengine_lsp.tools.shell.bash import BashArguments
from zengine_lsp.tools.tool import ToolError
from zengine_lsp.workspace.checkpoints.owners import CallChanges, OwnedChange
from zengine_lsp.workspace.checkpoints.targets import Targets
from zengine_lsp.workspace.checkpoints.versions import CheckpointError

_PUT_BACK = Action(id="restore", label="Put it back", key="p", style="primary")
_LEAVE = Action(id="keep", label="Leave it as it is", key="l")


class GuardedCall(Struct):
    """It is filled in when the call has ended."""

    changes: CallChanges = field(default_factory=CallChanges)
    """Without what was put back."""
    for_model: list[str] = field(default_factory=list)
    protected: Sequence[Path] = ()


@asynccontextmanager
async def guarding(
    turn: TurnState, plan: Callable[[], Plan], call: PreparedCall
) -> AsyncIterator[GuardedCall]:
    """Watch a change, and hold it to the vetoes if its effects are not all known beforehand."""
    chat, shell, result = turn.agent.chat, turn.agent.shell, GuardedCall()
    is_job = isinstance(call.arguments, BashArguments) and call.arguments.run_in_background
    if is_job and revokes_files(plan()):
        raise ToolError(
            "Not run: the user revoked changes to files, and a job could make them unseen. "
            "Run it in the foreground."
        )
    watched: Watched | None = None
    guard: RevokedFiles | None = None
    try:
        async with watching(chat.files, turn.turn_id, call.access, shell.cwd) as watched:
            if call.is_opaque:
                guard = RevokedFiles(chat.files, turn.lookups, watched.targets, watched.watch)
                chat.vetoes.guards[guard] = plan
                await guard.keep(plan())
                if revokes_files(plan()) and call.access.commands:
                    shell.read_only = await _protection(turn, guard)
                    result.protected = guard.read_only.paths
            yield result
    finally:
        shell.read_only = None
        if watched is not None:
            result.changes = watched.changes
            turn.incidents += (Incident(text=text) for text in watched.losses)
        if guard is not None:
            del chat.vetoes.guards[guard]
            await _settle(turn, guard, result, "A command", call.access.subject or "")


async def _protection(turn: TurnState, guard: RevokedFiles) -> Protection | None:
    confiner = await to_thread.run_sync(confiner_at_hand, turn.agent.project.setup)
    if confiner is None:
        return None
    guard.read_only = await to_thread.run_sync(guard.to_protect)
    return Protection(confiner, guard.read_only) if guard.read_only.paths else None


async def guard_running(turn: TurnState, plan: Callable[[], Plan]) -> None:
    """The vetoes have changed, or a turn begins with some. Hold what already runs to them."""
    chat = turn.agent.chat
    has_jobs = any(job.is_command for job in chat.jobs.running)
    if has_jobs and chat.vetoes.of_jobs is None and revokes_files(plan()):
        guard = RevokedFiles(chat.files, turn.lookups, Targets(scans=True), None)
        chat.vetoes.of_jobs, chat.vetoes.guards[guard] = guard, plan
    for guard, its_plan in list(chat.vetoes.guards.items()):
        try:
            await guard.keep(its_plan())
        except ToolError:
            text = "What is already running is not held to this edit: it covers too many files."
            turn.agent.recorder.notice(text, "warning")


async def release_jobs(turn: TurnState) -> None:
    """The turn's vetoes end with it. Settle what a background job did to their files meanwhile."""
    vetoes = turn.agent.chat.vetoes
    guard, vetoes.of_jobs = vetoes.of_jobs, None
    if guard is not None:
        del vetoes.guards[guard]
        await _settle(turn, guard, GuardedCall(), "A background job", "")


async def _settle(
    turn: TurnState, guard: RevokedFiles, result: GuardedCall, who: str, line: str
) -> None:
    """What the command surely did is put back. What may be somebody else's is asked about."""
    with anyio.CancelScope(shield=True):
        try:
            found = await guard.breaches(result.changes)
        except CheckpointError as error:
            text = f"Whether the files that you had revoked were changed is not known: {error}."
            turn.incidents.append(Incident(text=text))
            return
        if not found.changes:
            return
        if not guard.is_on_record and turn.agent.settings.checkpoints.enabled:
            rows = stored_changes(each.change for each in found.changes)
            changed = FilesChanged(turn_id=turn.turn_id, changes=rows, is_probable=True)
            turn.agent.chat.recorder.record(changed)
        sure = await to_thread.run_sync(guard.surely_by_command, found, line)
        await _take_back(turn, guard, result, sure, f"{who} changed")
    settled = set(sure)
    doubtful = [each for each in found.changes if each not in settled]
    answer = None

    def is_steered() -> bool:
        # Without checkpoints, this card is the only way to have the file back.
        return turn.holds_up_steering and turn.agent.settings.checkpoints.enabled

    try:
        if doubtful:
            answer = await turn.agent.cards.ask(
                _card(_names(turn, doubtful), who), None, is_steered
            )
    finally:
        if answer is not None and answer.action == _PUT_BACK.id:
            with anyio.CancelScope(shield=True):
                await _take_back(turn, guard, result, doubtful, f"{who} changed")
        elif doubtful:
            names = _names(turn, doubtful)
            why = "as you chose" if answer else "as the change may be somebody else's"
            text = f"{who} probably changed {names}, which you had revoked. It was left, {why}."
            if answer is None and is_steered():
                text += " To put it back, send /changes and revert it."
            turn.incidents.append(Incident(text=text))
            result.for_model.append(f"[The user revoked changes to {names}, yet it has changed.]")


def _card(names: str, who: str) -> Card:
    return Card(
        id=new_id("card"),
        kind="rewindConflict",
        title=f"{names} changed, though you revoked that",
        text=(
            f"{who} was running, but another program may have made the change. If it is put "
            "back, /recover can still bring this version back."
        ),
        actions=(_PUT_BACK, _LEAVE),
    )


def _names(turn: TurnState, changes: Sequence[OwnedChange]) -> str:
    return listed(dict.fromkeys(it.change.path for it in changes), turn.agent.workspace.display)


async def _take_back(
    turn: TurnState,
    guard: RevokedFiles,
    result: GuardedCall,
    changes: Sequence[OwnedChange],
    what: str,
) -> None:
    if not changes:
        return
    files, names = turn.agent.chat.files, _names(turn, changes)
    paths = list(dict.fromkeys(each.change.path for each in changes))
    in_git = await to_thread.run_sync(guard.in_git, paths)
    try:
        async with files.checkpoints.restoring:
            restore_plan = await plan_restore(files, stored_changes(it.change for it in changes))
            restoration = Restoration(new_id("veto"), (turn.turn_id,))
            restored = await carry_out(
                files, restoration, restore_plan, restore_plan.clean, (), "Veto"
            )
        causes = dict(restored.failures)
        causes |= dict.fromkeys(restore_plan.uncopied, "it is too large to have a copy")
        causes |= {it.path: "somebody has changed it since" for it in restore_plan.conflicts}
    except UserError as error:
        causes = dict.fromkeys(paths, str(error).removesuffix("."))
    undone = "removed" if all(each.change.before is None for each in changes) else "put back"
    fate = f"It was {undone}."
    if causes:
        which = listed(causes, files.workspace.display)
        fate = f"{which} could not be {undone}: {next(iter(causes.values()))}."
    kept = " /recover brings the other version back." if len(causes) < len(paths) else ""
    text = f"{what} {names}, which you had revoked. {fate}{in_git}{kept}"
    turn.incidents.append(Incident(text=text, kind="refused"))
    result.for_model.append(
        f"[The user revoked changes to {names}. This command changed it. {fate}{in_git}]"
    )
    gone = {each for each in changes if each.change.path not in causes}
    rest = tuple(each for each in result.changes.changes if each not in gone)
    result.changes = replace(result.changes, changes=rest)
