"""What a hook's exit code and output mean, and what several hooks mean together."""

import json
import re

from msgspec import Struct

from zengine_lsp.config.extension_settings import Hook, HookEvent
from zengine_lsp.context.compaction import middle_cut
from zengine_lsp.extensions.hooks.process import Exit
from zengine_lsp.extensions.hooks.redacting import OUTPUT_KEYS, has_crashed, lacks_its_parser
from zengine_lsp.policy.verdict import Level, Verdict
from zengine_lsp.protocol.base import JsonObject
from zengine_lsp.protocol.copying import replace
from zengine_lsp.text.display import without_escapes
from zengine_lsp.text.json_text import parse_json
from zengine_lsp.text.regex import Regex
from zengine_lsp.text.scalars import read_switch

_LONGEST_TEXT = 10_000
_LONGEST_WARNING = 500
_BLOCKING_CODE = 2
NO_ANSWER_CODES = range(126, 256)
"""How a shell says that it could not start a program, or that a signal ended it."""
GUARD_EVENTS = ("UserPromptSubmit", "PreToolUse")
_CAN_BLOCK = (*GUARD_EVENTS, "UserPromptExpansion", "Stop", "SubagentStop", "PreCompact")
_OUTPUT_IS_CONTEXT = ("SessionStart", "UserPromptSubmit", "UserPromptExpansion")
WITHHELD = "The call was made, but its output is withheld, as a hook that checks it failed."
_ANSWER_KEYS = {
    *("hookSpecificOutput", "continue", "decision", "systemMessage", "suppressOutput"),
    *("permissionDecision", "updatedInput", "additionalContext", *OUTPUT_KEYS),
}
_OBJECTS = Regex(r"""deny|block|ask|updatedInput|continue["']:\s*false""", re.IGNORECASE)
_REFUSES = Regex(r"""decision["']: *["'](?:deny|block|ask)""", re.IGNORECASE)
_OPENS_AN_OBJECT = Regex(r"^\{", re.MULTILINE)
_LEVELS = {"allow": Level.ALLOW, "approve": Level.ALLOW, "ask": Level.ASK}


class HookOutcome(Struct, frozen=True):
    block: str | None = None
    """Why the prompt or call must not go on, or why the agent must not stop yet."""
    halt: str | None = None
    """Why the whole turn must end."""
    override: Verdict | None = None
    """Allow or ask, in place of what the rules say. It never lifts a denial."""
    updated_input: JsonObject | None = None
    updated_output: object = None
    """What is to stand in place of the tool's output. The runner turns it into text."""
    context: tuple[str, ...] = ()
    """For the model."""
    warnings: tuple[str, ...] = ()
    """For the user."""

    @property
    def ends_chain(self) -> bool:
        return self.block is not None or self.halt is not None

    @property
    def objects(self) -> bool:
        return self.ends_chain or (self.override is not None and self.override.level == Level.ASK)

    def then(self, later: "HookOutcome") -> "HookOutcome":
        """Combines two outcomes.

        The stricter override wins, and an approval lapses if the input changes.
        """
        earlier = self.override
        if later.updated_input is not None and earlier and earlier.level == Level.ALLOW:
            earlier = None
        overrides = [each for each in (earlier, later.override) if each is not None]
        return replace(
            later,
            override=max(overrides, key=lambda each: each.level, default=None),
            updated_input=(
                self.updated_input if later.updated_input is None else later.updated_input
            ),
            updated_output=(
                self.updated_output if later.updated_output is None else later.updated_output
            ),
            context=self.context + later.context,
            warnings=self.warnings + later.warnings,
        )


def failure_of(
    event: HookEvent, hook: Hook, problem: str, has_decided: bool = False
) -> HookOutcome:
    """A guard that has not decided leaves the decision to the user. Other failures only warn."""
    told = HookOutcome(warnings=(problem,))
    if hook.on_failure == "block" and event in (*GUARD_EVENTS, "UserPromptExpansion"):
        return replace(told, block=problem)
    if hook.on_failure == "block" and event == "PostToolUse":
        return replace(told, updated_output=WITHHELD)
    if event in GUARD_EVENTS and not has_decided:
        return replace(told, override=Verdict(Level.ASK, problem))
    return told


def outcome_of(event: HookEvent, hook: Hook, name: str, ended: Exit) -> HookOutcome:
    """`name` is how a warning speaks of the hook."""
    answer = _json_object(ended.stdout)
    answered = None if answer is None else _from_json(event, name, answer)
    if ended.code == _BLOCKING_CODE:
        return _objection(event, name, ended.stderr or (answered and answered.block))
    is_guard = event in GUARD_EVENTS
    blocks_anyway = ended.code != 0 and hook.on_failure == "block"
    if is_guard and answered is not None and answered.objects and not blocks_anyway:
        return answered
    said = _clean(ended.stderr or ended.stdout, _LONGEST_WARNING)
    broken = f"{name} printed broken JSON, so it decided nothing."
    # What a prompt's hook prints may be a document for the model, with such words in it.
    is_meant_as_answer = event == "PreToolUse" or ended.stdout.startswith("{")
    if is_guard and answer is None and is_meant_as_answer and _REFUSES.search(ended.stdout):
        return failure_of(event, hook, broken)
    if is_guard and hook.on_failure != "continue" and lacks_its_parser(ended.stderr):
        return failure_of(event, hook, f"{name} could not read its input. {said}")
    if ended.code != 0:
        problem = f"{name} failed with exit code {ended.code}. {said}".strip()
        # With `continue`, its author has said that a crash may pass.
        is_crash = hook.on_failure is None and has_crashed(ended.stderr)
        return failure_of(event, hook, problem, not is_crash and ended.code not in NO_ANSWER_CODES)
    if answered is not None:
        return answered
    if event == "PostToolUse" and any(key in ended.stdout for key in OUTPUT_KEYS):
        return HookOutcome(updated_output=WITHHELD, warnings=(broken,))
    if event in _OUTPUT_IS_CONTEXT and ended.stdout:
        return HookOutcome(context=(_clean(ended.stdout),))
    if ended.stdout.startswith("{") and event in _CAN_BLOCK:
        return failure_of(event, hook, broken, has_decided=not _OBJECTS.search(ended.stdout))
    return HookOutcome()


