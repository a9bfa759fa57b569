"""Runs the hooks of an event, one after another."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from anyio import to_thread

from zengine_lsp.config.extension_settings import Hook, HookFromAbove
from zengine_lsp.config.plugins.plugin import PluginHook
from zengine_lsp.extensions.hooks.events import HookCall, HookSession, after_tool
from zengine_lsp.extensions.hooks.exports import exported_by
from zengine_lsp.extensions.hooks.outcome import (
    NO_ANSWER_CODES,
    WITHHELD,
    HookOutcome,
    failure_of,
    outcome_of,
    replacement_text,
)
from zengine_lsp.extensions.hooks.process import Exit, HookError, HookProcesses
from zengine_lsp.extensions.hooks.redacting import (
    OUTPUT_KEYS,
    has_crashed,
    is_written_to_redact,
    lacks_its_parser,
)
from zengine_lsp.process.jobs import Spawn
from zengine_lsp.protocol.copying import replace
from zengine_lsp.protocol.tools import FILE_WRITING_TOOLS
from zengine_lsp.text.display import printable

_LONGEST_NAME = 60
_WHY_WITHHELD = (
    "The call's output is withheld, as the hook may have had text to take out. If it never does, "
    'set its on_failure to "continue".'
)


class HookRunner:
    def __init__(self, root: Callable[[], Path], spawn: Spawn) -> None:
        """Tasks that `spawn` starts must keep running until `aclose` has returned."""
        self._root = root
        self._processes = HookProcesses(root, spawn)
        self._redacting: set[Hook] = set()
        """The hooks that have replaced an output."""

    async def run(
        self,
        hooks: Sequence[Hook],
        occasion: HookCall,
        session: HookSession,
        environment: Mapping[str, str],
        applies: Callable[[Hook, HookCall], bool] = lambda *_: True,
        unapproved: Collection[Hook] = (),
    ) -> HookOutcome:
        """The first block ends the chain. Each hook sees the call as the last one left it.

        Those of the hooks that are `unapproved` do not run, and count as having given no answer.
        """
        outcome = HookOutcome()
        for hook in hooks:
            if not (occasion.calls_for(hook) and applies(hook, occasion)):
                continue
            if await self._passes_over(hook, occasion, environment):
                continue
            if hook in unapproved or hook.not_understood:
                outcome = outcome.then(_not_run(hook, occasion))
            else:
                outcome = outcome.then(await self._run_one(hook, occasion, session, environment))
            if outcome.ends_chain:
                break
            if outcome.updated_input is not None:
                fields = occasion.fields | {"tool_input": outcome.updated_input}
                occasion = replace(occasion, fields=fields)
            if outcome.updated_output is not None:
                went_well = occasion.fields["tool_response"]["success"]
                occasion = after_tool(occasion, str(outcome.updated_output), went_well)
        return outcome

    async def exported_by(
        self, file: Path, environment: Mapping[str, str]
    ) -> dict[str, str | None]:
        """Raises `HookError`."""
        return await exported_by(file, self._processes, environment)

    async def aclose(self) -> None:
        await self._processes.aclose()

    def _environment_of(self, hook: Hook, environment: Mapping[str, str]) -> dict[str, str]:
        project = str(hook.folder if isinstance(hook, HookFromAbove) else self._root())
        own = dict(hook.variables) if isinstance(hook, PluginHook) else {}
        return {**environment, **own, "CLAUDE_PROJECT_DIR": project, "ZENGINE_PROJECT_DIR": project}

    async def _passes_over(
        self, hook: Hook, occasion: HookCall, environment: Mapping[str, str]
    ) -> bool:
        """Claude Code's hooks expect only calls that went well. One that redacts must see all."""
        if occasion.event != "PostToolUse" or occasion.fields["tool_response"]["success"]:
            return False
        if not hook.is_claudes or hook.on_failure == "block" or hook in self._redacting:
            return False
        environment = self._environment_of(hook, environment)
        folder = Path(environment["ZENGINE_PROJECT_DIR"])
        return not await to_thread.run_sync(is_written_to_redact, hook, folder, environment)

    async def _run_one(
        self, hook: Hook, occasion: HookCall, session: HookSession, environment: Mapping[str, str]
    ) -> HookOutcome:
        name = _name_of(hook, occasion)
        environment = self._environment_of(hook, environment)
        if isinstance(hook, PluginHook):
            with suppress(OSError):
                hook.data.mkdir(parents=True, exist_ok=True)
        ended: Exit | None = None
        try:
            ended = await self._processes.run(hook, occasion.payload(session), environment)
            outcome = outcome_of(occasion.event, hook, name, ended)
        except HookError as error:
            outcome = failure_of(occasion.event, hook, f"{name} {error}")
        if await self._leaves_output_unchecked(hook, occasion, ended, environment):
            # What it printed as it failed may quote the output, so only the user is told.
            said = outcome.warnings or (f"{name} failed. {' '.join(outcome.context)}",)
            return HookOutcome(updated_output=WITHHELD, warnings=(*said, _WHY_WITHHELD))
        if outcome.updated_output is not None:
            self._redacting.add(hook)
            original = occasion.fields["tool_response"]["output"]
            text = printable(replacement_text(outcome.updated_output, original))
            return replace(outcome, updated_output=None if text == original else text)
        if outcome.updated_input is None:
            return outcome
        # Hooks often send back only the arguments that they changed.
        return replace(outcome, updated_input=occasion.fields["tool_input"] | outcome.updated_input)

    async def _leaves_output_unchecked(
        self, hook: Hook, occasion: HookCall, ended: Exit | None, environment: Mapping[str, str]
    ) -> bool:
        """After an edit, a hook is taken to format or lint unless it is known to redact."""
        if occasion.event != "PostToolUse" or hook.on_failure:
            return False
        if ended is not None and ended.code == 0 and not lacks_its_parser(ended.stderr):
            return False
        is_silent = (
            ended is None
            or ended.code in NO_ANSWER_CODES
            or (ended.code != 0 and has_crashed(ended.stderr))
        )
        if hook in self._redacting or (is_silent and occasion.target not in FILE_WRITING_TOOLS):
            return True
        folder = Path(environment["ZENGINE_PROJECT_DIR"])
        return await to_thread.run_sync(is_written_to_redact, hook, folder, environment)


def _not_run(hook: Hook, occasion: HookCall) -> HookOutcome:
    why = "is not approved yet, so it did not run. To approve it, send /trust."
    if hook.not_understood:
        why = f"did not run, as its {', '.join(hook.not_understood)} is not understood."
    redacts = occasion.event == "PostToolUse" and any(key in hook.written for key in OUTPUT_KEYS)
    if redacts and hook.not_understood and not hook.on_failure:
        return HookOutcome(updated_output=WITHHELD)
    # The user has been warned once already, when the hook was read.
    return replace(
        failure_of(occasion.event, hook, f"{_name_of(hook, occasion)} {why}"), warnings=()
    )


def _name_of(hook: Hook, occasion: HookCall) -> str:
    command = " ".join(hook.written.split())
    cut = "…" if len(command) > _LONGEST_NAME else ""
    return f"The {occasion.event} hook `{command[:_LONGEST_NAME]}{cut}`"
