import os
import stat
import subprocess
import sys

import pytest

from zengine_lsp.workspace.writing import write_bytes


@pytest.fixture
def script(project):
    path = project / "job.sh"
    path.write_bytes(b"echo a, at length\n")
    group = 12345 if os.getuid() == 0 else os.getgroups()[-1]
    os.chown(path, -1, group)
    path.chmod(0o2750)
    return path


@pytest.mark.parametrize("is_linked", [False, True])
def test_mode_group_and_hard_links_are_kept(script, is_linked):
    twin = script.with_name("twin.sh") if is_linked else script
    if is_linked:
        twin.hardlink_to(script)
    group = script.stat().st_gid
    write_bytes(script, b"echo b\n")
    assert twin.read_bytes() == b"echo b\n"
    assert (stat.S_IMODE(script.stat().st_mode), script.stat().st_gid) == (0o2750, group)
    assert set(script.parent.iterdir()) == {script, twin}


@pytest.mark.parametrize("lacking", [["O_TMPFILE"], ["O_TMPFILE", "listxattr", "chown"]])
def test_a_system_that_lacks_linuxs_calls_writes_all_the_same(script, monkeypatch, lacking):
    for name in lacking:
        monkeypatch.delattr(os, name)
    new = script.with_name("new")
    for path in (script, new):
        write_bytes(path, b"echo b\n")
    assert set(new.parent.iterdir()) == {script, new}
    assert script.read_bytes() == new.read_bytes() == b"echo b\n"
    assert stat.S_IMODE(script.stat().st_mode) == 0o2750


def test_extended_attributes_are_kept_by_an_atomic_write(script):
    os.setxattr(script, "user.origin", b"here")
    with script.open("rb") as reader:
        write_bytes(script, b"echo b\n")
        assert reader.read() == b"echo a, at length\n"
    assert os.getxattr(script, "user.origin") == b"here"


def test_a_symbolic_link_stays_one(script):
    link = script.with_name("link.sh")
    link.symlink_to(script.name)
    write_bytes(link, b"echo b\n")
    assert link.is_symlink() and script.read_bytes() == b"echo b\n"


def test_a_new_file_gets_its_folders_and_the_usual_mode(project):
    (project / "usual").touch()
    write_bytes(project / "a/b/c.txt", b"c")
    assert (project / "a/b/c.txt").stat().st_mode == (project / "usual").stat().st_mode


@pytest.mark.parametrize("is_linked", [False, True])
def test_a_write_that_runs_out_of_room_leaves_the_old_bytes(script, is_linked):
    if is_linked:
        script.with_name("twin.sh").hardlink_to(script)
    program = (
        "import resource, sys, pathlib; from zengine_lsp.workspace.writing import write_bytes;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100));"
        "write_bytes(pathlib.Path(sys.argv[1]), b'x' * 100_000)"
    )
    result = subprocess.run([sys.executable, "-c", program, script], capture_output=True)
    assert b"File too large" in result.stderr
    assert script.read_bytes() == b"echo a, at length\n"
    assert not list(script.parent.glob(".*"))
