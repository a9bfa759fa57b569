from contextlib import AsyncExitStack

import pytest

from tests.support.in_process import open_window, write_user_settings
from tests.support.model_server import ScriptedModel
from tests.support.watching import lay_out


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
