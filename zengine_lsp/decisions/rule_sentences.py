"""The sentences of a message that could set a standing rule."""

import re
from collections.abc import Sequence

from zengine_lsp.decisions.text import sentences, word_count
from zengine_lsp.text.regex import Regex

_MOST_SENTENCES = 4
_FEWEST_WORDS = 3
_LONGEST_RULE = 400
_FOR_GOOD = (
    r"from (?:now|here) on|going forward|in (?:the )?future|next time|remember"
    r"|(?:claude|agents)\.md"
)
_LASTING = Regex(rf"\b(?:{_FOR_GOOD})\b", re.IGNORECASE)
_RULE_WORD = Regex(
    rf"\b(?:{_FOR_GOOD}|always|never|future|prefer|whenever|every time|by default|convention|"
    r"we (?:do not|don't|use|only)|do not|don't|stop)\b",
    re.IGNORECASE,
)
_HEADING = Regex(r"^#{1,4} \w", re.MULTILINE)
_PERMISSION = Regex(
    r"\b(?:i (?:allow|permit|authori[sz]e) you|permission to|you(?:'re| are) (?:allowed|free) to|"
    r"you (?:can|may)|feel free|(?:ok|okay|fine) to)\b",
    re.IGNORECASE,
)
_GENERAL = Regex(r"\b(?:always|never|any ?time|in general|when(?:ever)?|unless)\b", re.IGNORECASE)
_FILE = r"(?:the |our |your )?@?(?:[\w./-]*/)?(?:(?:claude|agents)\.md|memor(?:y|ies))\b"
_REQUEST_TO_SAVE = Regex(
    r".*\b(?:claude|agents)\.md\b(?:[^:]{0,40}?\b(?:that|saying|instruction to)\b|:| -)"
    r"\s*(.{10,}?)\??",
    re.IGNORECASE,
)
_SAVE_THIS = Regex(
    r"(?:\b(?:ok|and|also|so|please|(?:can|could) (?:you|we)|(?:you|we) should|let's)\W+)*"
    r"\b(?:(?:add|put|note|record|write|save|document)"
    r"(?: (?:this|that|it|as|an?|the|rules?|learnings?|lessons?|notes?|instructions?|down))*"
    rf" (?:to|in|into) {_FILE}(?: or {_FILE})?|(?:remember|memori[sz]e) (?:this|that|it))"
    r"(?:,? (?:please|too|as well|for (?:the future|next time)))?\W*$",
    re.IGNORECASE,
)
_ABOUT_THE_FILE = Regex(
    rf"\b(?:add|put|update|refine|extend|edit|write)\b.{{0,60}}{_FILE}", re.IGNORECASE
)


def rule_in(sentence: str) -> str:
    """Of "add to AGENTS.md that we squash", only "we squash" belongs in the file."""
    if request := _REQUEST_TO_SAVE.fullmatch(sentence):
        return request[1]
    return _SAVE_THIS.sub("", sentence).rstrip(" ,;:-")


def is_request_to_save(sentence: str) -> bool:
    """Whether the user says in so many words that the rule in it is to be kept."""
    asks = _SAVE_THIS.search(sentence) or _ABOUT_THE_FILE.search(sentence)
    return bool(asks) and rule_in(sentence) != sentence.rstrip(" ,;:-")


def with_antecedent(text: str, earlier: Sequence[str]) -> str:
    """A message that only says "remember that" is about the short message before it."""
    is_bare = len(text) <= _LONGEST_RULE and _SAVE_THIS.match(text.strip())
    if is_bare and earlier and len(sentences(earlier[-1])) == 1:
        return f"{earlier[-1]}\n{text}"
    return text


def rule_sentences(text: str) -> list[str]:
    found = list(filter(_could_be_rule, _with_requests_joined(sentences(text))))
    # A pasted plan is full of orders, which are for its own task.
    if len(_HEADING.findall(text)) > 1:
        found = list(filter(_LASTING.search, found))
    # In a long message, only the sentences that are worded like a rule are worth a question.
    if len(found) > _MOST_SENTENCES:
        found = list(filter(_RULE_WORD.search, found))
    return found[:_MOST_SENTENCES]


def _with_requests_joined(parts: list[str]) -> list[str]:
    """A bare "remember this" is about the sentence before it, and marks that as a rule."""
    joined: list[str] = []
    for part in parts:
        if joined and len(part) <= _LONGEST_RULE and _SAVE_THIS.match(part):
            joined[-1] += f" {part}"
        else:
            joined.append(part)
    return joined


def _could_be_rule(sentence: str) -> bool:
    if len(sentence) > _LONGEST_RULE or word_count(rule_in(sentence)) < _FEWEST_WORDS:
        return False
    # "Add the test set-up to AGENTS.md" is a task, and holds no rule that could be saved.
    if _ABOUT_THE_FILE.search(rule_in(sentence)) and not re.search(r'"[^"]+ [^"]+"', sentence):
        return False
    # Saved by mistake, leave to skip a safeguard once would hold for ever.
    if _PERMISSION.search(sentence):
        return bool(_LASTING.search(sentence) or _GENERAL.search(sentence))
    return not sentence.endswith("?") or bool(_RULE_WORD.search(sentence))
