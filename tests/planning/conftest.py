import pytest

from zengine_lsp.engine.calls.toolset import ground_of
from zengine_lsp.workspace.workspace import Workspace


@pytest.fixture
def ground(project):
    return ground_of(Workspace((project,)))
