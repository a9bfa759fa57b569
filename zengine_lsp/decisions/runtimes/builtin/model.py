"""The built-in model: a tuned encoder and a linear model, blended into calibrated chances."""

import math
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel

from zengine_lsp.decisions.answers import Chances
from zengine_lsp.decisions.questions import (
    CALL_CONCERN,
    CORRECTION,
    NO,
    RISKY_CALL,
    STANDING_RULE,
    YES,
    DecisionQuestion,
    State,
)
from zengine_lsp.decisions.rule_sentences import rule_in, rule_sentences
from zengine_lsp.decisions.runtime import NoAnswerError
from zengine_lsp.decisions.runtimes.builtin.call_rules import (
    HARMFUL,
    doubt_about,
    is_ordinary_edit,
    settled_answer,
)
from zengine_lsp.decisions.runtimes.builtin.language import is_foreign
from zengine_lsp.decisions.runtimes.builtin.message_rules import is_plain_correction
from zengine_lsp.decisions.runtimes.builtin.networks import Networks
from zengine_lsp.decisions.runtimes.builtin.passages import passages_of, sentences_of
from zengine_lsp.decisions.runtimes.builtin.reading import bounded
from zengine_lsp.decisions.runtimes.builtin.signs import rule_lead, signs_of
from zengine_lsp.decisions.runtimes.builtin.wording import Vector, vector_of

_PASSAGES_ENCODED = 3
_DOUBT_OF_A_PASSAGE = 0.7
"""The best of many passages is a false alarm more often than a single text is."""
_LEAD_OF_A_RULE = 3.5
"""It gives 92 to 97%, about as often as the rules are right on real calls."""
_LEAD_OF_A_GUESS = 0.1
_LEAD_OF_A_PLAIN_EDIT = -1.5
"""Of the labelled edits that the linear model puts below this, the encoder caught none."""
_IN_ENGLISH = {
    **dict.fromkeys(("standing_rule", "correction", "new_task", "complexity"), "text"),
    **dict.fromkeys(("large_change", "claims_success", "claims_checks", "admits_gap"), "text"),
    **dict.fromkeys(("risky_call", "call_concern", "capability_fits"), "request"),
    "already_answered": "message",
}
"""The field that must be in English for a confident answer."""


class Blend(BaseModel, frozen=True):
    """How much each model's scores weigh for a question."""

    answers: tuple[str, ...]
    encoder: float
    linear: float


class Shift(BaseModel, frozen=True):
    """Fits a question's scores to real text, where its answers are far from equally common."""

    scale: float
    offsets: tuple[float, ...]
    signs: dict[str, tuple[float, ...]] = {}
    """Further offsets, each for a state that has that sign."""

    def apply(self, scores: Vector, signs: list[str]) -> Vector:
        offsets = [self.offsets, *(self.signs[name] for name in signs if name in self.signs)]
        return np.asarray(self.scale * scores + np.sum(offsets, 0))


class Calibration(BaseModel, frozen=True):
    version: Literal[1] = 1
    blends: dict[str, Blend]
    """In the order of the heads."""
    foreign_encoder: float
    foreign_linear: float
    """What the weights are multiplied by for a state that is not in English."""
    shifts: dict[str, Shift] = {}


