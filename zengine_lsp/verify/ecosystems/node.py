"""The scripts of a package.json that are checks, run by the project's own package manager."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from zengine_lsp.verify.checks import Check
from zengine_lsp.verify.ecosystems.scripts import Script, check_scripts
from zengine_lsp.verify.folder import BuildFolder, table_at

_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
}
_CALLS = re.compile(r"\b(?:npm|pnpm|yarn|bun|npm-run-all|run-[sp]|concurrently)\b([^;&|]*)")
_DELEGATES = re.compile(r"\s(--filter|-r|--recursive|--workspaces?|-ws?)\b|\b(turbo|nx|lerna)\b")
_WATCHES_OUTSIDE_CI = re.compile(r"\b(react-scripts|craco|react-app-rewired) test\b")


def node_checks(folder: BuildFolder) -> Iterator[Check]:
    if not folder.has("package.json"):
        return
    manager = _package_manager(folder)
    bodies = _bodies(folder)
    scripts = {
        name: Script(_with_members(folder, name, body), _calls(name, bodies))
        for name, body in bodies.items()
    }
    run_from_above = {name for each in folder.ancestors() for name in _workspace_scripts(each)}
    found = check_scripts(scripts)
    for script in found:
        # `bun test` is Bun's own runner, and no script.
        is_short = script.name == "test" and manager != "bun"
        command = f"{manager} test" if is_short else f"{manager} run {script.name}"
        if _WATCHES_OUTSIDE_CI.search(bodies[script.name]):
            command = f"CI=true {command}"
        yield Check(
            f"{manager}:{script.name}",
            command,
            script.kind,
            folder.path,
            "node",
            aliases=(script.only_command,) if script.only_command else (),
            is_spare=script.is_variant or script.name in run_from_above,
        )
    has_typecheck = any(script.kind == "typecheck" for script in found)
    if not has_typecheck and _can_run_compiler(folder):
        runner = {"npm": "npx --no-install", "bun": "bunx"}.get(manager, f"{manager} exec")
        yield Check("tsc", f"{runner} tsc --noEmit", "typecheck", folder.path, "node")


def _bodies(folder: BuildFolder, manifest: str = "package.json") -> dict[str, str]:
    scripts = table_at(folder.json(manifest), "scripts")
    return {name: body for name, body in scripts.items() if isinstance(body, str)}


def _with_members(folder: BuildFolder, name: str, body: str) -> str:
    """Join a script with the workspace packages' scripts that it runs, to judge them as one."""
    if not _DELEGATES.search(body) or name not in body.split():
        return body
    paths = [*folder.path.glob("*/package.json"), *folder.path.glob("packages/*/package.json")]
    paths += folder.path.glob("apps/*/package.json")
    members = [_bodies(folder, folder.relative(path)) for path in sorted(paths)]
    return "\n".join([body, *(member[name] for member in members if name in member)])


def _calls(name: str, bodies: dict[str, str]) -> tuple[str, ...]:
    words = [word for call in _CALLS.findall(bodies[name]) for word in call.split()]
    patterns = [word.strip("\\\"'").removeprefix("npm:") for word in words]
    patterns += [f"pre{name}", f"post{name}"]
    return tuple(other for other in bodies if any(fnmatchcase(other, each) for each in patterns))


def _workspace_scripts(folder: BuildFolder) -> list[str]:
    is_workspace = folder.has("pnpm-workspace.yaml") or "workspaces" in folder.json("package.json")
    scripts = {name: Script(body) for name, body in _bodies(folder).items()}
    return [script.name for script in check_scripts(scripts)] if is_workspace else []


def _package_manager(folder: BuildFolder) -> str:
    for each in folder.lineage():
        declared = str(each.json("package.json").get("packageManager")).partition("@")[0]
        if declared in _LOCKS.values():
            return declared
        for lock, manager in _LOCKS.items():
            if each.has(lock):
                return manager
    return "npm"


def _can_run_compiler(folder: BuildFolder) -> bool:
    package = folder.json("package.json")
    needs = table_at(package, "dependencies") | table_at(package, "devDependencies")
    settings = folder.text("tsconfig.json")
    # Settings that only refer to other projects make plain `tsc` pass without checking a file.
    return "typescript" in needs and bool(settings) and '"references"' not in settings
