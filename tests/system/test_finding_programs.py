import os
import shutil
import sys
from contextlib import aclosing

import pytest

from tests.support.model_server import reply, say
from tests.support.watching import bash, plan
from zengine_lsp.process.shell import FixedSetup, Shell
from zengine_lsp.system.programs import find_program, find_shell
from zengine_lsp.workspace.errors import WorkspaceError


def install(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch(0o755)


def test_on_windows_a_project_cannot_supply_a_program(project, tmp_path, monkeypatch):
    install(project, "rg.exe", "rg.bat", "rg")
    install(tmp_path, "tools/rg.exe", "tools/npm", "tools/npm.cmd")
    monkeypatch.chdir(project)
    search_path = os.pathsep.join([".", "", str(tmp_path / "tools")])
    with monkeypatch.context() as windows:
        windows.setattr(sys, "platform", "win32")
        found = [find_program(name, search_path) for name in ("rg", "rg.exe", "npm", "git")]
    assert found == [*(f"{tmp_path}/tools/{it}" for it in ("rg.exe", "rg.exe", "npm.cmd")), None]


@pytest.mark.parametrize("on_path", ["Git/cmd", "Git/mingw64/bin", None])
def test_on_windows_the_shell_is_gits_bash_and_not_wsls(tmp_path, monkeypatch, on_path):
    install(tmp_path, "System32/bash.exe", "Git/bin/bash.exe", f"{on_path}/git.exe")
    environment = {"PATH": f"{tmp_path}/System32{os.pathsep}{tmp_path}/{on_path or 'empty'}"}
    if on_path is None:
        environment["PROGRAMFILES"] = str(tmp_path)
    with monkeypatch.context() as windows:
        windows.setattr(sys, "platform", "win32")
        found = find_shell(environment)
    assert found == str(tmp_path / "Git/bin/bash.exe")


async def test_sh_can_be_chosen_as_the_shell(project):
    environment = {"PATH": os.environ["PATH"], "ZENGINE_SHELL": shutil.which("sh")}
    (project / "sub").mkdir()
    async with aclosing(Shell(FixedSetup(project, environment))) as shell:
        assert (await shell.run("cd sub; echo $0", 30)).output.strip() == "sh"
        assert shell.cwd == project / "sub"


@pytest.mark.parametrize(
    ("chosen", "complaint"),
    [("/bin/zsh", "must name bash or sh"), ("/none/bash", "not found"), ("./bash", "not found")],
)
async def test_a_shell_that_cannot_serve_is_refused(project, monkeypatch, chosen, complaint):
    install(project, "bash")
    monkeypatch.chdir(project)
    async with aclosing(Shell(FixedSetup(project, {"ZENGINE_SHELL": chosen}))) as shell:
        with pytest.raises(WorkspaceError, match=complaint):
            await shell.run("true", 30)


async def test_the_shell_setting_chooses_what_runs_commands(start, project):
    script = reply(plan("Bash"), bash("echo $0 > name"))
    chat = await start(script, fallback=say("Ok."), settings='shell.program = "/bin/sh"')
    await chat.run("Go")
    assert (project / "name").read_text() == "sh\n"
