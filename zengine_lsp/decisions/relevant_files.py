"""Asks the decision model which files a message is about."""

from pathlib import Path

from zengine_lsp.decisions.answers import Answer
from zengine_lsp.decisions.feature import DecisionModel
from zengine_lsp.decisions.file_cues import FileCandidate
from zengine_lsp.decisions.questions import FILE_RELEVANT
from zengine_lsp.decisions.seams.turn_start import Files


async def relevant_files(files: Files, oracle: DecisionModel) -> list[Path]:
    """Returns the files that the model finds relevant, the most confident answer first."""
    return [path for path, answer in await judged_files(files, oracle) if answer.is_yes]


async def judged_files(files: Files, oracle: DecisionModel) -> list[tuple[Path, Answer]]:
    found: tuple[FileCandidate, ...] = ()
    with oracle.in_time():
        found = await files.candidates()
    answers = await oracle.ask_each(FILE_RELEVANT, [each.state for each in found])
    ranked = sorted(zip(found, answers, strict=True), key=lambda pair: -pair[1].confidence)
    return [(candidate.path, answer) for candidate, answer in ranked]
