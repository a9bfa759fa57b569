"""The training examples, gathered by state, and split for validation."""

import json
import zlib
from dataclasses import dataclass
from pathlib import Path

from zengine_lsp.decisions.questions import QUESTIONS, State

DATA = Path(__file__).with_name("data")
_VALIDATION_PERCENT = 15
_SHARES_STATES_WITH = {
    "large_change": "complexity",
    "claims_checks": "claims_success",
    "admits_gap": "claims_success",
    "call_concern": "risky_call",
}


@dataclass(frozen=True)
class Example:
    subject: str
    """The first of the questions that are asked about such a state."""
    state: State
    labels: dict[str, str]
    """By question."""
    is_held_out: bool


def read_examples() -> list[Example]:
    """A group's side of the split depends on its number alone, so new examples move no old one."""
    examples: dict[tuple[str, str], Example] = {}
    for name in QUESTIONS:
        subject = _SHARES_STATES_WITH.get(name, name)
        for line in (DATA / f"{name}.jsonl").read_text(encoding="utf-8").splitlines():
            row = json.loads(line)
            lot = zlib.crc32(f"{row['group']} {subject}".encode()) % 100
            fresh = Example(subject, row["state"], {}, lot < _VALIDATION_PERCENT)
            key = (subject, json.dumps(row["state"], sort_keys=True))
            examples.setdefault(key, fresh).labels[name] = row["label"]
    return list(examples.values())
