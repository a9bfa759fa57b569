"""Leaves the routine parts out of a long output.

A rule finds failures as well as the model does, so the model is asked only if there is none.
"""

from anyio import to_thread

from zengine_lsp.decisions.feature import DecisionModel, Feature, at
from zengine_lsp.decisions.pacing import Pace
from zengine_lsp.decisions.questions import OUTPUT_RELEVANT
from zengine_lsp.decisions.seams.relevance import LONG_OUTPUT, Excerpt, LongOutput
from zengine_lsp.process.logs.layout import Verdicts, excerpt_of

_FEWEST_WINDOWS = 4
_MOST_ASKED = 24
_FEWEST_ASKED = 4


class OutputTrim(Feature):
    @at(LONG_OUTPUT)
    async def trim(self, output: LongOutput, oracle: DecisionModel) -> Excerpt | None:
        log = output.log
        if log.full_windows < _FEWEST_WINDOWS:
            return None
        verdicts = Verdicts() if log.has_failure else await _judged(output, oracle)
        if verdicts is None:
            return None
        text, count = await to_thread.run_sync(
            excerpt_of, log, verdicts, output.saved, output.budget
        )
        return Excerpt(summary=f"keep {count:,} of {len(log.lines):,} lines", text=text)


async def _judged(output: LongOutput, oracle: DecisionModel) -> Verdicts | None:
    log = output.log
    middle = sorted(log.windows[1:-1], key=lambda window: window.weight, reverse=True)
    if len(middle) > _MOST_ASKED:
        # Where not all can be asked about, routine windows are passed over.
        telling = sum(bool(window.telling) for window in middle)
        middle = middle[: min(max(telling, _FEWEST_ASKED), _MOST_ASKED)]
    states = [{"excerpt": log.digest(each), "request": output.request} for each in middle]
    answered = list(zip(middle, await Pace(oracle).ask(OUTPUT_RELEVANT, states), strict=False))
    if not any(answer.label for _, answer in answered):
        return None
    return Verdicts(
        relevant=[window for window, answer in answered if answer.is_yes],
        unsure=[window for window, answer in answered if answer.label is None],
        ruled_out=[window for window, answer in answered if answer.is_no],
    )
