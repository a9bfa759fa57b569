"""Tells whether a call failed, and whether two calls failed for one reason."""

import re
from typing import Literal

from msgspec import Struct

from zengine_lsp.decisions.seams.calls import AfterCall
from zengine_lsp.protocol.tools import tool_info
from zengine_lsp.text.regex import Regex

_LONGEST_READ = 12_000
_LONGEST_LINE = 300
_LONGEST_KIND = 100
_FEWEST_WORDS_OF_A_REASON = 5
_COLOUR = Regex(r"\x1b\[[\d;]*[A-Za-z]")
_VARIES = Regex(
    r"\b\d+(?:[.,]\d+)? ?(?:[mnµu]?s|secs?|seconds?)\b|\b0x[0-9a-f]{6,}|\d\d:\d\d:\d\d[\d.,]*|"
    r"(?:duration_ms|[Ss]eed|pid)[:= ]+[\d.]+|pytest-\d+|/tmp\w{6,}|artifacts[/\\][\w.-]+"
)
_PLACE = Regex(r"(?<=\w)(?::\d+)+|\bline \d+|\(\d+,\d+\)|^ {0,8}>? {0,8}\d+ \|", re.MULTILINE)
_ID = Regex(r"\b(?=[a-f-]*\d)[0-9a-f][0-9a-f-]{6,}\b|\b[a-z]{2,8}_(?=[A-Za-z]*\d)[A-Za-z\d]{10,}")
_FOLDERS = Regex(r"(?<![\w.@~:/\\-])[\w.@~:/\\-]*[/\\](?=[\w.-])")
_NAME = Regex(r"(?<!\w)(['\"`]).*?['\"`]|(?<!\S)\S*(?:[/\\]|\w\.\w)\S*|\d+")
_ENGINE_NOTE = Regex(r"\[.*\]")

_FAILED_TEST = Regex(
    r"(?:--- FAIL: |FAIL(?:ED)?:? +|\(fail\) |not ok \d+ |[✗✖✘✕\xd7●] (?!\d+ problem)|rspec (?=\./)"
    r"|\d+\) (?=test |\S+::|\[\w+\] \u203a )|Failed (?=\S+ \[\d))(\S.*?)(?: - .*)?$"
    r"|(?:test )?(\S+(?: > .*)?)(?: \.\.\.)? FAILED\b"
)
_FAILED_RUN = Regex(
    r".{0,30}?\b[1-9]\d* fail(?:ed|ing|ures?)?\b|FAIL(?:ED|URES!)?$|FAILED \(|Failed! "
    r"|(?:BUILD|TESTS?) FAIL|Tests run:.*Failures: [1-9]|[#\u2139] fail [1-9]"
)
_FAILED_TALLY = Regex(r"\b([1-9]\d*) fail(?:ed|ing|ures?)?\b|\b(?:Failures|Failed): +([1-9]\d*)")
_PASSED_TALLY = Regex(r"\b(\d+) pass(?:ed|ing)?\b")
_ERROR_TALLY = Regex(r"\b([1-9]\d*) (?:errors?|problems?|issues?|offenses?)\b")
_FAILED_LINT = Regex(
    r".{0,40}?(?:Found |problems? \(|generated )[1-9]\d* errors?\b|[1-9]\d* issues:"
)
_ERROR = Regex(
    r"(?:^|: |^E +|^\S+ - )((?:fatal )?(?:error|fatal|panic)(?:\[\w+\]| [A-Z]+\d+)?: .+"
    r"|[\w.]*(?:Error|Exception)(?: \[\w+\])?: .+)"
    r"|^(?:ERROR|FATAL|CONFLICT|\[ERROR\]|e:|npm (?:error|ERR!) code|ERR_\w+):? +(.+)"
    r"|^\d+:\d+ +error +(.+)"
    r"|^(?:vet: )?\S+\.(?:go|py):\d+:\d+: (.+)"
    r"|^\S+:\d+:\d+ (lint/\S+)"
    r"|^([A-Z]{1,3}\d{3,4} \S+ .+)"
    r"|^! ((?:LaTeX|Package \w+) Error.+|Undefined control.+)"
    r"|^\{.{0,40}?\"errors?\": ?(?!null|false|\"\"|\[\])(.+)"
)
_ONLY_SUMS_UP = Regex(
    r"exit(?:ed with)? (?:code|status)|exited \(|(?:task|command|build|run) failed|aborting due to"
    r"|could not compile|test failed, to rerun|expect\(received\)|\[Help \d\]|^\W*$"
    r"|errors were emitted",
    re.IGNORECASE,
)
_CAUSE = Regex(r"\w*(?:Error|Exception)\b.*|(?i:\b(?:error|fatal|panic|fail|expected)).*")
_NOT_INSTALLED = Regex(
    r"command not found: (\S+)|([\w.-]+): (?:command )?not found$|Command \"(\S+)\" not found"
    r"|(?:No module named|Cannot find (?:module|package)|cannot load such file --) '?([\w@][^\s']*)"
    r"|'(\S+)' is not recognized as|^(\S+) not found$"
)
_NO_SUCH_PATH = Regex(r"No such file or directory|did not match any file|no matches found|ENOENT")
_NO_CONNECTION = Regex(
    r"connection refused|ECONNREFUSED|(?:unable|failed) to connect|could(?: not|n't) connect",
    re.IGNORECASE,
)
_KINDS = {
    "not installed": _NOT_INSTALLED,
    "no path": _NO_SUCH_PATH,
    "no server": _NO_CONNECTION,
    "not permitted": Regex(r": (?:[Pp]ermission denied|[Oo]peration not permitted)"),
    "too slow": Regex(r"(?:Command|Connection|Operation) timed out"),
}


