"""Runs the hooks of an event, one after another."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from zengine_lsp.config.extension_settings import Hook
from zengine_lsp.extensions.hooks.events import Occasion, Session
from zengine_lsp.extensions.hooks.outcome import Outcome, outcome_of
from zengine_lsp.extensions.hooks.process import HookError, run_hook
from zengine_lsp.workspace.shell import Shell

_LONGEST_NAME = 60


class HookRunner:
    """Hooks get a shell of their own: no sandbox holds it, and it stays in the project's root."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._shell = Shell(root, {})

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
        self._shell.environment = {**environment, **variables}
        outcome = Outcome()
        for hook in hooks:
            if not (occasion.calls_for(hook) and applies(hook, occasion)):
                continue
            outcome = outcome.then(await self._run_one(hook, occasion, session))
            if outcome.ends_chain:
                break
            if outcome.updated_input is not None:
                fields = occasion.fields | {"tool_input": outcome.updated_input}
                occasion = replace(occasion, fields=fields)
        return outcome

    async def aclose(self) -> None:
        await self._shell.aclose()

    async def _run_one(self, hook: Hook, occasion: Occasion, session: Session) -> Outcome:
        command = " ".join(hook.command.split())
        cut = "…" if len(command) > _LONGEST_NAME else ""
        name = f"The {occasion.event} hook `{command[:_LONGEST_NAME]}{cut}`"
        try:
            ended = await run_hook(hook, occasion.payload(session), self._shell)
        except HookError as error:
            return Outcome(warnings=(f"{name} {error}",))
        outcome = outcome_of(occasion.event, name, ended)
        if outcome.updated_input is None:
            return outcome
        # Hooks often send back only the arguments that they changed.
        return replace(outcome, updated_input=occasion.fields["tool_input"] | outcome.updated_input)
