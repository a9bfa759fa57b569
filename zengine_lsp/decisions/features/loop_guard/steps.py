"""One call as the loop guard keeps it: enough to know it again, and a line that describes it."""

import json
import re
from dataclasses import dataclass
from typing import Literal

from zengine_lsp.decisions.seams.calls import AfterCall
from zengine_lsp.protocol.tools import FILE_WRITING_TOOLS, tool_info

Remedy = Literal["retry", "environment", "code", "call", "wait", "move on"]

_LONGEST_READ = 12_000
_LONGEST_TITLE = 50
_LONGEST_GIST = 70
_NOT_PART_OF_A_CALL = ("description", "timeout", "wait")
_VARIES = re.compile(
    r"\b\d+(?:[.,]\d+)? ?(?:[mnµu]?s|secs?|seconds?)\b|\b0x[0-9a-f]{6,}|\d\d:\d\d:\d\d[\d.,]*|"
    r"(?:duration_ms|[Ss]eed|pid)[:= ]+[\d.]+|pytest-\d+|/tmp\w{6,}|artifacts[/\\][\w.-]+"
)
_PLACE = re.compile(r"(?<=\w)(?::\d+)+|\bline \d+|\(\d+,\d+\)|^ {0,8}>? {0,8}\d+ \|", re.MULTILINE)
_TALLY = re.compile(r"\b[1-9]\d* (?:failed|failing|failures?|errors?|problems?)\b")
_CAUSE = re.compile(r"\w*(?:Error|Exception)\b.*|(?i:\b(?:error|fatal|panic|fail|expected)).*")
_ENGINE_NOTE = re.compile(r"\[.*\]")
_PASSING = re.compile(
    r"timed? ?out|temporar|try again|rate limit|too many requests|connection reset|ECONNRESET|"
    r"EAI_AGAIN|bad gateway|service unavailable|\b(?:HTTP|status|error):? (?:429|50[234])\b",
    re.IGNORECASE,
)
_ENVIRONMENT = re.compile(
    r"command not found|: not found|is not recognized|no module named|cannot find module|"
    r"permission denied|EACCES|not permitted|read-only file system|no space left|not installed|"
    r"connection refused|ECONNREFUSED|could not (?:connect|resolve)|already in use|EADDRINUSE|"
    r"ERESOLVE|unauthorized|no matching distribution|is the docker daemon running",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class ObservedCall:
    name: str
    """The tool and the start of its title."""
    call: int
    result: int
    """Equal for results that differ only in times and addresses, or in a failure's line numbers."""
    has_failed: bool
    is_edit: bool
    is_work: bool
    """A command or tool that does something, such as a check, as against looking."""
    gist: str
    remedy: Remedy

    @property
    def line(self) -> str:
        outcome = "failed" if self.has_failed else "ok"
        return f"{self.name} -> {outcome}{': ' if self.gist else ''}{self.gist}"


def step_of(view: AfterCall) -> ObservedCall:
    call, text = view.call, view.text
    is_change = call.access.effect == "change"
    # `grep` and `test` say no by their exit code.
    is_plain_no = not is_change and text.startswith("[No output.]")
    has_failed = view.status == "error" or (view.went_badly and not is_plain_no)
    half = _LONGEST_READ // 2
    ends = text if len(text) <= _LONGEST_READ else f"{text[:half]}\n{text[-half:]}"
    steady = _VARIES.sub("", ends) if has_failed or call.access.tool == "Bash" else text
    arguments = {key: it for key, it in call.arguments.items() if key not in _NOT_PART_OF_A_CALL}
    writes = call.tool in FILE_WRITING_TOOLS or bool(call.access.writes)
    return ObservedCall(
        name=f"{call.tool} {' '.join(call.title.split())[:_LONGEST_TITLE]}".strip(),
        call=hash((call.tool, json.dumps(arguments, sort_keys=True))),
        result=hash(_PLACE.sub("", steady) if has_failed else steady),
        has_failed=has_failed,
        is_edit=writes and view.status == "ok" and not has_failed,
        is_work=call.tool == "Verify" or (is_change and call.tool not in FILE_WRITING_TOOLS),
        gist=_gist(ends) if has_failed else "",
        remedy=_remedy(view, ends, has_failed),
    )


def _gist(text: str) -> str:
    lines = [line.strip()[:300] for line in text.splitlines() if line.strip()]
    printed = [line for line in lines if not _ENGINE_NOTE.fullmatch(line)] or lines or [""]
    if len(printed) == 1:
        return printed[0][:_LONGEST_GIST]
    tally = _TALLY.findall(text)[-1:]
    causes = [found[0] for line in printed if (found := _CAUSE.search(line))]
    named = [cause for cause in causes if re.match(r"\w*(?:Error|Exception)\b|error\b", cause)]
    return ", ".join([*tally, (named or causes or printed[-1:])[0]])[:_LONGEST_GIST]


def _remedy(view: AfterCall, text: str, has_failed: bool) -> Remedy:
    if not has_failed:
        return "wait" if tool_info(view.call.tool).may_repeat else "move on"
    if _ENVIRONMENT.search(text):
        return "environment"
    if _PASSING.search(_gist(text)) or "[Timed out after" in text:
        return "retry"
    return "call" if view.status == "error" else "code"
