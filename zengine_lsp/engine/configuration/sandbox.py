"""Makes the sandbox that the settings or Auto mode ask for, or says why there is none."""

import hashlib
import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from zengine_lsp.config.extension_settings import SandboxSettings
from zengine_lsp.config.folders import claude_folder
from zengine_lsp.config.loading import Configuration
from zengine_lsp.engine.configuration.project import ProjectSetup
from zengine_lsp.policy.confinement import Confinement
from zengine_lsp.process.confinement.confiners import Bubblewrap, Confiner
from zengine_lsp.process.confinement.guarded import Guarded
from zengine_lsp.process.confinement.home import credentials, shared_caches
from zengine_lsp.process.confinement.limits import Limits
from zengine_lsp.process.confinement.loopback import Loopback
from zengine_lsp.process.confinement.self_test import find_confiner
from zengine_lsp.process.sandbox import Sandbox
from zengine_lsp.system.facts import temporary_folders
from zengine_lsp.system.paths import real_path


def sandbox_for(
    project: ProjectSetup,
    configuration: Configuration,
    environment: Mapping[str, str],
    loopback: Loopback,
) -> Sandbox | None:
    """None where none works. `environment` is that of commands."""
    confiner = confiner_at_hand(project)
    if confiner is None:
        return None
    root, folders, settings = (
        project.workspace.root,
        project.folders,
        configuration.settings.sandbox,
    )
    denied = [rule for rule in project.permissions(configuration.rules).deny if rule.pattern]
    has_overlays = isinstance(confiner, Bubblewrap) and confiner.has_overlays
    writable = tuple(_real(folder, root) for folder in settings.writable)
    opened = (*project.workspace.roots, *writable)
    caches = _caches(project) if has_overlays else ()
    # A chat's worktree shares the caches of its checkout, so that it starts warm.
    name = hashlib.sha256(bytes(project.roots[0])).hexdigest()[:16]
    # The checkout of a chat's worktree may lie in a folder that is open, such as /tmp.
    checkout = (project.worktree.checkout.top,) if project.worktree else ()
    off_limits = (folders.config, folders.data, *checkout)
    # Only what exists can be hidden, and a sign-in may store its tokens while a job runs.
    with suppress(OSError):
        folders.config.mkdir(parents=True, exist_ok=True)
        folders.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        folders.sign_ins.mkdir(mode=0o700, exist_ok=True)
    limits = Limits(
        guarded=Guarded(project.workspace.roots, off_limits, environment),
        temporary=tuple(_real(folder, root) for folder in temporary_folders(project.environment)),
        writable=writable,
        hidden=(
            # The user's settings may hold keys.
            _real(folders.config, root),
            _real(folders.sign_ins, root),
            _real(claude_folder(environment) / ".credentials.json", root),
            *credentials(Path.home(), environment),
        ),
        network=settings.network,
        own_caches=folders.data / "caches" / name,
        shared_caches=tuple(it for it in caches if not any(map(it.is_relative_to, opened))),
        unreadable=tuple(it.pattern for it in denied if it.pattern and it.governs("Bash", False)),
        unwritable=tuple(it.pattern for it in denied if it.pattern and it.governs("Bash", True)),
    )
    return Sandbox(confiner, limits, loopback)


def confinement_of(sandbox: Sandbox, settings: SandboxSettings) -> Confinement:
    limits = sandbox.limits
    closed = (*limits.surroundings(), *limits.guarded.own_folders)
    return Confinement(
        limits.open_paths,
        closed,
        limits.hidden,
        limits.network,
        is_required=settings.enabled,
        auto_allow=settings.enabled and settings.auto_allow,
    )


def sandbox_problem(project: ProjectSetup, settings: SandboxSettings, is_auto: bool) -> str | None:
    """What to tell a user whose settings or mode call for a sandbox that cannot run."""
    why = why_no_sandbox(project) if settings.enabled or is_auto else None
    if settings.enabled:
        return why and f"Commands are not sandboxed, so they ask in every mode: {why}."
    return why and (
        f"There is no sandbox: {why}. So Auto runs only edits, commands that can be undone, and "
        "a trusted project's checks. Other commands ask."
    )


def why_no_sandbox(project: ProjectSetup) -> str | None:
    confiner = _confiner(project)
    return confiner if isinstance(confiner, str) else None


def confiner_at_hand(project: ProjectSetup) -> Confiner | None:
    """A sandbox program that works here, whether or not the sandbox is on. It blocks."""
    confiner = _confiner(project)
    return confiner if isinstance(confiner, Confiner) else None


def _confiner(project: ProjectSetup) -> Confiner | str:
    """A command could put its own `bwrap` into the project's `.venv`, so that is not searched."""
    folders = project.environment.get("PATH", os.defpath).split(os.pathsep)
    roots = (*project.workspace.roots, *project.roots)
    outside = (it for it in folders if not any(map(real_path(Path(it)).is_relative_to, roots)))
    return _probed(os.pathsep.join(outside), _caches(project))


def _caches(project: ProjectSetup) -> tuple[Path, ...]:
    return shared_caches(Path.home(), project.environment)


@cache
def _probed(search_path: str, caches: tuple[Path, ...]) -> Confiner | str:
    """The self-test blocks, since no command may be judged before its answer is known."""
    return find_confiner(search_path, caches)


def _real(folder: str | Path, root: Path) -> Path:
    return real_path(root / os.path.expanduser(folder))  # noqa: PTH111
