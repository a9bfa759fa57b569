"""Settings files in a scratch project and a scratch home."""

from pathlib import Path

import pytest

from zengine_lsp.config.folders import find_folders
from zengine_lsp.config.loading import load_configuration


@pytest.fixture
def folders(environment):
    return find_folders(environment)


@pytest.fixture
def write(project, folders):
    def write_settings(layer, content, root=project):
        path = {
            "user": folders.config / "settings.toml",
            "project": root / ".z-engine/settings.toml",
            "local": root / ".z-engine/settings.local.toml",
            "claude user": Path.home() / ".claude/settings.json",
            "claude project": root / ".claude/settings.json",
            "claude local": root / ".claude/settings.local.json",
            "managed": Path.home() / "managed/managed-settings.json",
            "managed addition": Path.home() / "managed/managed-settings.d/10-team.json",
            "servers": root / ".mcp.json",
        }[layer]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_settings


@pytest.fixture
def load(project, environment):
    def load_settings(roots=(project,), restricted=False, **variables):
        return load_configuration(roots, {**environment, **variables}, restricted)

    return load_settings
