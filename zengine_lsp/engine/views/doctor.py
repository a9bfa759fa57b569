"""What `/doctor` and `zengine doctor` report: what is set up, what is not, and the fix."""

import os
import platform
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import anyio
from msgspec import Struct

from zengine_lsp import __version__
from zengine_lsp.config.extension_settings import HOOK_EVENTS
from zengine_lsp.config.loading import Configuration
from zengine_lsp.decisions.readiness import readiness
from zengine_lsp.engine.configuration.sandbox import sandbox_problem
from zengine_lsp.engine.prompt.instruction_reader import InstructionReader
from zengine_lsp.engine.scopes.project import Project
from zengine_lsp.extensions.library import Library
from zengine_lsp.policy.permissions import may_read
from zengine_lsp.process.login_shell import LoginShell
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.copying import replace
from zengine_lsp.providers.port import ProviderError
from zengine_lsp.syntax.permission_rules import RuleError, parse_rule
from zengine_lsp.system.programs import find_program
from zengine_lsp.text.wording import counted

_MODEL_SECONDS = 10


class DoctorFinding(Struct, frozen=True):
    level: Literal["ok", "warn", "FAIL"]
    """`FAIL` keeps a turn from running."""
    subject: str
    text: str


async def check_up(project: Project, reserved: frozenset[str]) -> list[DoctorFinding]:
    """`reserved` holds the names of the commands that no file can replace."""
    configuration = project.setup.load()
    library = await project.setup.load_library()
    configuration = replace(configuration, waiting=(*configuration.waiting, *library.waiting))
    await project.services.login.wait()
    return [
        DoctorFinding("ok", "Z Engine", f"{__version__}, on Python {platform.python_version()}"),
        await _model(project, configuration),
        await _decision_model(project, configuration),
        *_settings(project, configuration),
        _extensions(configuration, library),
        *_plugins(project, configuration),
        *_skipped(project, library, reserved),
        *_unsupported(project, configuration, library),
        *await _instructions(project, configuration),
        *_servers(project),
        *_sandbox(project, configuration),
        _storage(project.services.folders.data),
        *_programs(project.services.login),
    ]


def _extensions(configuration: Configuration, library: Library) -> DoctorFinding:
    settings = configuration.settings
    counts = (
        counted(sum(len(settings.hooks.of(event)) for event in HOOK_EVENTS), "hook"),
        counted(len(library.commands), "command"),
        counted(len(library.skills), "skill"),
        counted(sum(agent.path is not None for agent in library.agents), "subagent"),
        counted(sum(each.enabled for each in settings.mcp.servers.values()), "MCP server"),
    )
    return DoctorFinding("ok", "Yours", ", ".join(counts))


def _plugins(project: Project, configuration: Configuration) -> Iterator[DoctorFinding]:
    from zengine_lsp.extensions.unsupported import plugins_turned_off

    setup, plugins = project.setup, configuration.plugins
    if plugins:
        yield DoctorFinding("ok", "Plugins", ", ".join(plugin.id for plugin in plugins))
    if off := plugins_turned_off(setup.roots[0], plugins, setup.environment):
        yield DoctorFinding("ok", "Plugins", f"Installed, but not turned on: {', '.join(off)}")


def _unsupported(
    project: Project, configuration: Configuration, library: Library
) -> Iterator[DoctorFinding]:
    from zengine_lsp.extensions.unsupported import unsupported_parts

    parts = unsupported_parts(project.setup.roots[0], configuration, project.setup.environment)
    for each in dict.fromkeys((*parts, *library.ignored)):
        text = f"{project.workspace.display(each.path)}: {each.reason}"
        yield DoctorFinding("warn", "Ignored", text)


async def _instructions(project: Project, configuration: Configuration) -> list[DoctorFinding]:
    rules = project.setup.permissions(configuration.rules)
    warnings: list[str] = []
    reader = InstructionReader(
        project.setup, lambda it: may_read(it, rules), rules.places.protects_text, warnings.append
    )
    found = await reader.standing() | await reader.every_path_rule()
    names = ", ".join(map(project.workspace.display, found))
    used = [DoctorFinding("ok", "Context", f"Instructions from {names}")] if found else []
    return [*used, *(DoctorFinding("warn", "Context", text) for text in dict.fromkeys(warnings))]


def _servers(project: Project) -> Iterator[DoctorFinding]:
    for state in project.mcp.states:
        has_fault = state.phase in ("failed", "signedOut") or state.offers.skipped
        yield DoctorFinding("warn" if has_fault else "ok", "MCP", state.line)


