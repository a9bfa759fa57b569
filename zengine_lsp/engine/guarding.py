"""Runs a command under the turn's vetoes, and discloses what had to be put back."""

from collections.abc import Callable
from dataclasses import replace

from zengine_lsp.engine.course import Course
from zengine_lsp.engine.prepared import Prepared
from zengine_lsp.engine.revoked import PutBack, RevokedFiles
from zengine_lsp.planning.plan import Plan
from zengine_lsp.protocol.items import Incident
from zengine_lsp.tools.bash import BashArguments
from zengine_lsp.tools.tool import ToolError, ToolOutput

_MOST_TOLD = 20


async def run_guarded(course: Course, plan: Callable[[], Plan], call: Prepared) -> ToolOutput:
    is_job = isinstance(call.arguments, BashArguments) and call.arguments.run_in_background
    if is_job and any(veto.paths or veto.every_write for veto in plan().vetoes):
        raise ToolError(
            "Not run: the user revoked changes to files, and a job could make them unseen. "
            "Run it in the foreground."
        )
    guard = RevokedFiles(course.ground, course.desk.workspace.roots)
    course.desk.vetoes.guards[guard] = plan
    try:
        await guard.keep(plan())
        output = await call.tool.run(call.arguments, call.context)
    finally:
        del course.desk.vetoes.guards[guard]
        restored = await guard.put_back(course.desk.folder.new_artifact)
        disclosures = [_disclose(course, each) for each in restored]
    return replace(output, text="\n".join([output.text, *disclosures[:_MOST_TOLD]]))


def _disclose(course: Course, restored: PutBack) -> str:
    """Add the incident, and return what the model is told."""
    name = course.desk.workspace.display(restored.path)
    undone = "removed" if restored.is_new else "put back"
    fate = f"could not be {undone}: {restored.failure}" if restored.failure else f"was {undone}"
    kept = f" The other version is kept at {restored.displaced}." if restored.displaced else ""
    text = f"A command changed {name}, which you had revoked. It {fate}.{kept}"
    course.incidents.append(Incident(text=text, kind="refused"))
    return f"[The user revoked changes to {name}. This command changed it, and it {fate}.]"
