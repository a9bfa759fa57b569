"""The user's own questions, asked about a call or about their message."""

from collections.abc import Sequence

import anyio

from zengine_lsp.config.decision_settings import DecisionRule
from zengine_lsp.config.extension_settings import matcher_accepts
from zengine_lsp.decisions.call_digests import call_state
from zengine_lsp.decisions.feature import DecisionModel, Feature, Memory, at
from zengine_lsp.decisions.questions import NO, YES, DecisionQuestion, State
from zengine_lsp.decisions.seams.calls import (
    AFTER_CALL,
    TOOL_GATE,
    AfterCall,
    AtGate,
    CallView,
    Caution,
    Remark,
)
from zengine_lsp.decisions.seams.turn_start import TURN_START, StartAdvice, TurnStart

_SHOWN_OF_AN_EDIT = 4000
_LONGEST_MESSAGE = 8000

_Met = Sequence[tuple[DecisionRule, str | None]]
"""The rules that are to act, each with the answer that it got, if any was confident."""


class CustomRules(Feature):
    def __init__(self, memory: Memory) -> None:
        super().__init__(memory)
        self._owed: tuple[str, ...] = ()
        """Why the user is to be asked before this turn changes anything."""
        self._words_heard: int | None = None

    @at(TURN_START)
    async def on_message(self, view: TurnStart, oracle: DecisionModel) -> StartAdvice | None:
        self._owed, self._words_heard = (), None
        rules = [rule for rule in oracle.settings.rules if rule.event == "UserPromptSubmit"]
        met = await _met(rules, {"text": view.text[:_LONGEST_MESSAGE]}, oracle)
        if not met:
            return None
        asks, notices = _worded(met, "ask"), _worded(met, "notice")
        if view.mode == "bypass":
            asks, notices = (), (*asks, *notices)
        self._owed = asks
        notes = (
            *(f"About the user's message: {text} Keep it in mind." for text in _worded(met)),
            *(
                f"About the user's message: {text} So before you change anything, ask them with "
                "AskUserQuestion whether and how to go on."
                for text in asks
            ),
        )
        return StartAdvice(
            summary=_summary(met), notes=notes, notices=notices, invites_question=bool(asks)
        )

    @at(TOOL_GATE)
    async def before_call(self, view: AtGate, oracle: DecisionModel) -> Caution | None:
        owed = self._owed_before(view.call)
        met = await _met_by_call(view.call, ("ask", "notice"), oracle)
        if not (met or owed):
            return None
        return Caution(
            summary=_summary(met) or "ask, as the agent did not",
            reasons=(*owed, *_worded(met, "ask")),
            notices=_worded(met, "notice"),
        )

    @at(AFTER_CALL)
    async def after_call(self, view: AfterCall, oracle: DecisionModel) -> Remark | None:
        call = view.call
        if call.by_engine or view.status not in ("ok", "error"):
            return None
        if not (met := await _met_by_call(call, ("remind",), oracle)):
            return None
        notes = (f"About your {call.tool} call: {text} Keep it in mind." for text in _worded(met))
        return Remark(summary=_summary(met), notes=tuple(notes))

    def clicked(self, action: str) -> None:
        if action != "deny":
            self._owed = ()

    def _owed_before(self, call: CallView) -> tuple[str, ...]:
        """Returns the rules that require approval of this change, until the user next speaks."""
        if self._words_heard is None:
            self._words_heard = len(call.words)
        if len(call.words) > self._words_heard:
            self._owed = ()
        is_change = call.access.effect == "change" and not (call.by_engine or call.is_own_check)
        return self._owed if is_change else ()


async def _met_by_call(call: CallView, actions: Sequence[str], oracle: DecisionModel) -> _Met:
    rules = [
        rule
        for rule in oracle.settings.rules
        if rule.event == "PreToolUse"
        and rule.action in actions
        and any(matcher_accepts(rule.matcher, tool) for tool in (call.tool, call.access.tool))
    ]
    return await _met(rules, call_state(call, _SHOWN_OF_AN_EDIT), oracle) if rules else ()


async def _met(rules: Sequence[DecisionRule], state: State, oracle: DecisionModel) -> _Met:
    labels: list[str | None] = [None] * len(rules)

    async def ask(place: int) -> None:
        labels[place] = (await oracle.ask(_question(rules[place], state), **state)).label

    async with anyio.create_task_group() as together:
        for place in range(len(rules)):
            together.start_soon(ask, place)
    answered = zip(rules, labels, strict=True)
    # A rule that asks is a guard, so only a confident answer lets a call past it.
    return [
        (rule, label)
        for rule, label in answered
        if label in rule.when or (label is None and rule.action == "ask")
    ]


def _question(rule: DecisionRule, state: State) -> DecisionQuestion:
    options = tuple({option: option for option in rule.options}.items())
    return DecisionQuestion(
        f"rule:{rule.name}",
        tuple(state),
        rule.question,
        options,
        "yesNo" if set(rule.options) == {YES, NO} else "choice",
        is_custom=True,
    )


def _worded(met: _Met, action: str = "remind") -> tuple[str, ...]:
    return tuple(
        f'Rule "{rule.name}": {rule.question} '
        + ("No confident answer came." if label is None else f'The answer seems to be "{label}".')
        for rule, label in met
        if rule.action == action
    )


def _summary(met: _Met) -> str:
    return ", ".join(f'{rule.action} for the rule "{rule.name}"' for rule, _ in met)
