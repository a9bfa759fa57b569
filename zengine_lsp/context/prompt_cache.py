"""What it costs to rewrite a history that a provider has cached."""

from msgspec import Struct

_CLAUDE_SECONDS = 300
_LONGEST_SECONDS = 24 * 3600
_USUAL_READ_SHARE = 0.08


class PromptCache(Struct, frozen=True):
    seconds: float
    """How long it may last unused."""
    read_share: float
    """What reading a token from it costs, as a share of writing one."""

    def is_cold(self, idle_seconds: float | None) -> bool:
        return idle_seconds is not None and idle_seconds > self.seconds

    def repays(self, freed: int, whole: int, requests: int) -> bool:
        """Whether so many shorter requests make up for writing what stays of `whole` again."""
        return freed * self.read_share * requests > (whole - freed) * (1 - self.read_share)


LOCAL_CACHE = PromptCache(float("inf"), 0)
"""A local server keeps a prompt for free, and the user waits while it reads one anew."""


def hosted_cache(model: str, read_share: float | None) -> PromptCache:
    """Only Claude's is known to end soon. Others last from minutes to a day, and do not say.

    A price that shows little discount may be incomplete, so it is not believed.
    """
    seconds = _CLAUDE_SECONDS if "claude" in model.lower() else _LONGEST_SECONDS
    return PromptCache(seconds, min(_USUAL_READ_SHARE, 1 if read_share is None else read_share))
