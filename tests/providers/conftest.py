import contextlib

import pytest

from tests.providers.conversation import KEY, Client
from tests.support.model_server import ScriptedModel
from zengine_lsp.config.settings import Settings
from zengine_lsp.providers.connection import HttpConnection
from zengine_lsp.providers.endpoint import Endpoint, Key


@pytest.fixture
def serve():
    """Start scripted models, none of which may reject a request."""
    models = []
    with contextlib.ExitStack() as stack:

        def start(*script, **options):
            model = ScriptedModel(script, script_side_requests=True, **options)
            models.append(stack.enter_context(model))
            return model

        yield start
    assert [rejection for model in models for rejection in model.rejections] == []


@pytest.fixture
async def client_of():
    """Connect to a scripted model, treating it as the given vendor's own server."""
    connections = []

    def connect(server, kind="openai_chat", *, vendor=None, name="scripted", **settings):
        url = server.environment(kind)["ZENGINE_BASE_URL"]
        endpoint = Endpoint(kind, url, "from a test", Key(KEY, "TEST_KEY"), vendor)
        connections.append(HttpConnection(endpoint, name, Settings.model_validate(settings)))
        return Client(connections[-1])

    yield connect
    for connection in connections:
        await connection.aclose()
