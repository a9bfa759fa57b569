"""What a chat's checks have shown, turn by turn: a fold over its records."""

from zengine_lsp.engine.record.file_history import FileHistory
from zengine_lsp.store.check_records import ChangeJudged, FailedTest, FailuresListed


class CheckHistory:
    def __init__(self) -> None:
        self.judged: dict[str, ChangeJudged] = {}
        """By turn."""
        self._lists: list[FailuresListed] = []

    def apply(self, fact: FailuresListed | ChangeJudged) -> None:
        if fact.type == "failuresListed":
            self._lists.append(fact)
        else:
            self.judged[fact.turn_id] = fact

    def failures(self, files: FileHistory) -> tuple[FailedTest, ...]:
        """The tests that are failing. What was seen on changes that were taken back is left out."""
        undone = {
            turn_id
            for each in files.restorations.values()
            if each.rows and not files.rows(each.turn_ids)
            for turn_id in each.turn_ids
        }
        undone |= {turn_id for turn_id, each in self.judged.items() if each.subject in undone}
        standing = (each for each in reversed(self._lists) if each.turn_id not in undone)
        return next((each.failures for each in standing), ())

    def about(self, subject: str) -> list[ChangeJudged]:
        """The verdicts on one turn's changes, oldest first."""
        return [each for each in self.judged.values() if each.subject == subject]
