"""Turns of phrase that count for more in real messages than the written examples teach.

`training.shifts` fits their weights. Real standing rules are too few for that, so theirs are set.
"""

import re

from zengine_lsp.decisions.questions import DecisionQuestion, State
from zengine_lsp.decisions.rule_sentences import is_request_to_save
from zengine_lsp.decisions.runtimes.builtin.reading import both_ends
from zengine_lsp.text.regex import Regex

_LONGEST = 600
_OPENING = r"^\W*((ok|okay|hm+|oh|ah|so|and|also|now|please|sorry|well)\W+)*"
_NOT = r"(n'?t|\bnot|\bno|cannot)"
_DECLINING = (
    r"\W+(thank|need|problem|worries|rush|now|yet|leave|skip|i'll)|.{0,20}(fine|enough)|\W*$"
)
_FAILURE = r"\bfail|\bbroken?\b|\bcrash|error|exception|\bbugg|\bhangs|warning"
_REVIEW_COMMENT = r"severity|feedback|nitpick|potential issue|\bconsider\b|reviewer|\bcomments\b"
_SIGNS = {
    "correction": {
        "still": r"\bstill\b(?! (need|want|have to))|same (error|issue|problem)|persists",
        "no": rf"{_OPENING}(no|nope|nah|not)\b(?!{_DECLINING})",
        "failure": _FAILURE,
        "does not work": (
            rf"{_NOT} (\w+ ){{0,2}}(work|right|correct|fixed|good|ok\b)"
            r"|wrong|incorrect"
        ),
        "not there": rf"{_NOT} (\w+ )?(see|show|find|appear|display|render|updat|chang)|missing",
        "meant": r"\bi (\w+ )?(meant|said|told|asked)|i was (talking|asking)|my point|\bi mean to",
        "undo": (
            r"revert|\bundo|roll ?back|(remove|delete) .{0,40}again|restore"
            r"|(change|put) it back"
        ),
        "why you": r"\bwhy (\w+ )?(did|are|would|do)(n't)? (you|we)|what are you|are you sure",
        "halt": rf"{_OPENING}(wait|stop|hold on|don't|do not)\b",
        "you did": (
            r"\byou('ve| have)? (\w+ )?"
            r"(\w{3,}ed|did|didn't|forgot|broke|made|said|should)\b"
        ),
        "expected": r"expect|supposed to|\bshould(n't| not| have| be| show| appear)",
        "groan": r"\b(ugh+|ar+g+h+|erm+|um+|wtf|huh|crap|damn|yuck|seriously)\b|\?\?|:\(|😭|😬",
        "tried": r"\b(i|just) (just )?(tested|tried|ran|checked|see|get|got)\b|\b(when|if) i \w+",
        "seems": r"\bseems?\b|looks like",
        "but": r"\b(but|however|though)\b",
        "again": r"\bagain\b|\balready\b|\binstead\b",
        "negation": _NOT + r"\b",
        "question": r"\?\W*$",
        "request": rf"{_OPENING}((can|could) (you|we)|let'?s|add|commit|create|update|how|what)\b",
        "approval": r"^\W*(yes|yep|yeah|great|perfect|nice|cool|thanks|good)\b",
        "review comment": _REVIEW_COMMENT,
    },
    "complexity": {
        "review": r"\breview|\b(pr|review) (comments|feedback)|coderabbit|\bconflicts?\b",
        "investigation": r"\bwhy\b|debug|investigat|\bbug\b|figure out|noticed|happen|root cause",
        "failure": _FAILURE,
        "ticket": r"https?://\S+/(issues?|pull|runs)/|\b(issue|ticket|pr) #?\d|\b[a-z]{2,}-\d{2,}",
        "ideas": r"suggest|improve|refine|refactor|implement|\bsupport\b|feature|\btests?\b",
        "depth": (
            r"audit|in-depth|brainstorm|architect|redesign|think (hard|deep)|\bslow"
            r"|throughput"
        ),
        "lookup": rf"{_OPENING}(how (do|can|many)|what( is|'s| was| does)|where|which|is|are)\b",
        "chore": r"\b(commit|push|bump|tag|rename|typo|readme|gitignore|licen[cs]e|label|lint)\b",
        "small edit": (
            rf"{_OPENING}((can|could) (you|we) |let's )?"
            r"(remove|update|change|make|run)\b"
        ),
        "one place": r"\bline \d|\w\.[a-z]{1,4}:\d|log ?message|\bcomment\b|\bnote\b",
        "short": r"^.{0,70}$",
        "several sentences": r"[.?!]\s+\w.{30,}[.?!,]\s+\w",
    },
}
_AFTER = {
    "interrupted": r"^(now |first,? )?(let me|i'll|i need to)\b|:$",
    "offered": r"\?$",
}
"""Signs in the agent's last sentence."""

