"""A permission rule, with what it does and where it comes from."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

RuleLevel = Literal["allow", "ask", "deny"]

RULE_LEVELS: tuple[RuleLevel, ...] = ("deny", "ask", "allow")


@dataclass(frozen=True)
class SourcedRule:
    level: RuleLevel
    text: str
    root: Path
    """The workspace folder that the rule's relative paths start from."""
