"""The base class of decision features, which take a read-only view and return advice.

A feature never learns whether it is in Shadow or On, and a feature that is Off is never made.
"""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Generic, Protocol, TypeVar

from msgspec import Struct
from pydantic import JsonValue

from zengine_lsp.config.decision_settings import DecisionSettings
from zengine_lsp.decisions.answers import Answer
from zengine_lsp.decisions.questions import DecisionQuestion, State


class Advice(Struct, frozen=True, kw_only=True):
    """No kind of advice can allow, deny, cancel or hide."""

    summary: str
    """What is done, for the trace, as in `attach 2 files`. It quotes no message and no output."""


View = TypeVar("View")
AdviceT = TypeVar("AdviceT", bound=Advice)


class DecisionPoint(Struct, Generic[View, AdviceT], frozen=True, eq=False):
    """A moment of a turn at which features are consulted."""

    name: str


class DecisionModel(Protocol):
    """How a feature asks the model. All questions of one consultation share one deadline."""

    @property
    def settings(self) -> DecisionSettings: ...

    @property
    def is_local(self) -> bool:
        """Whether the text of a question stays on this computer."""

    async def ask(self, question: DecisionQuestion, /, **state: str) -> Answer:
        """Asks one question. On an error or a timeout, the answer abstains."""

    async def ask_each(self, question: DecisionQuestion, states: Sequence[State]) -> list[Answer]:
        """They are asked in order, so put first those that matter most."""

    def in_time(self) -> AbstractContextManager[object]:
        """Cuts any other wait short at the deadline, as for the index."""

    def note(self, text: str) -> None:
        """Add a measurement to the trace."""


class Memory(Protocol):
    """What a feature keeps for a chat. When On, it survives reopening and follows a rewind."""

    def get(self, key: str) -> Any:
        """None if nothing was kept."""

    def keep(self, key: str, value: JsonValue) -> None: ...


class Feature:
    """One is made for each chat. Its methods join seams through `at`."""

    def __init__(self, memory: Memory) -> None:
        self.memory = memory

    def clicked(self, action: str) -> None:
        """The user answered a card that this feature offered."""


FeatureT = TypeVar("FeatureT", bound=Feature)
Adviser = Callable[[FeatureT, View, DecisionModel], Awaitable[AdviceT | None]]


def at(
    seam: DecisionPoint[View, AdviceT],
) -> Callable[[Adviser[FeatureT, View, AdviceT]], Adviser[FeatureT, View, AdviceT]]:
    """Have a method consulted at a seam. It returns None where it has nothing to add."""

    def join(method: Adviser[FeatureT, View, AdviceT]) -> Adviser[FeatureT, View, AdviceT]:
        vars(method)["seam"] = seam
        return method

    return join


def advisers_of(kind: type[Feature]) -> dict[DecisionPoint[Any, Any], Adviser[Any, Any, Any]]:
    return {each.seam: each for each in vars(kind).values() if hasattr(each, "seam")}
