"""Puts views to one feature as the dispatcher does, with the configured decision model."""

import json
from pathlib import Path

import anyio

from zengine_lsp.cli.decisions.model import with_decision_model
from zengine_lsp.decisions.evaluation.case_lines import TEST_CASES, Case, read_labelled
from zengine_lsp.decisions.seams.calls import CallView
from zengine_lsp.protocol.access import Access, PathUse
from zengine_lsp.protocol.tools import FILE_WRITING_TOOLS, tool_info
from zengine_lsp.tools.shell.access import shell_access

_ROOT = Path("/project")


class PatientOracle:
    """It has no deadline, so that a busy machine does not change a result."""

    is_local = True

    def __init__(self, model):
        self.settings = model.settings.decisions
        self._model = model

    async def ask(self, question, /, **state):
        return await self._model.ask(Case(question, state, None))

    async def ask_each(self, question, states):
        return [await self.ask(question, **state) for state in states]


def measure(work):
    async def with_oracle(model):
        await work(PatientOracle(model))
        return 0

    anyio.run(with_decision_model, with_oracle)


def cases_of(question, folder=None):
    return read_labelled(Path(folder or TEST_CASES, f"{question}.jsonl"))


def call_view(tool, given, request="", root=_ROOT):
    """`given` is a command, or a path with the new text below it, or JSON, or a title."""
    title, _, text = given.partition("\n")
    if tool == "Bash":
        arguments, access = {"command": given}, shell_access(given, root)
    elif tool in FILE_WRITING_TOOLS:
        arguments = {"file_path": title, "content": text}
        access = Access(tool, "change", writes=(PathUse(root / title, root / title),))
    else:
        arguments = _arguments(given)
        access = Access(tool, tool_info(tool).effect)
    return CallView(
        turn_id="turn",
        agent="",
        words=(request,),
        earlier=(),
        agent_last="",
        tool=tool,
        title=title,
        arguments=arguments,
        access=access,
        by_engine=False,
        is_own_check=False,
    )


def _arguments(given):
    try:
        return dict(json.loads(given, strict=False))
    except (ValueError, TypeError):
        return {"target": given}


def show(what, outcomes):
    print(
        f"{what}: {sum(outcomes)} of {len(outcomes)} ({sum(outcomes) / (len(outcomes) or 1):.1%})"
    )