class FailedAttempt(Struct, frozen=True):
    causes: frozenset[str]
    """The failed tests or the errors, without times, ids and folders. A bare count names none."""
    kinds: frozenset[str] = frozenset()
    """The errors without the names in them, which an agent that guesses meets again and again."""
    tally: int = 0
    """How many tests or checks failed, if the output says so."""
    passed: int | None = None
    check: Literal["tests", "lint"] | None = None

    def repeats(self, earlier: "FailedAttempt", after_edit: bool) -> bool:
        """Fewer failures than before are progress, unless fewer tests were run."""
        is_narrower = self.passed is not None and self.passed < (earlier.passed or 0)
        has_fewer = 0 < self.tally < earlier.tally or (after_edit and self._is_part_of(earlier))
        if has_fewer and not (is_narrower and self.causes):
            return False
        if self.check and self.check == earlier.check and not (self.causes and earlier.causes):
            # With no names to go by, it is the same failure unless an edit raised the count.
            return not (after_edit and self.tally > earlier.tally > 0)
        return not self.causes.isdisjoint(earlier.causes)

    def _is_part_of(self, earlier: "FailedAttempt") -> bool:
        return bool(self.causes) and self.causes < earlier.causes


def ends_of(output: str) -> str:
    half = _LONGEST_READ // 2
    ends = output if len(output) <= _LONGEST_READ else f"{output[:half]}\n{output[-half:]}"
    return _COLOUR.sub("", ends)


def without_times(text: str) -> str:
    return _VARIES.sub("", text)


def without_places(text: str) -> str:
    return _PLACE.sub("", text)


