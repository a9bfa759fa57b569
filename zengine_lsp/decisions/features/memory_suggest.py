"""Offers to save a rule that the user sets for the future."""

import hashlib
import re

from zengine_lsp.decisions.feature import DecisionModel, Feature, at
from zengine_lsp.decisions.questions import STANDING_RULE
from zengine_lsp.decisions.seams.offers import Offer
from zengine_lsp.decisions.seams.turn_start import TURN_START, StartAdvice, TurnStart
from zengine_lsp.decisions.text import sentences, word_count

_MOST_SENTENCES = 4
_FEWEST_WORDS = 3
_LONGEST_RULE = 400
_RULE_WORD = re.compile(
    r"\b(?:always|never|from now|going forward|future|prefer|remember|whenever|every time|"
    r"by default|convention|we (?:do not|don't|use|only)|do not|don't|stop)\b",
    re.IGNORECASE,
)


class MemorySuggest(Feature):
    @at(TURN_START)
    async def look_for_rule(self, view: TurnStart, oracle: DecisionModel) -> StartAdvice | None:
        if view.is_command:
            return None
        offered = self.memory.get("offered") or []
        known = _plain(" ".join(view.instructions))
        candidates = [
            each
            for each in sentences(view.text)
            if _could_be_rule(each) and _plain(each) not in known and _digest(each) not in offered
        ]
        # In a long message, only the sentences that are worded like a rule are worth a question.
        if len(candidates) > _MOST_SENTENCES:
            candidates = list(filter(_RULE_WORD.search, candidates))[:_MOST_SENTENCES]
        answers = await oracle.ask_each(STANDING_RULE, [{"text": each} for each in candidates])
        rules = {
            each: it.confidence for each, it in zip(candidates, answers, strict=True) if it.is_yes
        }
        if not rules:
            return None
        rule = max(rules, key=rules.__getitem__)
        self.memory.keep("offered", [*offered, _digest(rule)])
        offer = Offer(
            "Remember this for next time?",
            (
                ("saveRule", "Save to AGENTS.md"),
                ("saveLocalRule", "Save just for me"),
                ("dismiss", "Not now"),
            ),
            text=rule,
            rule=rule,
        )
        return StartAdvice(summary="offer to save a rule", offers=(offer,))


def _could_be_rule(sentence: str) -> bool:
    is_question = sentence.endswith("?") and not _RULE_WORD.search(sentence)
    is_sized = word_count(sentence) >= _FEWEST_WORDS and len(sentence) <= _LONGEST_RULE
    return is_sized and not is_question


def _plain(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))


def _digest(sentence: str) -> str:
    return hashlib.sha256(_plain(sentence).encode(errors="replace")).hexdigest()[:12]
