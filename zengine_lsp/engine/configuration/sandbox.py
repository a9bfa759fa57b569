"""Makes the sandbox that the settings ask for, or says why there is none."""

import os
from functools import cache
from pathlib import Path

from zengine_lsp.config.extension_settings import SandboxSettings
from zengine_lsp.engine.configuration.project import ProjectSetup
from zengine_lsp.process.sandbox import Confiner, Guarded, Limits, Sandbox, find_confiner
from zengine_lsp.system.facts import temporary_folders
from zengine_lsp.system.paths import real_path


def sandbox_for(project: ProjectSetup, settings: SandboxSettings) -> Sandbox | None:
    """None where it is off or not available."""
    confiner = _confiner(project) if settings.enabled else None
    if not isinstance(confiner, Confiner):
        return None
    root, folders = project.workspace.root, project.folders
    temporary = temporary_folders(project.environment)
    limits = Limits(
        guarded=Guarded(project.workspace.roots, (folders.config, folders.data)),
        temporary=tuple(_real(folder, root) for folder in temporary),
        writable=tuple(_real(folder, root) for folder in settings.writable),
        # The user's settings may hold keys.
        hidden=(_real(folders.config, root),),
        network=settings.network,
    )
    return Sandbox(confiner, limits, settings.auto_allow)


def sandbox_problem(project: ProjectSetup, settings: SandboxSettings) -> str | None:
    """What to tell a user who has turned on a sandbox that cannot run."""
    why = why_no_sandbox(project, settings)
    return why and f"Commands are not sandboxed, so they ask in every mode: {why}."


def why_no_sandbox(project: ProjectSetup, settings: SandboxSettings) -> str | None:
    """None if it is off, or works."""
    confiner = _confiner(project) if settings.enabled else None
    return confiner if isinstance(confiner, str) else None


def confiner_at_hand(project: ProjectSetup) -> Confiner | None:
    """A sandbox program that works here, whether or not the sandbox is on. It blocks."""
    confiner = _confiner(project)
    return confiner if isinstance(confiner, Confiner) else None


def _confiner(project: ProjectSetup) -> Confiner | str:
    return _probed(project.environment.get("PATH", os.defpath))


@cache
def _probed(search_path: str) -> Confiner | str:
    """The one probe blocks, since no command may be judged before its answer is known."""
    return find_confiner(search_path)


def _real(folder: str | Path, root: Path) -> Path:
    return real_path(root / os.path.expanduser(folder))  # noqa: PTH111