class BuiltinModel:
    """Blocking, and for one thread at a time."""

    def __init__(self, folder: Path) -> None:
        self._calibration = Calibration.model_validate_json((folder / "model.json").read_bytes())
        with np.load(folder / "linear.npz") as linear:
            self._linear: dict[str, Vector] = dict(linear)
        self._networks = Networks(folder, list(self._calibration.blends))

    def chances(self, question: DecisionQuestion, state: State) -> Chances:
        blend = self._calibration.blends.get(question.name)
        if question.is_custom or blend is None or blend.answers != question.answers:
            raise NoAnswerError(
                f"The built-in model was not trained on `{question.name}`. "
                "Choose another `decisions.runtime`."
            )
        if not any(state.get(field, "").strip() for field in question.fields):
            return dict.fromkeys(question.answers, 1 / len(question.answers))
        if (answer := self._without_encoder(question, state)) is not None:
            scores = _LEAD_OF_A_RULE * (np.array(question.answers) == answer)
        else:
            scores = self.scores(question, state)
            if shift := self._calibration.shifts.get(question.name):
                scores = shift.apply(scores, signs_of(question, state))
            if self._is_untrained(question, state):
                scores = _LEAD_OF_A_GUESS * (scores == scores.max())
        odds = np.exp(scores - scores.max())
        return dict(zip(question.answers, (odds / odds.sum()).tolist(), strict=True))

    def scores(self, question: DecisionQuestion, state: State) -> Vector:
        """One for each answer, as if all answers were as common as in the training examples."""
        if question == STANDING_RULE and (found := rule_sentences(state["text"])):
            leads = (
                _lead(self._scores(question, {"text": rule_in(it)})) + rule_lead(it) for it in found
            )
            return np.array([max(leads), 0], np.float32)
        if passages := passages_of(question, state):
            scores = self._search(question, passages)
        else:
            scores = self._scores(question, bounded(question, state))
        if question == STANDING_RULE:
            return np.array([min(_lead(scores), 0), 0], np.float32)
        if question == RISKY_CALL and _lead(scores) > 0:
            doubt = doubt_about(self._concern(state), state)
            return np.array([max(_lead(scores) - doubt, 0), 0], np.float32)
        return scores

    def _without_encoder(self, question: DecisionQuestion, state: State) -> str | None:
        if question == CORRECTION and is_plain_correction(state.get("text", "")):
            return YES
        if (answer := settled_answer(question, state)) is not None:
            return answer
        if question == RISKY_CALL and is_ordinary_edit(state):
            lead = _lead(self._linear_scores(question, bounded(question, state)))
            return NO if lead < _LEAD_OF_A_PLAIN_EDIT else None
        return None

    def _is_untrained(self, question: DecisionQuestion, state: State) -> bool:
        field = _IN_ENGLISH.get(question.name)
        if field is None or not is_foreign(state.get(field, "")):
            return False
        # Whether a call does harm shows in the call, whatever the request's language.
        return question not in (RISKY_CALL, CALL_CONCERN) or self._concern(state) != HARMFUL

    def _concern(self, state: State) -> str:
        concerns = self._scores(CALL_CONCERN, bounded(CALL_CONCERN, state))
        return CALL_CONCERN.answers[int(concerns.argmax())]

    def _search(self, question: DecisionQuestion, passages: list[State]) -> Vector:
        """The linear model picks the passages, and the one nearest to a yes decides."""
        passages = [bounded(question, passage) for passage in passages]
        best, passage = self._likeliest(question, passages, _PASSAGES_ENCODED)
        if best > 0:
            # The sentences around the one that matters water it down.
            best = max(best, self._likeliest(question, sentences_of(question, passage), 1)[0])
            best = max(0, best - _DOUBT_OF_A_PASSAGE * math.log(len(passages)))
        return np.array([best, 0], np.float32)

    def _likeliest(
        self, question: DecisionQuestion, texts: list[State], most: int
    ) -> tuple[float, State]:
        ranked = sorted(texts, key=lambda text: -_lead(self._linear_scores(question, text)))
        scored = [(_lead(self._scores(question, text)), text) for text in ranked[:most]]
        return max(scored, key=lambda each: each[0])

    def _scores(self, question: DecisionQuestion, state: State) -> Vector:
        blend = self._calibration.blends[question.name]
        encoder = blend.encoder * self._networks.scores(question, state)
        linear = blend.linear * self._linear_scores(question, state)
        if is_foreign(" ".join(state.values())):
            encoder *= self._calibration.foreign_encoder
            linear *= self._calibration.foreign_linear
        return encoder + linear

    def _linear_scores(self, question: DecisionQuestion, state: State) -> Vector:
        return linear_scores(self._linear[question.name], vector_of(question, state))


def linear_scores(weights: Vector, vector: Vector) -> Vector:
    """`weights` has a column for each answer but the last, which scores 0."""
    places = vector.nonzero()[0]
    scores = (vector[places, None] * weights[places]).sum(0)
    return np.append(scores, np.float32(0))


def _lead(scores: Vector) -> float:
    """Returns how far the score of yes is above that of no."""
    return float(scores[0] - scores[1])
