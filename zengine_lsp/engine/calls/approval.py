"""The gate's last stage: whether the user is asked about a call, and what their answer means."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace

from anyio import to_thread

from zengine_lsp.config.saving import save_project_rules
from zengine_lsp.decisions.dispatcher import Advised
from zengine_lsp.decisions.seams.calls import Caution
from zengine_lsp.engine.changes.tracking import size_warning
from zengine_lsp.engine.record.recorder import new_id
from zengine_lsp.engine.record.results import Result
from zengine_lsp.engine.scopes.internal_calls import Authority
from zengine_lsp.engine.scopes.turn import TurnState
from zengine_lsp.planning.fitting import kind_of
from zengine_lsp.planning.plan import Veto, mention
from zengine_lsp.policy.verdict import Level, Verdict
from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.cards import Action, Card, CodePreview, Preview
from zengine_lsp.protocol.commands import ResolveCard
from zengine_lsp.tools.prepared import PreparedCall
from zengine_lsp.workspace.changes import FileChange


@dataclass(frozen=True)
class ApprovalRequest:
    call: PreparedCall
    is_late: bool = False
    consent: Authority | None = None
    """Present for an errand."""
    cautions: tuple[Advised[Caution], ...] = ()


class Approvals:
    def __init__(self, course: TurnState, veto_in_doubt: Callable[[Access], Veto | None]) -> None:
        self._veto_in_doubt = veto_in_doubt
        self._course = course
        self._desk = course.desk

    def verdict(self, request: ApprovalRequest) -> Verdict:
        """The rules, then a hook's override, then the features, which can only add a card."""
        verdict = self._desk.judge(request.call.access)
        if verdict.level == Level.DENY:
            return verdict
        is_vouched = request.consent == "vouched" and self._only_lacks_a_rule(request.call.access)
        if request.consent == "given" or is_vouched:
            verdict = Verdict(Level.ALLOW, "The user set it off.")
        verdict = request.call.override or verdict
        if request.consent is None and (veto := self._veto_in_doubt(request.call.access)):
            doubt = f"You removed {mention(veto.step)}, and this could run `{veto.step.target}`."
            verdict = max(Verdict(Level.ASK, doubt), verdict, key=lambda each: each.level)
        reasons = [reason for each in request.cautions for reason in each.advice.reasons]
        if not reasons or self._desk.mode == "bypass":
            return verdict
        own = [verdict.reason] if verdict.level == Level.ASK else []
        return Verdict(Level.ASK, " ".join([*reasons, *own]), verdict.rules if own else ())

    async def consent(
        self, request: ApprovalRequest, change: FileChange | None, is_vetoed: Callable[[], bool]
    ) -> ResolveCard | Result | None:
        """The user's yes, or their no as a result. None where they need not be asked."""
        call = request.call

        def is_moot() -> bool:
            level = self.verdict(request).level
            is_settled = level == Level.DENY or (level == Level.ALLOW and not request.is_late)
            return is_settled or is_vetoed()

        while not is_moot():
            preview = await to_thread.run_sync(preview_of, call, change)
            if is_moot():
                break
            verdict = self.verdict(request)
            build = late_step_card if request.is_late else approval_card
            card = build(call, verdict, preview)
            if warning := size_warning(self._desk, call.access):
                card = card.model_copy(update={"text": f"{card.text} {warning}"})
            answer = await self._desk.broker.ask(card, change, is_moot)
            if answer is not None:
                for each in request.cautions:
                    self._desk.advisers.click(each.source, answer.action)
                return self._take(call, answer, verdict)
            if not self._desk.host.attended:
                return self._refuse_unattended(request, verdict)
        return None

    def _only_lacks_a_rule(self, access: Access) -> bool:
        """What cannot be analysed is the user's own, unless it could hide from a deny rule."""
        if self._desk.judge_as_user(access).level == Level.ALLOW:
            access = replace(access, unknown=None)
        return bool(self._desk.judge(access).rules)

    def _take(
        self, call: PreparedCall, answer: ResolveCard, verdict: Verdict
    ) -> ResolveCard | Result:
        note = (answer.text or "").strip()
        if note:
            self._course.hear(note)
        if answer.action == DENY or answer.hunks == ():
            self._course.refuse(f"You denied {call.name_for_user}.")
            self._course.was_refused = self._course.was_denied = not note
            advice = f"They said: {note}" if note else "Do not retry it, or get round it."
            return Result.denied(f"The user denied this call. {advice}", note or "denied")
        if note:
            self._course.notes.append(f"The user allowed {call.name_for_user}, and said: {note}")
        if answer.action == ALLOW_IN_PROJECT:
            self._save(verdict.rules)
        elif answer.action == ALLOW_IN_CHAT:
            self._desk.grant(verdict.rules)
        return answer

    def _save(self, rules: tuple[str, ...]) -> None:
        host = self._desk.host
        try:
            save_project_rules(host.workspace.root, rules, host.folders, host.restricted)
        except UserError as error:
            self._desk.recorder.notice(f"{error} The rule holds for this chat only.", "warning")
            self._desk.grant(rules)
        else:
            self._desk.reload_rules()

    def _refuse_unattended(self, request: ApprovalRequest, verdict: Verdict) -> Result:
        name = request.call.name_for_user
        if request.is_late:
            self._course.refuse(
                f"Not in the plan: dropped {name}. Name it in the request, or pass "
                "--allow-late-steps."
            )
            why = "it is not in the plan"
        else:
            more = (
                f" To allow it, add the rule {', '.join(verdict.rules)}." if verdict.rules else ""
            )
            is_explained = request.cautions or request.call.override or not verdict.rules
            more = f" {verdict.reason}" if is_explained else more
            self._course.refuse(f"Denied {name}: nobody was there to approve it.{more}")
            why = "it needs approval"
        text = f"Denied: {why}, and nobody is there to ask. Go on without it, and say so."
        return Result.denied(text, why)


