"""A request that may hold secrets is about to leave for the provider."""

from msgspec import Struct

from zengine_lsp.decisions.feature import Advice, DecisionPoint
from zengine_lsp.secrets.requests import Doubts, Found


class Outgoing(Struct, frozen=True):
    """The new text of a request, without what the user typed or has already been asked about."""

    found: Found
    """What was found with no model. The user is asked about it whatever the advice."""
    doubts: Doubts


class Suspicion(Advice, frozen=True, kw_only=True):
    added: Found
    """The doubts that are likely to be secrets too."""


BEFORE_REQUEST = DecisionPoint[Outgoing, Suspicion]("before a request")