def _objection(event: HookEvent, name: str, reason: object) -> HookOutcome:
    text = _clean(reason) or "It gave no reason."
    if event in _CAN_BLOCK:
        return HookOutcome(block=text)
    if event in ("PostToolUse", "PostToolUseFailure"):
        return HookOutcome(context=(text,))
    return HookOutcome(
        warnings=(f"{name} cannot block. It said: {_clean(text, _LONGEST_WARNING)}",)
    )


def _json_object(stdout: str) -> JsonObject | None:
    """All of the output, or else the object that ends it, as a script may print something first."""
    last = max((found.start() for found in _OPENS_AN_OBJECT.finditer(stdout)), default=0)
    for text, is_whole in ((stdout, True), (stdout[last:], False)):
        try:
            answer = parse_json(text) if text.startswith("{") else {}
        except ValueError:
            continue
        # Many hooks end by printing their input, which says as little as `{}`.
        says_nothing = text == "{}" or "hook_event_name" in answer
        if answer.keys() & _ANSWER_KEYS or (is_whole and says_nothing):
            return dict(answer)
    return None


def _from_json(event: HookEvent, name: str, answer: JsonObject) -> HookOutcome:
    specific = answer.get("hookSpecificOutput")
    fields = answer | specific if isinstance(specific, dict) else answer
    decision = str(fields.get("permissionDecision") or fields.get("decision") or "").lower()
    reason = fields.get("permissionDecisionReason") or fields.get("reason")
    context = _clean(fields.get("additionalContext"))
    message = _clean(fields.get("systemMessage"), _LONGEST_WARNING)
    told = HookOutcome(
        context=(context,) if context else (), warnings=(message,) if message else ()
    )
    if event == "PostToolUse":
        outputs = (fields[key] for key in OUTPUT_KEYS if fields.get(key) is not None)
        told = replace(told, updated_output=next(outputs, None))
    if read_switch(fields.get("continue")) is False:
        return replace(told, halt=_clean(fields.get("stopReason")) or "It gave no reason.")
    if event == "PermissionRequest":
        return told.then(_in_the_users_place(fields.get("decision")))
    if decision in ("block", "deny"):
        return told.then(_objection(event, name, reason))
    if event != "PreToolUse":
        return told
    return told.then(_permission(name, decision, _clean(reason), fields.get("updatedInput")))


def _in_the_users_place(decision: object) -> HookOutcome:
    """An approval of another input than the call's is none, so the user is asked."""
    match decision:
        case {"behavior": "deny", **rest}:
            reason = _clean(rest.get("message")) or "It gave no reason."
            return HookOutcome(halt=reason) if rest.get("interrupt") else HookOutcome(block=reason)
        case {"behavior": "allow", **rest}:
            updated = rest.get("updatedInput")
            return HookOutcome(
                override=Verdict(Level.ALLOW, "A hook allows this call."),
                updated_input=updated if isinstance(updated, dict) else None,
            )
        case _:
            return HookOutcome()


def _permission(name: str, decision: str, reason: str, updated: object) -> HookOutcome:
    if updated is not None and not isinstance(updated, dict):
        return HookOutcome(block="Its updatedInput is not a JSON object.")
    if decision in _LEVELS:
        verb = "asks before" if decision == "ask" else "allows"
        override = Verdict(_LEVELS[decision], f"A hook {verb} this call. {reason}".strip())
        return HookOutcome(override=override, updated_input=updated)
    if decision:
        warning = f"{name} decided {decision[:40]!r}, which is not allow, ask or deny."
        return HookOutcome(
            override=Verdict(Level.ASK, warning), updated_input=updated, warnings=(warning,)
        )
    return HookOutcome(updated_input=updated)


def _clean(value: object, limit: int = _LONGEST_TEXT) -> str:
    text = middle_cut("" if value is None else str(value), limit)
    return without_escapes(text).replace("\0", "").encode(errors="replace").decode().strip()


_TEXT_KEYS = ("output", "text", "content", "file")


def replacement_text(value: object, original: str) -> str:
    """A hook may send back all of `tool_response`, with only one copy of the text changed."""
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return "\n".join(replacement_text(item, original) for item in value)
    texts = []
    if isinstance(value, dict):
        if "stdout" in value or "stderr" in value:
            streams = (value.get("stdout"), value.get("stderr"))
            texts.append("\n".join(str(stream) for stream in streams if stream))
        texts += (replacement_text(value[key], original) for key in _TEXT_KEYS if key in value)
    if not texts:
        return json.dumps(value, ensure_ascii=False)
    return next((text for text in texts if text != original), original)
