"""Holds a trusted project's settings to what the user has approved."""

import json
from pathlib import Path

from msgspec import Struct, field

from zengine_lsp.config.checking import Values
from zengine_lsp.config.folders import Folders
from zengine_lsp.config.layers import (
    Layer,
    is_users_own,
)
from zengine_lsp.config.merging import merged
from zengine_lsp.config.project.guards import Guard, gone_from
from zengine_lsp.config.project.programs import (
    Program,
    guarding_hook,
    hooks_above,
    only_with,
    programs_in,
    removal_program,
    sandbox_program,
)
from zengine_lsp.config.project.sandbox import held_at, loosens, sandbox_in, without_sandbox
from zengine_lsp.config.trust import Approvals, approvals_of, record_guards
from zengine_lsp.protocol.copying import replace


def approved_layers(
    layers: list[Layer], root: Path, approvals: Approvals
) -> tuple[list[Layer], list[Program]]:
    """The layers with only the programs that are approved, and those that wait for an answer."""
    present = [program for layer in layers for program in programs_in(layer, root)]
    if not all(map(approvals.allows, present)):
        layers = [only_with(layer, root, approvals.allows) for layer in layers]
    shared = [layer for layer in layers if not is_users_own(layer)]
    if loosens(approvals.sandbox, sandbox := sandbox_in(shared)):
        present.append(sandbox_program(sandbox, root))
        rest = (without_sandbox(layer) if layer in shared else layer for layer in layers)
        layers = [held_at(approvals.sandbox, shared), *rest]
    return layers, approvals.waiting_among(present)


def record_what_tightens(
    layers: list[Layer], root: Path, approvals: Approvals, folders: Folders
) -> None:
    """What applies at once, as it only tightens, must not go again unasked."""
    sandbox = json.loads(json.dumps(sandbox_in([it for it in layers if not is_users_own(it)])))
    is_stricter = sandbox != approvals.sandbox and not loosens(approvals.sandbox, sandbox)
    if is_stricter or approvals.unrecorded_guards(root):
        record_guards(root, folders, sandbox if is_stricter else None)


class RemovedGuards(Struct):
    """The guards that a trusted project has dropped, and that the user has not let go."""

    held: list[Guard] = field(default_factory=list)
    hooks: Values = field(default_factory=dict)
    waiting: list[Program] = field(default_factory=list)


def removed_guards(root: Path, approvals: Approvals | None, runs_in: Path | None) -> RemovedGuards:
    removed = RemovedGuards()
    if approvals is None or not approvals.guards:
        return removed
    for guard in gone_from(root, approvals.guards):
        removal, hook = removal_program(guard, root), guarding_hook(guard, root, runs_in)
        if hook is None:
            removed.held.append(guard)
        elif approvals.allows(hook):
            removed.hooks = merged(removed.hooks, {guard.key: (hook.hook,)})
        else:
            # Its script has changed or gone, so it cannot run, and counts as giving no answer.
            removal = replace(removal, event=hook.event, hook=hook.hook, replaces=True)
        if approvals.awaits(removal):
            removed.waiting.append(removal)
    return removed


class HooksAbove(Struct):
    running: Values = field(default_factory=dict)
    waiting: list[Program] = field(default_factory=list)
    withheld: list[str] = field(default_factory=list)


def approved_hooks_above(root: Path, folders: Folders | None) -> HooksAbove:
    """The user's answer counts whether it was given in `root` or in the hook's own folder.

    With no `folders`, nothing is trusted.
    """
    above = HooksAbove()
    for program, hook in hooks_above(root):
        places = (root, hook.folder)
        answers = {it: own for it in places if folders and (own := approvals_of(it, folders))}
        if not answers:
            above.withheld.append(program.key)
        elif hook.not_understood or any(each.allows(program) for each in answers.values()):
            above.running = merged(above.running, {("hooks", str(program.event)): (hook,)})
        elif all(each.awaits(program) for each in answers.values()):
            above.waiting.append(replace(program, root=next(iter(answers))))
    return above
