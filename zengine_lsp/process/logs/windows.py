"""Cuts a log into windows, and finds the lines of each that look like a failure."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from itertools import accumulate, islice

from msgspec import Struct

from zengine_lsp.text.regex import Regex

WINDOW_LINES = 40
MENTION, DETAIL, MESSAGE, VERDICT = 1, 2, 3, 4

_FIRST_LINES, _LAST_LINES = 6_000, 200
_MANY_MESSAGES = 30
_LINES_IN_A_DIGEST = 2
_DIGEST_LINE = 90
_READ_OF_A_LINE = 300
_MOST_HITS_A_WORD = 3_000
_MOST_HITS_OF_A_RARE_WORD = 8
_MOST_REQUEST_WORDS = 12
# A search for plain words is many times faster than a pattern, so these pick the lines to score.
_WORDS = (
    *("fail", "error", "err!", "exception", "panic", "fatal", "assert", "traceback", "not ok"),
    *("expect", "got", "want", "actual", "received", "left:", "right:", "_test.go:", "\ne "),
    *("denied", "refused", "not found", "no such", "timed out", "abort", "segmentation"),
    *("undefined", "cannot", "unable", "killed", "critical", "warn", "passing", "\n> ", "\n_"),
    *"✗✖✘✕×●",  # noqa: RUF001
)
_ROUTINE = Regex(
    r"\b(PASSED|SKIPPED|XFAIL|XPASS)\b|^\s*([✓✔√▶]|ok\b|PASS\b|--- (PASS|SKIP)|=== [A-Z]+ )"
    r"|^\s*# Subtest|\.\.\. (ok|ignored|skipped)|\[ +(OK|RUN) +\]|Failures: 0, Errors: 0"
    r"|^\s+at .*node[:_]"
)
_SCORES = (
    (VERDICT, r"\bFAIL(ED|URE)?\b|^\s*(not ok\b|[✗✖✘✕×●] )|^_+ .+ _+$| ERROR +\["),  # noqa: RUF001
    (
        MESSAGE,
        r"^E {2,}\S|(Error|Exception)( \[\w+\])?(:|$)|\b(ERROR|FATAL|CRITICAL|ERR!|Traceback)"
        r"|(?i:\b(error(\[\w+\]| \w+\d)?|fatal|panic):)|panicked at|_test\.go:\d+: "
        r"|(?i:\b[1-9]\d* (failed|failing|failures?|errors?)\b|segmentation fault)"
        r"|(?i:assertion.* fail)",
    ),
    (DETAIL, r"(?i)^\W*(expected|received|actual|got|want(ed)?|left|right)\b|^> {3}|\d passing"),
    (
        MENTION,
        r"(?i)\b(fail(ed|s|ure)?|errors?|exception|denied|refused|not found|no such|timed out"
        r"|abort(ed)?|undefined|cannot|unable|killed|warn(ing)?)\b",
    ),
)
_PATTERNS = [(score, Regex(pattern)) for score, pattern in _SCORES]
_QUOTED_IN_SOURCE = Regex(
    r""" {4}[^"']*["'].*["'][])]*,$| {4,}[rbf]{0,2}["'].*["'][])]*$|\w+ = \S*["']"""
)
"""An item of a list, a string on a line of its own, or the value of a test's argument."""
_PADDING = Regex(r"([\s=_.*-])\1{3,}")


class OutputWindow(Struct, frozen=True, eq=False):
    places: range
    telling: tuple[tuple[int, int], ...]
    """The score and the place of each line that stands out, the highest score first."""

    @property
    def has_failure(self) -> bool:
        return any(score >= MESSAGE for score, _ in self.telling)

    @property
    def weight(self) -> tuple[int, int]:
        """A sort key that ranks an error message above a bare note that something failed."""
        scores = {score for score, _ in self.telling}
        return (MESSAGE in scores) + min(max(scores, default=0), MESSAGE), sum(scores)


