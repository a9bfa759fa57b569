"""Calls that the engine makes for the user's settings or commands. They need no step."""

from typing import Literal, Protocol

from zengine_lsp.engine.record.results import Result
from zengine_lsp.protocol.base import JsonObject

Authority = Literal["given", "vouched", "ruled"]
"""What becomes of an errand that the rules would ask about.

`given`: it runs, as the user did this very thing. `vouched`: it runs, unless an ask rule or a
protected path calls for a card. `ruled`: it is refused.
"""


class InternalCall(Protocol):
    async def __call__(
        self, tool: str, arguments: JsonObject, consent: Authority, is_shown: bool = True
    ) -> Result:
        """Through the gate. The result is never in the model's history."""