_INSTRUCTION_FILE = r"(claude|agents)\.md"
_ORDER = (
    r"^\W*((ok|okay|yes|no|and|but|also|so|oh|please|pls|btw|note|important|just)\W+)*"
    r"((we|you)( should| must| need to| have to)? |let's |make sure (to|you|we) )?"
)
_HABIT = (
    r"\b(commit\w*|push\w*|branch\w*|prs?|pull requests?|merg\w+|rebas\w+|squash\w*|tests?|lint\w*"
    r"|comments?|docstrings?|changelog|imports?|dependenc\w+|migrations?|types?|spelling|emojis?"
    r"|p?npm|yarn|bun|pip|uv|ask|me)\b"
)
_IN_GENERAL = r"(?!.*\b(this|that|these|those|it|them|here|there|now|yet|today)\b)(?!\s*the\b)"
"""What follows points at nothing in the work at hand."""
_RULE_LEADS = {
    r"from (now|here) on|going forward|(in|for) (the )?future(,| please| always| you)|next time,? "
    rf"(you|please|just|don't|do not|ask|use|run)|{_ORDER}remember( to| not|:|,| this| that)"
    r"|as a (general )?rule|rule of thumb|(standing|golden|house|new) rule:|^the rule is"
    r"|(all|any) (later|future) (tasks|work|changes|chats|sessions|prs|commits)"
    r"|\b(add|put|note|record|write|save|update|extend|document)\b"
    rf".{{0,60}}{_INSTRUCTION_FILE}.{{0,30}}(\b(that|so|sure|always|never|to not|not to)\b|:)"
    rf"|\b(rule|guidance|guideline|convention|learning)\b.{{0,30}}{_INSTRUCTION_FILE}": 5.0,
    rf"{_ORDER}(always|never|(don't|do not) ever)\b"
    r"(?! ?mind| \w{2,}ed\b| had| got| seen| saw)": 4.0,
    rf"{_ORDER}((don'?t|do not|stop|avoid) us(e|ing)|prefer \S.* (over|to))\b{_IN_GENERAL}"
    rf"|{_ORDER}use {_IN_GENERAL}.*\b(instead of|rather than|, not)\b"
    r"|^\W*we (don'?t|do not) (need|care about|support|allow) (?!to\b|(a|an|any)\b)"
    rf"{_IN_GENERAL}|\b(it'?s|it is) (always )?better (not )?to {_IN_GENERAL}": 3.0,
    r"([,:;-] |\b(please|and|but|also|(we|you)( should| must)?|to|let's) )(always|never)\b"
    r"(?! ?mind| \w{2,}ed\b| had| got| seen)|\bnext time|\bremember( to|:)"
    r"|\b(don't|do not) ever|\b(when|wher)ever (you|we|possible)|(every|each) time you"
    r"|\beverywhere\b|in general|in this (repo|project|codebase|team)|off.limits": 2.0,
    rf"{_ORDER}(don't|do not|stop|avoid|prefer|only|no more|(when(ever)?|before|after) "
    rf"(you|\w+ing))\b.*{_HABIT}|^\W*we (use|prefer|don't (use|do|want)|do not|only)\b"
    r"|\bour convention": 1.0,
    r"\b(when(ever)?|every|each|any|all|prefer|default|convention|rule"
    r"|policy|only|unless|stop|don't"
    r"|do not|no|avoid|keep|use|must|before|after|always|never)\b": -0.5,
}
"""The first that matches counts."""
_LEAD_OF_OTHER_WORDING = -1.5
_LEAD_OF_A_REQUEST_TO_SAVE = 4.0
_LEAD_OF_TALK = -3.0
_TALK = Regex(
    r"^\W*(so|and i|i (guess|think|wonder|can't)|it|this|that|the|there|how|what|why|like|from what"
    r"|for the|in addition)\b|\?$|^\(|, which\b"
)


def rule_lead(sentence: str) -> float:
    """What a sentence's wording adds to its score as a standing rule."""
    if is_request_to_save(sentence):
        return _LEAD_OF_A_REQUEST_TO_SAVE
    text = sentence.lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    leads = (lead for pattern, lead in _RULE_LEADS.items() if re.search(pattern, text))
    lead = next(leads, _LEAD_OF_OTHER_WORDING)
    return _LEAD_OF_TALK if lead < 0 and _TALK.search(text) else lead


def signs_of(question: DecisionQuestion, state: State) -> list[str]:
    if question.name not in _SIGNS:
        return []
    found = _matching(_SIGNS[question.name], state.get("text", ""))
    return found + _matching(_AFTER, state.get("agent_last", ""))


def _matching(signs: dict[str, str], text: str) -> list[str]:
    text = both_ends(text, _LONGEST).strip().lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    return [name for name, pattern in signs.items() if re.search(pattern, text, re.DOTALL)]
