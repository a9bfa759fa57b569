"""The ways to install the plugin, its help, and what it costs before first use."""

import json
import re
import shutil
import subprocess
from contextlib import closing

import pytest

from tests.editors.nvim.driver import PLUGIN, Neovim
from zengine_lsp.cli.install_neovim import install_neovim
from zengine_lsp.protocol.base import UserError

HELP = (PLUGIN / "doc" / "zengine.txt").read_text(encoding="utf-8")


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Where the installer puts the plugin."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    return tmp_path / "data" / "nvim" / "site" / "pack" / "zengine" / "start" / "zengine"


def test_the_installed_plugin_starts_the_server_with_no_set_up(program, project, installed):
    assert str(installed) in install_neovim()
    (project / ".z-engine").mkdir()
    (project / "main.py").write_text("x = 1\n")
    # A project's own module must not take the place of one that the server imports.
    (project / "anyio.py").write_text("raise SystemExit(1)\n")

    with closing(Neovim(program, project, arguments=())) as nvim:
        loaded = nvim.lua("return vim.tbl_keys(package.loaded)")
        assert [name for name in loaded if name.startswith("zengine")] == ["zengine.entry"]
        nvim.run("edit main.py")
        nvim.until_lua("#vim.lsp.get_clients({ bufnr = 0, name = 'zengine' }) == 1")
        nvim.run("ZEngine connect")
        nvim.see("[Enter a key for")
        nvim.keys("q")
        nvim.run("help zengine")
        nvim.see("Quick start")


def test_installing_again_removes_only_the_files_of_the_last_install(installed, tmp_path):
    install_neovim()
    record = installed / "zengine-install.json"
    earlier = json.loads(record.read_text())
    earlier["files"] += ["lua/retired.lua", str(tmp_path / "outside.txt")]
    record.write_text(json.dumps(earlier))
    kept = [installed / "lua" / "mine.lua", tmp_path / "outside.txt"]
    for path in [installed / "lua" / "retired.lua", installed / "plugin" / "zengine.lua", *kept]:
        path.write_text("old")

    install_neovim()

    assert not (installed / "lua" / "retired.lua").exists()
    assert (installed / "plugin" / "zengine.lua").read_text() != "old"
    assert [path.read_text() for path in kept] == ["old", "old"]


@pytest.mark.parametrize(
    ("name", "reason"),
    [("plugin/zengine.lua", "is in the way"), ("zengine-install.json", "is damaged")],
)
def test_the_installer_replaces_nothing_that_it_cannot_tell_is_its_own(installed, name, reason):
    (installed / "plugin").mkdir(parents=True)
    (installed / name).write_text("mine")

    with pytest.raises(UserError, match=reason):
        install_neovim()

    assert [path.read_text() for path in installed.rglob("*") if path.is_file()] == ["mine"]


def test_the_documented_spec_installs_it_from_a_git_url_with_vim_pack(project, tmp_path):
    repository = tmp_path / "zengine"
    shutil.copytree(PLUGIN, repository / "editors" / "nvim")
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "."], [*identity, "commit", "-m", "Add the plugin"]):
        subprocess.run(["git", *arguments], cwd=repository, check=True, capture_output=True)
    spec = re.search(r"\tvim\.pack\.add.*?\n\t}\)", HELP, re.DOTALL)[0]
    agree = "vim.fn.confirm = function() return 1 end"
    init = tmp_path / "init.lua"
    init.write_text(f"{agree}\nlocal url = {json.dumps(repository.as_uri())}\n{spec}\n")
    subprocess.run(["nvim", "--headless", "-u", init, "+quit"], check=True, capture_output=True)

    with closing(Neovim("nvim", project, arguments=("-u", str(init)))) as nvim:
        assert nvim.api.funcs.getcompletion("ZEngine mode acc", "cmdline") == ["acceptEdits"]
        nvim.run("help zengine")
        nvim.see("Quick start")


def test_the_help_has_current_tags_and_names_every_subcommand_key_and_group(nvim, tmp_path):
    shutil.copy(PLUGIN / "doc" / "zengine.txt", tmp_path)
    nvim.api.command(f"helptags {tmp_path}")
    assert (tmp_path / "tags").read_text() == (PLUGIN / "doc" / "tags").read_text()

    commands = HELP[HELP.index("*:ZEngine*") : HELP.index("*zengine-mappings*")]
    for name in nvim.api.funcs.getcompletion("ZEngine ", "cmdline"):
        assert re.search(rf"^(\w+, )?{name}\b", commands, re.MULTILINE), name
    source = "".join(path.read_text(encoding="utf-8") for path in PLUGIN.glob("lua/zengine/ui/*"))
    for name in re.findall(r'(?:name = |binding\()"(\w+)"', source):
        assert re.search(rf"(\t|, ){name}\b", HELP), name
    for group in nvim.api.funcs.getcompletion("ZEngine", "highlight"):
        assert group in HELP
