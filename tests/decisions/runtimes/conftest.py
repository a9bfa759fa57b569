import subprocess
from contextlib import AsyncExitStack
from pathlib import Path

import pytest

from tests.support.environment import ZENGINE
from tests.support.in_process import write_user_settings
from tests.support.laya import Hub
from zengine_lsp.config.settings import Settings
from zengine_lsp.decisions.runtime import RuntimeContext
from zengine_lsp.decisions.runtimes import open_runtime
from zengine_lsp.decisions.runtimes.laya import exports


@pytest.fixture
async def runtime_of(environment):
    """Makes the runtime that these `[decisions]` settings choose. `reports` holds its progress."""
    async with AsyncExitStack() as stack:

        def make(**decisions):
            settings = Settings.model_validate({"decisions": decisions})
            data = Path(environment["ZENGINE_DATA_DIR"])
            runtime = open_runtime(RuntimeContext(settings, environment, data, make.reports.append))
            stack.push_async_callback(runtime.aclose)
            return runtime

        make.reports = []
        yield make


@pytest.fixture
def command(project, environment):
    """Runs `zengine` with these lines under `[decisions]` in the user's settings."""

    def run(*arguments, decisions="", stdin=""):
        write_user_settings(f"[decisions]\n{decisions}\n")
        return subprocess.run(
            [*ZENGINE, *arguments],
            cwd=project,
            env=environment,
            input=stdin,
            capture_output=True,
            text=True,
        )

    return run


@pytest.fixture
def hub(environment, monkeypatch):
    """In this process, it also takes the place of the pinned exports."""
    with Hub() as running:
        environment["HF_ENDPOINT"] = running.url
        monkeypatch.setenv("HF_ENDPOINT", running.url)
        monkeypatch.setattr(exports, "EXPORTS", (running.export,))
        yield running