class Log(Struct, frozen=True):
    lines: list[str]
    windows: list[OutputWindow]

    @property
    def full_windows(self) -> int:
        return len(self.lines) // WINDOW_LINES

    @property
    def has_failure(self) -> bool:
        return any(window.has_failure for window in self.windows)

    def best_lines(self, window: OutputWindow) -> list[int]:
        """The first line of each score, then the others. A line that is repeated counts once."""
        firsts = {score: place for score, place in reversed(window.telling) if score > MENTION}
        places = [*reversed(firsts.values()), *(place for _, place in window.telling)]
        by_text: dict[str, int] = {}
        for place in places:
            by_text.setdefault(self.lines[place], place)
        return list(by_text.values())

    def digest(self, window: OutputWindow) -> str:
        written = [place for place in window.places if self.lines[place].strip()]
        places = sorted(self.best_lines(window)[:_LINES_IN_A_DIGEST]) or written[-1:]
        return "\n".join(_shortened(self.lines[place]) for place in places)


def read_log(text: str, request: str) -> Log:
    lines = text.removesuffix("\n").split("\n")
    scores = _scores_at_the_ends(lines, request) if len(lines) > 2 * _FIRST_LINES else None
    scores = scores or _scores_in(lines, request)
    telling: dict[int, list[tuple[int, int]]] = {}
    for place, score in sorted(scores.items(), key=lambda pair: (-pair[1], pair[0])):
        if score:
            telling.setdefault(place // WINDOW_LINES, []).append((score, place))
    windows = [
        OutputWindow(
            range(start, min(start + WINDOW_LINES, len(lines))), tuple(telling.get(number, ()))
        )
        for number, start in enumerate(range(0, len(lines), WINDOW_LINES))
    ]
    return Log(lines, windows)


def _scores_at_the_ends(lines: list[str], request: str) -> dict[int, int] | None:
    """If the log begins with more failures than can be shown, its middle adds nothing."""
    scores = _scores_in(lines[:_FIRST_LINES], request)
    if [*scores.values()].count(MESSAGE) < _MANY_MESSAGES:
        return None
    last = len(lines) - _LAST_LINES
    return scores | {last + place: it for place, it in _scores_in(lines[last:], request).items()}


def _scores_in(lines: list[str], request: str) -> dict[int, int]:
    """Scores lines that look like a failure or share a word with the request, by line number."""
    lowered = "\n".join(["", *lines]).lower()
    ends = list(accumulate(len(line) + 1 for line in lowered.split("\n")))

    def places_of(word: str, most: int) -> list[int]:
        return [bisect_right(ends, at + 1) - 1 for at in islice(_found(word, lowered), most)]

    suspects = {place for word in _WORDS for place in places_of(word, _MOST_HITS_A_WORD)}
    # Failures with one cause repeat the same lines.
    score_of = cache(_score)
    scores = {place: score_of(lines[place]) for place in suspects if place < len(lines)}
    for word in _words_of(request):
        places = places_of(word, _MOST_HITS_OF_A_RARE_WORD + 1)
        if len(places) <= _MOST_HITS_OF_A_RARE_WORD:
            scores |= {place: scores.get(place) or MENTION for place in places}
    return scores


def _found(word: str, text: str) -> Iterator[int]:
    at = text.find(word)
    while at >= 0:
        yield at
        at = text.find(word, at + len(word))


def _words_of(request: str) -> list[str]:
    """Returns the words of a request that are likeliest to be names: the longest ones."""
    words = dict.fromkeys(re.findall(r"\w{5,}|\d{3,}", request[:2000].lower()))
    return sorted(words, key=lambda word: (word.isalpha(), -len(word)))[:_MOST_REQUEST_WORDS]


def _score(line: str) -> int:
    if len(line) > _READ_OF_A_LINE:
        line = f"{line[: _READ_OF_A_LINE - 60]} {line[-60:]}"
    if _ROUTINE.search(line):
        return 0
    score = next((score for score, pattern in _PATTERNS if pattern.search(line)), 0)
    return MENTION if score == MESSAGE and _QUOTED_IN_SOURCE.match(line) else score


def _shortened(line: str) -> str:
    """Both ends stay, as a runner puts its verdict at one of them."""
    line = _PADDING.sub(r"\1\1\1", " ".join(line.split()))
    if len(line) <= _DIGEST_LINE:
        return line
    return f"{line[: _DIGEST_LINE * 2 // 3]} {line[-_DIGEST_LINE // 3 :]}"
