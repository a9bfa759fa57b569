"""What a value looks like by itself: random, chosen by a person, or standing in for a real one."""

import math
import re
from collections import Counter

from zengine_lsp.text.regex import Regex

SHORTEST = 6
"""A shorter value would be met by chance in ordinary text."""

_RUN = Regex(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_FEWEST_RUNS = 4
_MEAN_RUN_OF_WORDS = 3.3
_FEWEST_BITS = 3.0
_STAND_IN = Regex(
    r"x{5}|\*{3}|\.{3}|\u2026|placeholder|redacted|withheld|change.?(?:me|it|this)|"
    r"(?<![a-z])your|your(?![a-z0-9])|"
    r"\$\{|\$\(|\{\{|#\{|%\(|%\[\d|%[sdvq]\b|\{[\w.\[\]]*\}|(?-i:^\$(?:[A-Z0-9_]+|[a-z_]+)$)|^<.*>$|^%\w+%$|^__\w+__$",
    re.IGNORECASE,
)
_TEST_VALUE = Regex(
    r"example|dummy|sample|fake|mock|test|foo|abcde|12345|00000|passw|secret|token", re.IGNORECASE
)
# What examples, defaults and stand-ins are made of.
_EXAMPLE_WORDS = (
    "a|the|my|our|own|some|any|anything|whatever|no|not|non|none|null|nil|undefined|empty|blank|"
    "true|false|yes|on|off|auto|always|never|enabled?|disabled?|required|optional|needed|need|used|"
    "unused|ignored?|unset|default|read|write|inherit|include|string|text|value|basic|bearer|"
    "pass|password|passwd|passphrase|pwd|secret|token|key|api|access|auth|jwt|session|client|sk|"
    "test|testing|dev|development|local|localhost|prod|production|debug|demo|ci|e2e|temp|tmp|"
    "example|sample|dummy|fake|mock|stub|foo|bar|baz|todo|tbd|fixme|invalid|wrong|insecure|unsafe|"
    "put|set|enter|insert|replace|paste|goes|here|me|this|is|it|for|in|of|to|with|only|real|new|old|"
    "very|long|random|strong|secure|admin|administrator|root|user|guest|app|db|database|server|"
    "postgres|postgresql|pg|mysql|mariadb|mongo|mongodb|redis|rabbitmq|minio|wordpress|airflow|"
    "keycloak|elastic|docker|grafana|neo4j|django|android|ollama|lm|studio|llama|cpp|vllm|lite|llm|"
    "openai|abc|abcd|abcdef|xyz|x|0++|1++|123|1234|12345|123456|12345678|123456789|1234567890"
)
_EXAMPLE = Regex(rf"(?:(?:{_EXAMPLE_WORDS})[ _./-]?){{0,8}}\d?", re.IGNORECASE)
_LONGEST_EXAMPLE = 64
_LONGEST_MIXED_EXAMPLE = 17
_WORD = Regex(r"(?:[^\W\d_]+[_.-]){0,2}[^\W\d_]+|\d{1,11}")
_LONGEST_WORD = 13
_JSON_ESCAPE = Regex(r"\\u([0-9a-fA-F]{4})")
_ONE_TOKEN = Regex(r"[\w+/=.~-]{20,}")


def with_letters_unescaped(value: str) -> str:
    """The digits of JSON's escapes would make any translation look random."""
    return _JSON_ESCAPE.sub(lambda found: chr(int(found[1], 16)), value)


def is_stand_in(value: str) -> bool:
    """A placeholder, a template or a reference to a variable."""
    return _STAND_IN.search(value) is not None


def is_example(value: str) -> bool:
    """A common word or a default, such as `password123`, `postgres` or `not-needed`."""
    longest = _LONGEST_MIXED_EXAMPLE if is_mixed(value) else _LONGEST_EXAMPLE
    return len(value) <= longest and _EXAMPLE.fullmatch(value) is not None


def is_word(value: str) -> bool:
    """Whether the same letters could well be a name or a number in code, and mean nothing more."""
    if len(value) < SHORTEST:
        return True
    is_plain = len(value) <= _LONGEST_WORD and _WORD.fullmatch(value) is not None
    return is_plain and not is_random(value)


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


def is_unnamed_key(value: str) -> bool:
    """It is so plainly generated that it needs no telling name. A UUID is more likely an id."""
    is_token = _ONE_TOKEN.fullmatch(value) is not None and value.count("-") < 3
    return is_token and is_mixed(value) and is_random(value)


def is_mixed(value: str) -> bool:
    """It has letters and digits, as passwords do and most names do not."""
    return any(map(str.isdigit, value)) and any(map(str.isalpha, value))


def _bits(value: str) -> float:
    shares = (count / len(value) for count in Counter(value).values())
    return -sum(share * math.log2(share) for share in shares)
