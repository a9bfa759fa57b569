import pytest

from tests.support.tool_caller import ToolCaller


@pytest.fixture
async def call(project, environment):
    caller = ToolCaller(project, environment)
    yield caller
    await caller.shell.aclose()
