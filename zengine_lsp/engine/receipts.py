"""The chips of a receipt: outcome, badge, checks, time, tokens and cost."""

from zengine_lsp.engine.state import Tally
from zengine_lsp.engine.wording import duration, money, tokens
from zengine_lsp.protocol.items import Badge, Chip, Outcome, Tone
from zengine_lsp.store.check_records import CheckRan
from zengine_lsp.verify.badge import Judgement, latest_runs
from zengine_lsp.verify.wording import result_of

BADGE_LABELS: dict[Badge, str] = {
    "verified": "Verified",
    "failed": "Failed",
    "unverified": "Unverified",
    "notApplicable": "Not applicable",
}
CLAIMED = "Claimed, not checked"

_BADGE_TONES: dict[Badge, Tone] = {
    "verified": "good",
    "failed": "error",
    "unverified": "warning",
    "notApplicable": "neutral",
}
_OUTCOME_TONES: dict[Outcome, Tone] = {
    "completed": "good",
    "failed": "error",
    "stopped": "warning",
    "cancelled": "neutral",
    "interrupted": "neutral",
}


def receipt_chips(
    outcome: Outcome, judgement: Judgement | None, tally: Tally, seconds: float | None
) -> tuple[Chip, ...]:
    """With no judgement, verification is off."""
    has_failed_check = judgement is not None and judgement.badge == "failed"
    tone = "neutral" if has_failed_check and outcome == "completed" else _OUTCOME_TONES[outcome]
    chips = [Chip(text=outcome.capitalize(), tone=tone)]
    # Below a plain answer, "Not applicable" would only puzzle.
    if judgement is not None and (judgement.badge != "notApplicable" or tally.runs):
        badge = judgement.badge
        chips.append(
            Chip(text=BADGE_LABELS[badge], tone=_BADGE_TONES[badge], tooltip=judgement.reason)
        )
        if judgement.claim is not None:
            chips.append(Chip(text=CLAIMED, tone="warning", tooltip=judgement.claim))
        chips += map(_check_chip, latest_runs(tally.runs))
    if seconds is not None:
        chips.append(Chip(text=duration(seconds)))
    usage = tally.usage
    if usage.prompt_tokens or usage.output_tokens:
        cached = tokens(usage.cache_read_tokens) if usage.cache_read_tokens else "None"
        chips.append(
            Chip(
                text=f"{tokens(usage.prompt_tokens)} in, {tokens(usage.output_tokens)} out",
                tooltip=f"{cached} of the input came from the cache.",
            )
        )
    if usage.cost_usd is not None:
        chips.append(Chip(text=money(usage.cost_usd)))
    return tuple(chips)


def _check_chip(run: CheckRan) -> Chip:
    """A pass is not green: only the badge says whether it still holds."""
    ending = "was stopped" if run.exit_code is None else f"exited with {run.exit_code}"
    tooltip = f"`{run.command}` {ending} after {duration(run.seconds)}."
    if run.flaw is not None and run.exit_code is not None:
        tooltip += f" It does not count, as {run.flaw}."
    tone: Tone = "error" if run.has_failed else "neutral"
    return Chip(text=f"{run.name}: {result_of(run)}", tone=tone, tooltip=tooltip)
