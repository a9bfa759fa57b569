"""A chat's vetoes across its turns, for work that outlives the turn that started it."""

from collections.abc import Callable

from zengine_lsp.engine.revoked import RevokedFiles
from zengine_lsp.planning.plan import Plan


class ChatVetoes:
    def __init__(self) -> None:
        self._plans: dict[str, Plan | None] = {}
        """By turn, the oldest first. A plan is kept only if the user took something out of it."""
        self.guards: dict[RevokedFiles, Callable[[], Plan]] = {}
        """One for each command that is running, with the plan whose vetoes hold it."""

    def note(self, turn_id: str, plan: Plan) -> None:
        self._plans[turn_id] = plan if plan.vetoes or plan.declined else None

    def after(self, turn_id: str) -> list[Plan]:
        """The plans of later turns, as the user has left them."""
        turns = list(self._plans)
        later = turns[turns.index(turn_id) + 1 :] if turn_id in turns else []
        return [plan for turn in later if (plan := self._plans[turn]) is not None]
