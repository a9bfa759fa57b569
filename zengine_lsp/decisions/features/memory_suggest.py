"""Offers to save a rule that the user sets for the future."""

import hashlib
import re

from zengine_lsp.decisions.feature import DecisionModel, Feature, at
from zengine_lsp.decisions.questions import STANDING_RULE
from zengine_lsp.decisions.rule_sentences import rule_in, rule_sentences, with_antecedent
from zengine_lsp.decisions.seams.offers import Offer
from zengine_lsp.decisions.seams.turn_start import TURN_START, StartAdvice, TurnStart


class MemorySuggest(Feature):
    @at(TURN_START)
    async def look_for_rule(self, view: TurnStart, oracle: DecisionModel) -> StartAdvice | None:
        if view.is_command:
            return None
        offered = self.memory.get("offered") or []
        known = _plain(" ".join(view.instructions))
        candidates = [
            each
            for each in rule_sentences(with_antecedent(view.text, view.earlier))
            if _plain(rule_in(each)) not in known and _digest(rule_in(each)) not in offered
        ]
        answers = await oracle.ask_each(STANDING_RULE, [{"text": each} for each in candidates])
        rules = {
            each: it.confidence for each, it in zip(candidates, answers, strict=True) if it.is_yes
        }
        if not rules:
            return None
        rule = rule_in(max(rules, key=rules.__getitem__))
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
            is_important=True,
        )
        return StartAdvice(summary="offer to save a rule", offers=(offer,))


def _plain(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))


def _digest(sentence: str) -> str:
    return hashlib.sha256(_plain(sentence).encode(errors="replace")).hexdigest()[:12]
