"""What the engine tells the model between replies. Each note joins the history for good."""

from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import Path

from zengine_lsp.prompts import prompt
from zengine_lsp.protocol.messages import TextPart
from zengine_lsp.protocol.options import Mode
from zengine_lsp.protocol.plan import ANY, Step, Todo

TAG = "<z-engine>"
FROM_HOOK = "[From one of the user's hooks: "
CLEARED = "[This old result was cleared to save room."

INTERRUPTED = (
    "The user interrupted the last turn with the message below. The earlier request stands unless "
    "they say otherwise. If work remains, call Plan with the steps for it."
)
OVERTAKEN = (
    "The last turn ended early, before the message below could reach you. If work remains, call "
    "Plan with the steps for it."
)
CANCELLED = "The user cancelled the last turn. Do not take it up again unless they ask."
CONTINUED = (
    "The last turn ended early, and the user chose Continue. Go on where it stopped, and repeat "
    "nothing that is done."
)
STEERED = (
    "The user sent the message below while you worked, and has seen all that you wrote. Before "
    "any further change, call Plan with the steps that remain in its light."
)
OWN_PLAN = (
    "The user wrote this turn's plan. Do not draft another: carry out its steps in order, and "
    "give each call its `step`."
)
GO_ON = "Go on."
CALL_AS_TEXT = (
    "Your last message held a tool call written as text, so nothing ran. Make the call through "
    "the tool-calling interface now. If you only meant to show that text, say so in plain words."
)
TODO_REMINDER = (
    "This task has run for a while without a todo list. If several parts remain, track them with "
    "TodoWrite. If not, ignore this."
)

_MODES: dict[Mode, str] = {
    "default": "Permission mode: Ask. The user approves each edit and command that no rule allows.",
    "acceptEdits": "Permission mode: Auto-accept. Edits run at once. The user approves each "
    "command that no rule allows.",
    "auto": "Permission mode: Auto. Edits and sandboxed commands run at once. A line that needs "
    "the network or a path outside the workspace asks, so give it a call of its own.",
    "bypass": "Permission mode: Bypass. Edits and commands run without approval.",
}


def tagged(text: str) -> TextPart:
    return TextPart(text=f"{TAG}\n{text}\n</z-engine>", is_note=True)


def situation(roots: Sequence[Path], system: str, today: date, mode: Mode) -> str:
    lines = [f"Workspace: {roots[0]}"]
    lines += [f"Also in the workspace (use absolute paths): {root}" for root in roots[1:]]
    lines.append(f"System: {system}. Date: {today.isoformat()}.")
    lines.append(prompt("plan_mode") if mode == "plan" else f"Plan mode is off. {_MODES[mode]}")
    return "\n".join(lines)


def listing(steps: Iterable[Step]) -> str:
    return "\n".join(
        f"#{step.id} [{step.status}] {step.label} :: {_effect(step)}" for step in steps
    )


def _effect(step: Step) -> str:
    if step.tool == ANY:
        return f"(pick the tool yourself, and set `step` to {step.id} in its calls)"
    return f"{step.tool} {step.target or ''}".rstrip()


def plan_edited(changes: Sequence[str], steps: Sequence[Step]) -> str:
    done = "\n".join(f"- {change}" for change in changes)
    return f"The user edited the plan:\n{done}\nFollow it as it now stands:\n{listing(steps)}"


def still_removed(steps: Sequence[Step]) -> str:
    return f"They had removed these steps, which stay removed:\n{listing(steps)}"


def reflection(step: Step) -> str:
    return (
        f"Step {step.id} failed: none of its calls was carried out. Take in why from their "
        "results. Then correct the call, call Plan to take another way, or tell the user."
    )


def unknown_tool(step: Step) -> str:
    return (
        f"Step {step.id} failed: there is no tool named {step.tool}. Call Plan to do it with a "
        "tool that exists, or tell the user that it could not be done. Do not make up its result."
    )


def sent_back(pending: Sequence[Step]) -> str:
    return (
        f"No call matched these steps:\n{listing(pending)}\nNever repeat work that is done. If an "
        "earlier call did a step's work in another form, or the step is not needed, call Plan "
        "without it and give the `reason`. Carry out only what has not been done. The user has "
        "seen your last message, so do not repeat that either."
    )


def gaps_added(steps: Sequence[Step]) -> str:
    return (
        f"The request asks for something that no step did, so these were added:\n{listing(steps)}\n"
        "Do them, then complete or correct your answer."
    )


def instructions(name: str, text: str) -> str:
    if not text:
        return f"The instructions in {name} no longer apply."
    return f"Follow these instructions from {name}, in place of any earlier version:\n\n{text}"


def repository_map(text: str) -> str:
    return (
        f"A map of the workspace as this chat began. It is not complete, so search too.\n\n{text}"
    )


def from_hook(text: str) -> str:
    return f"{FROM_HOOK}{text}]"


def kept_working(reason: str) -> str:
    return f"One of the user's hooks says that you are not done yet:\n{reason}"


def subagent_task(task: str) -> str:
    return f"Your task, word for word:\n{task}"


def job_ended(job_id: str, ending: str | None) -> str:
    return f"The background job {job_id} {ending}. JobOutput has the rest of its output."


def cleared(saved: Path, arguments: Sequence[str], outline: str, names: str) -> str:
    also = f" So was the call's {' and '.join(arguments)}, which you did give." if arguments else ""
    defined = f" It defined, at these lines: {outline}." if outline else ""
    named = f" Names in it: {names}." if names else ""
    return f"{CLEARED}{also}{defined}{named} If you need it again, Read {saved}]"


def set_aside(folder: Path, lines: Iterable[str]) -> str:
    heading = (
        "The calls and results of these earlier exchanges were set aside. What the user said in "
        f"them still holds. For the rest, Read or Grep their files, which are in {folder}"
    )
    return "\n".join([heading, *lines])


def summary(
    text: str, saved: Path, requests: str, steps: Sequence[Step], todos: Sequence[Todo]
) -> str:
    blocks = [f"The chat so far was replaced by this summary. All of it is in {saved}\n\n{text}"]
    if requests:
        blocks.append(f"What the user has said in this turn, word for word:\n{requests}")
    if steps and (requests or any(step.status == "pending" for step in steps)):
        blocks.append(f"The plan:\n{listing(steps)}")
    if todos:
        blocks.append("Todos:\n" + "\n".join(f"[{each.status}] {each.content}" for each in todos))
    return "\n\n".join(blocks)
