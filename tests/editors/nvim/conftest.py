"""Each test runs in the oldest and the newest Neovim, on the real server and a scripted model."""

import pytest

from tests.editors.nvim.driver import VERSIONS, Neovim
from tests.support.model_server import ScriptedModel


@pytest.fixture
def model(monkeypatch):
    with ScriptedModel() as scripted:
        for name, value in scripted.environment().items():
            monkeypatch.setenv(name, value)
        yield scripted
    assert scripted.rejections == []


@pytest.fixture(params=VERSIONS)
def program(request):
    return request.param


@pytest.fixture
def nvim(program, project, model):
    editor = Neovim(program, project)
    try:
        editor.load_plugin()
        yield editor
        assert editor.errors() == ""
    finally:
        editor.close()
