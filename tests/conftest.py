"""Every test runs with the default settings, in a scrubbed environment with a home of its own."""

import os
import signal
from contextlib import AsyncExitStack

import hypothesis
import pytest

from tests.support.environment import PATIENT, clean_environment
from tests.support.in_process import open_window, write_user_settings
from tests.support.model_server import ScriptedModel
from tests.support.watching import lay_out

# A suite started with `&` ignores SIGINT, and so would the programs that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
# The same generated cases on every run. `--hypothesis-profile default` looks for new ones.
hypothesis.settings.register_profile("repeatable", derandomize=True, deadline=None)
hypothesis.settings.load_profile("repeatable")


@pytest.fixture(autouse=True)
def environment(tmp_path_factory, monkeypatch):
    """The environment of this test, which is also what a child process should be given."""
    clean = clean_environment(tmp_path_factory.mktemp("home")) | PATIENT
    for name in list(os.environ):
        if name == "PYTEST_ADDOPTS" or not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    for name, value in clean.items():
        monkeypatch.setenv(name, value)
    return clean


@pytest.fixture
def project(tmp_path):
    """An empty workspace folder."""
    folder = tmp_path.resolve() / "project"
    folder.mkdir()
    return folder


@pytest.fixture
async def start(project):
    """Opens a chat on a script. The model must accept every request that it is then sent."""
    async with AsyncExitStack() as stack:
        models = []

        async def start_chat(
            *script, files=(), mode="bypass", settings="", provider="openai_chat", **host_options
        ):
            lay_out(project, dict(files))
            write_user_settings(settings)
            fallback = host_options.pop("fallback", None)
            model = stack.enter_context(ScriptedModel(script, fallback=fallback))
            models.append(model)
            environment = model.environment(provider)
            window = await stack.enter_async_context(
                open_window(project, environment, **host_options)
            )
            chat = await window.open()
            chat.model = model
            if mode is not None:
                await chat.send("chat/setMode", mode=mode)
            return chat

        yield start_chat
    assert [model.rejections for model in models] == [[] for _ in models]
