"""`/plan` and `/draft`."""

from zengine_lsp.engine.commands.command import ChatControls, print_output, require_idle
from zengine_lsp.engine.plan.editing import create_plan_file
from zengine_lsp.engine.scopes.chat import Desk
from zengine_lsp.planning.plan import effect_of
from zengine_lsp.protocol.events import PlanPaused
from zengine_lsp.store.records import Chosen
from zengine_lsp.text.markdown import code_span, fenced
from zengine_lsp.workspace.errors import WorkspaceError


async def plan(chat: ChatControls, argument: str) -> None:
    desk = chat.desk
    if argument == "pause":
        chat.pause()
    elif argument == "resume":
        await chat.resume()
    elif argument:
        review = {"review on": True, "review off": False}.get(argument, not desk.state.review)
        chat.choose(Chosen(review=review))
        effect = "on: the plan opens before every step" if review else "off"
        desk.recorder.notice(f"Plan review is {effect}.")
    else:
        print_output(desk, await _plan_report(desk))


async def _plan_report(desk: Desk) -> str:
    steps = [
        f"{place}. {step.label} ({code_span(effect_of(step))}): {step.status}"
        for place, step in enumerate(desk.state.steps, 1)
    ]
    report = "**Plan**\n\n" + "\n".join(steps) if steps else "There is no plan yet."
    if desk.state.draft is None:
        return report
    try:
        draft = (await desk.workspace.read(desk.state.draft)).text.strip()
    except WorkspaceError as error:
        draft = str(error)
    return f"{report}\n\n**Draft for your next request**\n\n{fenced(draft or '(no steps)')}"


async def draft(chat: ChatControls, argument: str) -> None:
    desk = chat.desk
    if argument == "clear":
        chat.use_draft(None)
        desk.recorder.notice("The draft is discarded.", keep=False)
        return
    require_idle(desk, "draft", "To edit this turn's plan: /plan pause.")
    path = desk.state.draft
    if path is None or not path.exists():
        path = create_plan_file(desk, "draft", ())
        chat.use_draft(path)
    desk.recorder.notice(
        "Write one step a line, such as `Run the tests :: Bash pytest`. Then type your request.",
        keep=False,
    )
    desk.recorder.show(PlanPaused(uri=path.as_uri()))
