"""Calls that the engine makes for the user's settings or commands. They need no step."""

from typing import Literal, Protocol

from zengine_lsp.engine.record.results import Result
from zengine_lsp.protocol.base import JsonObject

Authority = Literal["user_initiated", "configured", "only_if_allowed", "as_the_agent"]
"""What becomes of such a call if the rules would ask about it.

`user_initiated`: it runs, as the user did this very thing. `configured`: it runs, unless an ask
rule or a protected path calls for a card. `only_if_allowed`: it is refused. `as_the_agent`: the
user is asked.
"""


class InternalCall(Protocol):
    async def __call__(
        self, tool: str, arguments: JsonObject, authority: Authority, is_shown: bool = True
    ) -> Result:
        """It goes through the gate. The result is never in the model's history."""