def failure_of(view: AfterCall) -> FailedAttempt | None:
    call, text = view.call, ends_of(view.text)
    kind, is_change = tool_info(call.tool).kind, call.access.effect == "change"
    # `grep` and `test` say no by their exit code.
    is_plain_no = not is_change and text.startswith("[No output.]")
    says_so = view.status == "error" or (view.went_badly and not is_plain_no)
    is_run = is_change and kind == "execute"
    if not (says_so or is_run):
        return None
    if kind in ("read", "edit"):
        # An agent that misquotes one file after another makes one mistake.
        mistake = _NAME.sub("", text.partition("\n")[0].partition(". ")[0])
        cause = f"{call.title} {mistake}" if kind == "read" else mistake
        return FailedAttempt(frozenset({cause}))
    lines = _lines_of(text)
    if is_run and (failure := _of_tests(lines, text)):
        return failure
    # A pipe to `tail` hides the exit code of the command before it.
    if not says_so and len(call.access.commands) < 2:
        return None
    errors = _errors_in(lines)
    if any(map(_FAILED_LINT.match, lines)):
        causes = frozenset(map(_cause_of, errors))
        return FailedAttempt(causes, tally=_tally(_ERROR_TALLY, text), check="lint")
    if not (says_so or errors):
        return None
    # An exit code alone does not show that two commands failed for one reason.
    errors = errors or [gist_of(text) if lines else f"{call.title} {text}"]
    kinds = {_kind_of(each) for each in errors if lines}
    if view.status == "error" and kind != "execute":
        kinds.add(call.tool)
    causes = frozenset(map(_cause_of, errors))
    return FailedAttempt(causes, frozenset(kinds), _tally(_ERROR_TALLY, text))


def gist_of(text: str) -> str:
    """The one line that says most about a failure."""
    lines = _lines_of(text) or [text]
    found = _errors_in(lines) or [it[0] for line in lines if (it := _CAUSE.search(line))]
    return lines[0] if len(lines) == 1 else (found or lines[-1:])[0]


def _lines_of(text: str) -> list[str]:
    lines = (line.strip()[:_LONGEST_LINE] for line in text.splitlines())
    return [line for line in lines if line and not _ENGINE_NOTE.fullmatch(line)]


def _of_tests(lines: list[str], text: str) -> FailedAttempt | None:
    names = [found[1] or found[2] for line in lines if (found := _FAILED_TEST.match(line))]
    names = [each for each in names if not _ONLY_SUMS_UP.search(each)]
    if not (names or any(map(_FAILED_RUN.match, lines))):
        return None
    # Go names the package beside its tests, and all of its tests share that name.
    tests = [each for each in names if "\t" not in each and "[build failed]" not in each]
    causes = frozenset(map(_steady, tests) if tests else map(_cause_of, _errors_in(lines)))
    tally = _tally(_FAILED_TALLY, text) or _tally(_ERROR_TALLY, text)
    passed = _tally(_PASSED_TALLY, text) if _PASSED_TALLY.search(text) else None
    return FailedAttempt(causes, tally=tally, passed=passed, check="tests")


def _errors_in(lines: list[str]) -> list[str]:
    errors = []
    for line in lines:
        if any(words.search(line) for words in _KINDS.values()):
            errors.append(line)
        elif (found := _ERROR.search(line)) and not _ONLY_SUMS_UP.search(line):
            errors.append("".join(found.groups("")))
    return errors


def _cause_of(error: str) -> str:
    if missing := _NOT_INSTALLED.search(error):
        return f"{''.join(missing.groups(''))} is not installed"
    # What was tried comes before a colon, and the reason why it failed after it.
    reason = error.partition(": ")[2]
    is_whole = len(reason.split()) >= _FEWEST_WORDS_OF_A_REASON
    return _steady(reason if is_whole else error)


def _kind_of(error: str) -> str:
    known = (kind for kind, words in _KINDS.items() if words.search(error))
    return next(known, None) or _NAME.sub("", error)[:_LONGEST_KIND].strip() or error


def _steady(line: str) -> str:
    plain = _FOLDERS.sub("", _ID.sub("", without_places(without_times(line))))
    return " ".join(plain.split()).rstrip("[]() ")


def _tally(counts: Regex, text: str) -> int:
    found = [int("".join(each.groups(""))[:9]) for each in counts.finditer(text)]
    return found[-1] if found else 0
