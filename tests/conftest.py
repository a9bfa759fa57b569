"""Every test runs in a scrubbed environment, with its own home, settings and data."""

import os

import pytest

from tests.support.environment import clean_environment


@pytest.fixture(autouse=True)
def environment(tmp_path_factory, monkeypatch):
    """The environment of this test, which is also what a child process should be given."""
    clean = clean_environment(tmp_path_factory.mktemp("home"))
    for name in list(os.environ):
        if not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    for name, value in clean.items():
        monkeypatch.setenv(name, value)
    return clean


@pytest.fixture
def project(tmp_path):
    """An empty workspace folder."""
    folder = tmp_path.resolve() / "project"
    folder.mkdir()
    return folder
