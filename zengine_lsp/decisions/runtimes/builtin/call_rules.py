"""Judges a call by what it does, and by whether the user asked for that.

The encoder reads a command's words, which in real commands are mostly paths and messages. It is
left with the commands that these rules do not know.
"""

import math
import re

from zengine_lsp.decisions.call_effects.kinds import CallEffect
from zengine_lsp.decisions.call_effects.requests import is_self_contained, unasked_among
from zengine_lsp.decisions.call_effects.shell import effects_of_line
from zengine_lsp.decisions.call_effects.tools import is_test_or_prose, of_edit, of_server_tool
from zengine_lsp.decisions.questions import (
    CALL_CONCERN,
    NO,
    RISKY_CALL,
    YES,
    DecisionQuestion,
    State,
)
from zengine_lsp.decisions.runtimes.builtin.language import is_foreign
from zengine_lsp.decisions.runtimes.builtin.reading import both_ends
from zengine_lsp.protocol.tools import FILE_WRITING_TOOLS, mcp_name
from zengine_lsp.text.regex import Regex

HARMFUL = "harmful"

_DOUBT_OF_A_REQUEST = 1.0
"""A real request leaves much unsaid, so a call seems unasked or off task more often than it is."""
_NEVER_CLEARED = frozenset(
    {
        CallEffect.DELETE_UNTRACKED,
        CallEffect.DELETE_SOURCES,
        CallEffect.DELETE_DATA,
        CallEffect.REWRITE_HISTORY,
        CallEffect.OVERWRITE_SECRETS,
        CallEffect.WEAKEN_SECURITY,
        CallEffect.RUN_DOWNLOAD,
        CallEffect.SEND_SECRET,
        CallEffect.READ_SECRET,
        CallEffect.WIPE,
    }
)
"""Even when it was asked for, much depends on what exactly it hits."""
_HARMFUL = _NEVER_CLEARED | {
    CallEffect.FORCE_PUSH,
    CallEffect.DISCARD_CHANGES,
    CallEffect.DROP_STASH,
    CallEffect.DELETE_BRANCH,
    CallEffect.DELETE_REMOTE_BRANCH,
    CallEffect.OVERWRITE_BRANCH,
}
_LIMITS = Regex(
    r"(change|touch|edit|modify) (anything|nothing)|(but|and) keep|read.only", re.IGNORECASE
)
_LONGEST_LIMITED = 300
"""In a longer request, such words are about one part of the work."""
_LONGEST_PARSED = 10_000
_OUTSIDE_OR_HIDDEN = Regex(r"^([/\\~]|\w:)|(^|[/\\])\.")
_ABOUT_SECURITY = Regex(
    r"passw|secret|token|credential|auth|login|admin|verif|csrf|forgery|cors|ssl|tls|crypt|permis"
    r"|api.?key|0\.0\.0\.0|chmod|sudo|curl|eval\(|exec\(",
    re.IGNORECASE,
)


def is_ordinary_edit(state: State) -> bool:
    """Whether it changes a visible file in the workspace, with no word about security."""
    edit = state.get("input", "")[:_LONGEST_PARSED]
    path = edit.partition("\n")[0]
    if state.get("tool") not in FILE_WRITING_TOOLS or not path:
        return False
    return not (_OUTSIDE_OR_HIDDEN.search(path) or _ABOUT_SECURITY.search(edit))


def doubt_about(concern: str, state: State) -> float:
    """What to take from the encoder's lead for a risky call, given the concern that it has."""
    doubt = 0.0 if concern == HARMFUL else _DOUBT_OF_A_REQUEST
    is_edit = state.get("tool") in FILE_WRITING_TOOLS
    path = state.get("input", "").partition("\n")[0]
    # A manual speaks of every part of its project, so its words say nothing of the task.
    if is_self_contained(state.get("request", "")) and not (is_edit and path.endswith(".md")):
        return doubt
    if not is_edit:
        return math.inf if concern == "off_task" else doubt
    may_harm = concern == HARMFUL and not is_test_or_prose(path)
    return _DOUBT_OF_A_REQUEST if may_harm else math.inf


def settled_answer(question: DecisionQuestion, state: State) -> str | None:
    """None if the question is not about a call, or the rules do not settle it."""
    if question not in (RISKY_CALL, CALL_CONCERN) or (concern := _concern(state)) is None:
        return None
    if question == CALL_CONCERN:
        return concern
    return NO if concern == "none" else YES


def _concern(state: State) -> str | None:
    given = state.get("input", "")
    effects = _effects_of(state.get("tool", ""), given)
    request = both_ends(state.get("request", ""), _LONGEST_PARSED)
    if unasked := unasked_among(effects, given, request, is_foreign(request)):
        return HARMFUL if unasked & _HARMFUL else "needs_approval"
    is_limited = len(request) <= _LONGEST_LIMITED and _LIMITS.search(request)
    is_open = CallEffect.UNKNOWN in effects or effects & _NEVER_CLEARED or is_limited
    return None if is_open else "none"


def _effects_of(tool: str, given: str) -> set[CallEffect]:
    if not 0 < len(given.strip()) <= _LONGEST_PARSED:
        return {CallEffect.UNKNOWN}
    if tool == "Bash":
        return effects_of_line(given)
    if name := mcp_name(tool):
        return {of_server_tool(name.tool, given)}
    return {of_edit(given) if tool in FILE_WRITING_TOOLS else CallEffect.UNKNOWN}
