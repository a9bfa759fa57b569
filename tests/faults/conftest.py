from contextlib import ExitStack

import pytest

from tests.support.model_server import ScriptedModel
from tests.support.raw_client import launched


@pytest.fixture
def launch(project, environment):
    """Starts `zengine lsp` on a script. The options are those of `launched`."""
    with ExitStack() as stack:

        def start_server(*script, fallback=None, variables=(), **options):
            model = stack.enter_context(ScriptedModel(script, fallback))
            variables = environment | model.environment("openai_chat") | dict(variables)
            client = stack.enter_context(launched(project, variables, **options))
            client.model = model
            return client

        yield start_server
