"""`zengine install vscode` builds the extension with the real npm, and hands it to an editor."""

import json
import os
import tomllib
import zipfile

import pytest

from tests.support.environment import REPOSITORY
from zengine_lsp.cli.install_vscode import install_vscode
from zengine_lsp.protocol.base import UserError

# Builds share the folder dist/ with each other.
pytestmark = pytest.mark.xdist_group("vsix")


def editor_on_path(folder, monkeypatch, script):
    program = folder / "code"
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


def test_the_package_holds_the_bundles_the_schema_and_the_licences(tmp_path):
    output = tmp_path / "my extension.vsix"
    assert str(output) in install_vscode(output)
    with zipfile.ZipFile(output) as package:
        manifest = json.loads(package.read("extension/package.json"))
        assert manifest["main"].replace("./", "extension/") in package.namelist()
        assert "extension/dist/webview/main.js" in package.namelist()
        assert "permissions" in package.read("extension/dist/settings.schema.json").decode()
        notices = package.read("extension/dist/ThirdPartyNotices.txt").decode()
    for library in manifest["dependencies"]:
        assert f"\n{library} " in notices


def test_the_editor_on_path_is_given_the_package(tmp_path, monkeypatch):
    received = tmp_path / "received.vsix"
    editor_on_path(tmp_path, monkeypatch, f'test "$1" = --install-extension && cp "$2" {received}')
    message = install_vscode(None)
    assert zipfile.is_zipfile(received)
    assert message.startswith("Installed the extension into code.")


def test_an_editor_that_refuses_is_quoted(tmp_path, monkeypatch):
    editor_on_path(tmp_path, monkeypatch, "echo 'Needs a newer editor' >&2; exit 1")
    with pytest.raises(UserError, match="Installing into code failed:\nNeeds a newer editor"):
        install_vscode(None)


def test_with_no_editor_the_error_offers_a_file(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UserError, match=r"--output zengine\.vsix"):
        install_vscode(None)


def test_with_no_npm_the_error_names_node(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UserError, match=r"Install Node\.js"):
        install_vscode(tmp_path / "zengine.vsix")


def test_a_missing_folder_is_reported(tmp_path):
    with pytest.raises(UserError, match="a folder that exists"):
        install_vscode(tmp_path / "missing" / "zengine.vsix")


def test_a_wheel_ships_every_source_that_the_build_reads():
    build = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    shipped = build["targets"]["wheel"]["force-include"]
    for_developers = {
        ".npmrc",
        ".prettierignore",
        "dist",
        "eslint.config.mjs",
        "node_modules",
        "test",
    }
    for entry in (REPOSITORY / "editors/vscode").iterdir():
        source = entry.relative_to(REPOSITORY).as_posix()
        assert entry.name in for_developers or shipped.get(source) == f"zengine_lsp/{source}"
