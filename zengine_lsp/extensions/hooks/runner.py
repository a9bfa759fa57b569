"""Runs the hooks of an event, one after another."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from zengine_lsp.config.extension_settings import Hook
from zengine_lsp.extensions.hooks.events import Occasion, Session
from zengine_lsp.extensions.hooks.outcome import Outcome, outcome_of
from zengine_lsp.extensions.hooks.process import HookError, HookProcesses
from zengine_lsp.workspace.jobs import Spawn

_LONGEST_NAME = 60


class HookRunner:
    def __init__(self, root: Path, spawn: Spawn) -> None:
        """What `spawn` starts must be let run until `aclose` has returned."""
        self._root = root
        self._processes = HookProcesses(root, spawn)

    async def run(
        self,
        hooks: Sequence[Hook],
        occasion: Occasion,
        session: Session,
        environment: Mapping[str, str],
        applies: Callable[[Hook, Occasion], bool] = lambda *_: True,
    ) -> Outcome:
        """The first block ends the chain. Each hook sees the input as the last one left it."""
        project = str(self._root)
        variables = {"CLAUDE_PROJECT_DIR": project, "ZENGINE_PROJECT_DIR": project}
        environment = {**environment, **variables}
        outcome = Outcome()
        for hook in hooks:
            if not (occasion.calls_for(hook) and applies(hook, occasion)):
                continue
            outcome = outcome.then(await self._run_one(hook, occasion, session, environment))
            if outcome.ends_chain:
                break
            if outcome.updated_input is not None:
                fields = occasion.fields | {"tool_input": outcome.updated_input}
                occasion = replace(occasion, fields=fields)
        return outcome

    async def aclose(self) -> None:
        await self._processes.aclose()

    async def _run_one(
        self, hook: Hook, occasion: Occasion, session: Session, environment: Mapping[str, str]
    ) -> Outcome:
        command = " ".join(hook.command.split())
        cut = "…" if len(command) > _LONGEST_NAME else ""
        name = f"The {occasion.event} hook `{command[:_LONGEST_NAME]}{cut}`"
        try:
            ended = await self._processes.run(hook, occasion.payload(session), environment)
        except HookError as error:
            return Outcome(warnings=(f"{name} {error}",))
        outcome = outcome_of(occasion.event, name, ended)
        if outcome.updated_input is None:
            return outcome
        # Hooks often send back only the arguments that they changed.
        return replace(outcome, updated_input=occasion.fields["tool_input"] | outcome.updated_input)
