"""One code-server, browser and window serve all tests. Each test has its own model and chat."""

import pytest
from playwright.sync_api import expect

from tests.editors.vscode.code_server import CodeServer, chromium
from tests.editors.vscode.window import Window
from tests.support.model_server import ScriptedModel


@pytest.fixture(scope="package")
def code_server(tmp_path_factory):
    with CodeServer(tmp_path_factory.mktemp("code-server")) as server:
        yield server


@pytest.fixture(scope="package")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="package")
def workspace(tmp_path_factory):
    """The folder of the shared window. Tests give their files names of their own."""
    return tmp_path_factory.mktemp("workspace").resolve()


@pytest.fixture(scope="package")
def shared_window(browser, code_server, workspace):
    window = Window(browser, code_server, workspace)
    window.trust()
    return window


@pytest.fixture
def model(code_server):
    with ScriptedModel() as scripted:
        code_server.use_model(scripted)
        yield scripted
        assert scripted.rejections == []


@pytest.fixture
def window(shared_window, model):
    # A new chat reads the settings, which now name this test's model.
    shared_window.new_chat()
    # It starts in the mode that was last chosen.
    if not shared_window.button("Mode: Ask").is_visible():
        shared_window.choose("Mode", "Ask")
        expect(shared_window.button("Mode: Ask")).to_be_visible()
    yield shared_window
    stop = shared_window.button("Stop")
    stop.evaluate_all("(buttons) => buttons.forEach((button) => button.click())")
    expect(stop).to_be_hidden()
    shared_window.close_editors()
