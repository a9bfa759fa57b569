"""`zengine doctor`: what is set up, what is not, and how to put it right."""

import os
import platform
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import anyio

from zengine_lsp import __version__
from zengine_lsp.cli.screens import harmless
from zengine_lsp.config.loading import Configuration
from zengine_lsp.engine.host import Host
from zengine_lsp.protocol.base import UserError
from zengine_lsp.providers.port import ProviderError
from zengine_lsp.tools.wording import counted
from zengine_lsp.workspace.workspace import Workspace

_MODEL_SECONDS = 10


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "warn", "FAIL"]
    subject: str
    text: str


async def doctor() -> int:
    """Exits with 2 if something keeps a turn from running."""
    host = Host(Workspace((Path.cwd().resolve(),)), dict(os.environ))
    configuration = host.configuration()
    findings = [
        Finding("ok", "Z Engine", f"{__version__}, on Python {platform.python_version()}"),
        await _model(host, configuration),
        *_settings(host, configuration),
        _storage(host.folders.data),
        *_programs(),
    ]
    for finding in findings:
        text = harmless(finding.text).replace("\n", "\n" + " " * 17)
        print(f"{finding.level:<5} {finding.subject:<10} {text}")
    return 2 if any(finding.level == "FAIL" for finding in findings) else 0


async def _model(host: Host, configuration: Configuration) -> Finding:
    try:
        connection = await host.connections.get(configuration.settings)
    except UserError as error:
        return Finding("FAIL", "Model", str(error))
    found = f"{connection.model} ({connection.description})"
    try:
        with anyio.fail_after(_MODEL_SECONDS):
            listed = await connection.models()
    except TimeoutError:
        return Finding("warn", "Model", f"{found}\nIt gave no answer in {_MODEL_SECONDS} s.")
    except ProviderError as error:
        level: Literal["warn", "FAIL"] = "FAIL" if error.kind == "auth" else "warn"
        return Finding(level, "Model", f"{found}\nIts models could not be listed. {error}")
    finally:
        await host.connections.aclose()
    if listed and not any(name.startswith(connection.model) for name in listed):
        others = ", ".join(listed[:8])
        return Finding("warn", "Model", f"{found}\nThe server does not list it. It has: {others}.")
    return Finding("ok", "Model", found)


def _settings(host: Host, configuration: Configuration) -> Iterator[Finding]:
    user_file = host.folders.config / "settings.toml"
    absent = "" if user_file.exists() else " (not there; the defaults apply)"
    yield Finding("ok", "Settings", f"{user_file}{absent}")
    for problem in configuration.problems:
        yield Finding("FAIL" if problem.blocking else "warn", "Settings", str(problem))
    mode = configuration.settings.permissions.mode
    yield Finding("ok", "Rules", f"{counted(len(configuration.rules), 'rule')}, in {mode} mode")
    for withheld in configuration.withheld:
        ignored = ", ".join(withheld.keys)
        yield Finding("warn", "Trust", f"Ignored until you run `zengine trust` here: {ignored}.")
    if not configuration.withheld:
        trusted = (
            "trusted" if configuration.trusted else "not trusted, and sets nothing that needs it"
        )
        yield Finding("ok", "Trust", f"This folder is {trusted}.")


def _storage(folder: Path) -> Finding:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        return Finding("FAIL", "Chats", f"{folder}: {error.strerror}. Set ZENGINE_DATA_DIR.")
    return Finding("ok", "Chats", str(folder))


def _programs() -> Iterator[Finding]:
    for name, without in (
        ("bash", "Commands run in sh, if there is one."),
        ("rg", "Grep works without it, more slowly. Install ripgrep."),
    ):
        path = shutil.which(name)
        yield Finding("ok", name, path) if path else Finding("warn", name, f"Not found. {without}")
