"""What a value looks like by itself: random, chosen by a person, or standing in for a real one."""

import math
import re
from collections import Counter

_RUN = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_FEWEST_RUNS = 4
_MEAN_RUN_OF_WORDS = 3.3
_FEWEST_BITS = 3.0
_STAND_IN = re.compile(
    r"x{5}|\*{3}|\.{3}|\u2026|your|placeholder|redacted|withheld|change.?(?:me|it|this)|"
    r"\$\{|\$\(|\{\{|#\{|%\(|%\[\d|%[sdvq]\b|\{[\w.\[\]]*\}|^\$\w+$|^<.*>$|^%\w+%$|^__\w+__$",
    re.IGNORECASE,
)
_TEST_VALUE = re.compile(
    r"example|dummy|sample|fake|mock|test|foo|abcde|12345|00000|passw|secret|token", re.IGNORECASE
)


def is_stand_in(value: str) -> bool:
    """A placeholder, a template or a reference to a variable."""
    return _STAND_IN.search(value) is not None


def is_test_value(value: str) -> bool:
    return _TEST_VALUE.search(value) is not None


def is_random(value: str) -> bool:
    """Letters, cases and digits take turns too often for words, and few characters repeat."""
    runs = _RUN.findall(value)
    if len(runs) < _FEWEST_RUNS or " " in value:
        return False
    has_digit = any(run.isdigit() for run in runs)
    has_letter = not all(run.isdigit() for run in runs)
    mean_run = sum(map(len, runs)) / len(runs)
    longest_mean = _MEAN_RUN_OF_WORDS if has_digit else _MEAN_RUN_OF_WORDS - 1
    return has_letter and mean_run < longest_mean and _bits(value) >= _FEWEST_BITS


def is_mixed(value: str) -> bool:
    """It has letters and digits, as passwords do and most names do not."""
    return any(map(str.isdigit, value)) and any(map(str.isalpha, value))


def _bits(value: str) -> float:
    shares = (count / len(value) for count in Counter(value).values())
    return -sum(share * math.log2(share) for share in shares)