def _sandbox(project: Project, configuration: Configuration) -> Iterator[DoctorFinding]:
    settings = configuration.settings.sandbox
    if (problem := sandbox_problem(project.setup, settings, is_auto=True)) is not None:
        is_wanted = settings.enabled or configuration.settings.permissions.mode == "auto"
        yield DoctorFinding("warn" if is_wanted else "ok", "Sandbox", problem)
    else:
        when = "On" if settings.enabled else "On in Auto mode"
        network = "with the network" if settings.network else "without the network"
        yield DoctorFinding("ok", "Sandbox", f"{when}, {network}.")


def _skipped(
    project: Project, library: Library, reserved: frozenset[str]
) -> Iterator[DoctorFinding]:
    shown = project.workspace.display
    for skipped in library.skipped:
        yield DoctorFinding("warn", "Skipped", f"{shown(skipped.path)}: {skipped.reason}")
    for guards in library.guards:
        name = shown(guards.path or Path())
        for sentence in guards.ignored:
            yield DoctorFinding("warn", "Skipped", f"{name}: {sentence}")
        if guards.doubt:
            yield DoctorFinding("warn", "Encoding", f"{name}: {guards.doubt}")
    for command in library.callable_by_user:
        place = shown(command.path) if command.path else command.name
        if command.name.lower() in reserved:
            reason = f"/{command.name} is built in, and cannot be replaced. Rename it."
            yield DoctorFinding("warn", "Skipped", f"{place}: {reason}")
        for rule in command.allowed_tools:
            try:
                parse_rule(rule)
            except RuleError as error:
                yield DoctorFinding("warn", "Skipped", f"{place}: {rule} in allowed-tools {error}.")


async def _model(project: Project, configuration: Configuration) -> DoctorFinding:
    try:
        connection = await project.services.connections.get(configuration.settings)
    except UserError as error:
        return DoctorFinding("FAIL", "Model", str(error))
    found = f"{connection.model} ({connection.description})"
    try:
        with anyio.fail_after(_MODEL_SECONDS):
            listed = await connection.models()
    except TimeoutError:
        return DoctorFinding("warn", "Model", f"{found}\nIt gave no answer in {_MODEL_SECONDS} s.")
    except ProviderError as error:
        level: Literal["warn", "FAIL"] = "FAIL" if error.kind == "auth" else "warn"
        return DoctorFinding(level, "Model", f"{found}\nIts models could not be listed. {error}")
    if listed and not any(name.startswith(connection.model) for name in listed):
        others = ", ".join(listed[:8])
        return DoctorFinding(
            "warn", "Model", f"{found}\nThe server does not list it. It has: {others}."
        )
    return DoctorFinding("ok", "Model", found)


async def _decision_model(project: Project, configuration: Configuration) -> DoctorFinding:
    found = await readiness(
        project.services.decisions, configuration.settings, project.services.folders.data
    )
    return DoctorFinding("ok" if found.is_fine else "warn", "Decisions", found.text)


def _settings(project: Project, configuration: Configuration) -> Iterator[DoctorFinding]:
    user_file = project.services.folders.config / "settings.toml"
    absent = "" if user_file.exists() else " (not there; the defaults apply)"
    yield DoctorFinding("ok", "Settings", f"{user_file}{absent}")
    for problem in configuration.problems:
        yield DoctorFinding("FAIL" if problem.blocking else "warn", "Settings", str(problem))
    mode = configuration.settings.permissions.mode
    yield DoctorFinding(
        "ok", "Rules", f"{counted(len(configuration.rules), 'rule')}, in {mode} mode"
    )
    for withheld in configuration.withheld:
        ignored = ", ".join(withheld.keys)
        yield DoctorFinding(
            "warn", "Trust", f"Ignored until you run `zengine trust` here: {ignored}."
        )
    if waiting := ", ".join(dict.fromkeys(each.key for each in configuration.waiting)):
        yield DoctorFinding(
            "warn", "Trust", f"New or changed, until you run `zengine trust`: {waiting}."
        )
    elif not configuration.withheld:
        trusted = (
            "trusted" if configuration.trusted else "not trusted, and sets nothing that needs it"
        )
        yield DoctorFinding("ok", "Trust", f"This folder is {trusted}.")


def _storage(folder: Path) -> DoctorFinding:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        return DoctorFinding("FAIL", "Chats", f"{folder}: {error.strerror}. Set ZENGINE_DATA_DIR.")
    return DoctorFinding("ok", "Chats", str(folder))


def _programs(login: LoginShell) -> Iterator[DoctorFinding]:
    if login.problem is not None:
        yield DoctorFinding("warn", "Shell", login.problem)
    for name, without in (
        ("bash", "Commands run in sh, if there is one."),
        ("rg", "Grep works without it, more slowly. Install ripgrep."),
    ):
        path = find_program(name, login.variables.get("PATH", os.defpath))
        yield (
            DoctorFinding("ok", name, path)
            if path
            else DoctorFinding("warn", name, f"Not found. {without}")
        )