ALLOW = "allow"
ALLOW_IN_CHAT = "allowChat"
ALLOW_IN_PROJECT = "allowProject"
ALLOW_KIND = "allowKind"
DENY = "deny"

_NOTE = "Tell the agent what to do instead (optional)"
_KIND_NAMES = {
    "Edit": ("edit", "edits"),
    "Bash": ("command", "commands"),
    "Agent": ("subagent", "subagents"),
}


def preview_of(call: PreparedCall, change: FileChange | None) -> Preview | None:
    """The diff, or the whole command. It compares texts, so call it in a thread."""
    if change is not None:
        return change.preview(call.context.workspace.display(change.path))
    if call.access.tool == "Bash":
        return CodePreview(text=call.access.subject or "", language="bash")
    if call.tool.name.startswith("mcp__"):
        text = json.dumps(call.input, indent=2, ensure_ascii=False)
        return CodePreview(text=text, language="json")
    return None


def approval_card(call: PreparedCall, verdict: Verdict, preview: Preview | None) -> Card:
    rules = ", ".join(verdict.rules)
    always = (
        Action(id=ALLOW_IN_CHAT, label="Always in this chat", key="c", detail=rules),
        Action(id=ALLOW_IN_PROJECT, label="Always in this project", key="p", detail=rules),
    )
    return Card(
        id=new_id("card"),
        kind="approval",
        title=_question(call),
        text=_with_folder(call, verdict.reason),
        preview=preview,
        actions=(
            Action(id=ALLOW, label="Allow once", key="y", style="primary"),
            *(always if rules else ()),
            Action(id=DENY, label="Deny", key="n", text_prompt=_NOTE),
        ),
    )


def late_step_card(call: PreparedCall, verdict: Verdict, preview: Preview | None) -> Card:
    """Adding the step is also the approval, so the card says what an approval would."""
    kind = kind_of(call.access.tool)
    server = f"calls of {kind.removeprefix('mcp__')}"
    one, many = _KIND_NAMES.get(kind, ("call", server))
    text = f"The plan has no step for this {one}."
    if verdict.level == Level.ASK:
        text += f" {verdict.reason}"
    return Card(
        id=new_id("card"),
        kind="lateStep",
        title="Not in the plan",
        text=_with_folder(call, text),
        preview=preview,
        actions=(
            Action(id=ALLOW, label="Add this step", key="y", style="primary"),
            Action(
                id=ALLOW_KIND,
                label=f"Allow {many} for this turn",
                key="t",
                detail="Your permission rules still apply",
            ),
            Action(id=DENY, label="Leave it out", key="n", text_prompt=_NOTE),
        ),
    )


def _question(call: PreparedCall) -> str:
    if call.access.tool == "Bash":
        return "Run this command?"
    if call.tool.name.startswith("mcp__"):
        server, _, tool = call.tool.name.removeprefix("mcp__").partition("__")
        return f"Use {tool} of the MCP server {server}?"
    return f"{call.tool.name} {call.title}".strip() + "?"


def _with_folder(call: PreparedCall, text: str) -> str:
    workspace, folder = call.context.workspace, call.context.shell.cwd
    if call.tool.name != "Bash" or folder == workspace.root:
        return text
    return f"{text} It runs in {workspace.display(folder)}."
