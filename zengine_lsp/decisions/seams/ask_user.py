"""The moment just before the agent's questions are shown to the user."""

from msgspec import Struct

from zengine_lsp.decisions.feature import Advice, DecisionPoint


class QuestionsToAsk(Struct, frozen=True):
    questions: tuple[str, ...]
    messages: tuple[str, ...]
    """The user's recent words, the latest last."""


class Pointer(Advice, frozen=True, kw_only=True):
    messages: tuple[str, ...]
    """Those that the agent should read again first."""


ASK_USER = DecisionPoint[QuestionsToAsk, Pointer]("ask user")
