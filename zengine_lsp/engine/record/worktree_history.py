"""What was applied from a chat's worktree, and when that was removed: a fold over its records."""

from msgspec import Struct, field

from zengine_lsp.store.checkpoint_records import StoredChange
from zengine_lsp.store.worktree_records import WorktreeFact, WorktreePlace, WorktreeRemoved


class WorktreeHistory(Struct):
    place: WorktreePlace
    applied: dict[str, list[StoredChange]] = field(default_factory=dict)
    """What each apply did to the checkout, by its id."""
    removals: set[str] = field(default_factory=set)
    removed: WorktreeRemoved | None = None
    """Present until the worktree is made again."""

    def tells_of(self, item_id: str) -> bool:
        """Whether this notice is that of an apply or a discard."""
        return item_id in self.applied or item_id in self.removals

    def apply(self, fact: WorktreeFact) -> None:
        match fact.type:
            case "worktreeApplied":
                self.applied.setdefault(fact.id, []).extend(fact.changes)
            case "worktreeRemoved":
                self.removals.add(fact.id)
                self.removed = fact
            case "worktreeReopened":
                self.removed = None
