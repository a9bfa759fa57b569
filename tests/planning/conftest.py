import pytest

from zengine_lsp.engine.calls.toolset import lookups_of
from zengine_lsp.workspace.workspace import Workspace


@pytest.fixture
def lookups(project):
    return lookups_of(Workspace((project,)))
