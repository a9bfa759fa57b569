import pytest

from tests.support.tool_caller import ToolCaller


@pytest.fixture
async def call(project, environment):
    caller = ToolCaller(project, environment)
    yield caller
    await caller.shell.aclose()


@pytest.fixture
def file(project):
    path = project / "a.py"
    path.write_bytes(b"w = 1\n")
    return path
