"""Tells the files that a turn made itself from those that were there before it."""

from zengine_lsp.engine.record.file_history import parsed_changes
from zengine_lsp.engine.scopes.turn import TurnState
from zengine_lsp.protocol.access import Access
from zengine_lsp.workspace.checkpoints.versions import Change

_REMOVERS = (("rm",), ("rmdir",))


def scratch_or_moved(turn: TurnState) -> set[str]:
    """The paths that the turn began without, or whose content it has put at a new path."""
    changes = _changes(turn)
    made = _made(changes)
    arrived = {each.after for each in changes if each.path in made and each.after}
    return made | {each.path for each in changes if each.before in arrived}


def only_removes_own_files(turn: TurnState, access: Access) -> bool:
    only_removes = all(each.words[:1] in _REMOVERS for each in access.commands)
    if not (access.commands and access.writes and only_removes) or access.unknown is not None:
        return False
    changes = _changes(turn)
    made = _made(changes)
    # A file that has left its place may have been moved into one of these.
    is_any_missing = any(each.after is None and each.path not in made for each in changes)
    if is_any_missing or turn.agent.chat.state.file_history.gaps([turn.turn_id]):
        return False
    return all(str(path) in made for use in access.writes for path in (use.named, use.real))


def _changes(turn: TurnState) -> list[Change]:
    return parsed_changes(turn.agent.chat.state.file_history.rows([turn.turn_id]))


def _made(changes: list[Change]) -> set[str]:
    at_first = {each.path: each.before for each in reversed(changes)}
    return {path for path, before in at_first.items() if before is None}
