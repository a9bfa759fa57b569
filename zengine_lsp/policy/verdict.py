"""What the permission rules say about a call."""

from dataclasses import dataclass
from enum import IntEnum


class Level(IntEnum):
    """Ordered, so that the stricter of two verdicts is the greater."""

    ALLOW = 0
    ASK = 1
    DENY = 2


@dataclass(frozen=True)
class Verdict:
    level: Level
    reason: str
    """For both the user and the model."""
    rules: tuple[str, ...] = ()
    """What "Always" would save, after which the same call is allowed. Empty if no rule can help."""
    lacks_only_rules: bool = False
    """Allow rules could cover the call, even if none of them is worth saving."""
