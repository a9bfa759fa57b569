from contextlib import AsyncExitStack

import pytest

from tests.support.lsp_client import connect
from tests.support.model_server import ScriptedModel
from tests.support.watching import lay_out


@pytest.fixture
async def serve(project, environment):
    """Starts `zengine lsp` on a script, and returns a pytest-lsp client that acts as an editor."""
    async with AsyncExitStack() as stack:

        async def start_server(*script, files=(), provider="openai_chat", roots=None, **options):
            lay_out(project, dict(files))
            model = stack.enter_context(ScriptedModel(script))
            variables = environment | model.environment(provider)
            editor = await stack.enter_async_context(
                connect(roots or [project], variables, **options)
            )
            editor.model = model
            return editor

        yield start_server
