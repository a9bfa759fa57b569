"""In a large tree a scan passes over what the system vouches for. No change may be lost by that."""

import errno
import os
import random
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import anyio
import pytest
from anyio import to_thread

from tests.support.watching import lay_out
from zengine_lsp.config.settings import CheckpointSettings
from zengine_lsp.system.fanotify import Marks
from zengine_lsp.workspace.checkpoints.checkpoints import Checkpoints
from zengine_lsp.workspace.checkpoints.scans import folders, monitoring, scanning
from zengine_lsp.workspace.workspace import Workspace

SETTINGS = CheckpointSettings()
TICK = 0.011
"""After it, a change is sure to give a file another time."""
FILES = {f"{top}/{sub}/{name}": top + sub + name for top in "ab" for sub in "cd" for name in "xy"}


@pytest.fixture
async def checkpoints(project, tmp_path, monkeypatch):
    """A few files count as many, and none is read again only for being new."""
    monkeypatch.setattr(scanning, "MANY_FILES", 5)
    monkeypatch.setattr(scanning, "is_settled", lambda *_: True)
    lay_out(project, FILES | {".git/info/exclude": "", "a/.gitignore": "none\n"})
    await anyio.sleep(TICK)
    made = Checkpoints(Workspace((project,)), tmp_path / "data")
    yield made
    await made.aclose()


async def assert_current(checkpoints):
    """Against a first scan, which has nothing to go by but the disk."""
    found = await checkpoints.snapshot(SETTINGS)
    fresh = scanning.Scanner(None, Path("/nowhere"))
    truth = await to_thread.run_sync(fresh.scan, found.roots, 10**7, 10**5, True)
    assert list(found.versions.items()) == list(truth.versions.items())
    assert found.skipped == truth.skipped
    await anyio.sleep(TICK)


def shell(line, folder):
    subprocess.run(line, shell=True, cwd=folder, check=True)


def can_mark(folder):
    try:
        Marks().add(str(folder), True)
    except OSError:
        return False
    return True


async def test_only_the_folder_of_a_change_is_looked_at(checkpoints, project, monkeypatch):
    await checkpoints.prepare(SETTINGS)
    looked_at, stamp = set(), scanning.entry_stamp
    for module in (scanning, folders):
        monkeypatch.setattr(module, "entry_stamp", lambda *it: looked_at.add(it[0]) or stamp(*it))
    (project / "a/c/x").write_text("changed")
    await checkpoints.snapshot(SETTINGS)
    assert str(project / "a/c/x") in looked_at
    assert (str(project / "b/d/x") in looked_at) == (not can_mark(project))
    await checkpoints.look(SETTINGS)
    assert str(project / "b/d/x") in looked_at


@pytest.mark.parametrize(
    "lines",
    [
        [
            "echo more >> a/c/x",
            "chmod +x a/c/x",
            "truncate -s 1 a/c/x",
            "rm a/c/x",
            "chmod 700 a/c",
        ],
        ["mkdir -p n/e/w && echo 1 > n/e/w/f", "echo 22 > n/e/w/f", "mv n m", "echo 333 > m/e/w/f"],
        ["mv a t && mv b a && mv t b", "echo more >> a/c/x", "echo more >> b/d/y"],
        ["rm -r a && cp -r b a", "echo more >> a/c/x"],
        ["mv a ../out", "echo more >> ../out/c/x && mv ../out a", "echo more >> a/c/x"],
        ["mv a ../out && echo more >> ../out/c/x && mv ../out a"],
        ["cp -a $PWD ../new && mv $PWD ../old && mv ../new $PWD", "echo more >> a/c/x"],
        ["ln a/c/x ../link && echo more >> ../link && rm ../link"],
        ["ln a/c/x b/d/z", "echo more >> b/d/z", "ln a/c/x ../link", "echo more >> ../link"],
        ["echo new > t && mv t a/c/x", "ln a/c/x ../link && echo more >> ../link"],
        ["ln -s x a/c/link", "ln -sf yy a/c/link", "rm -r a/c && ln -s ../b a/c"],
        ["echo x > a/.gitignore", "echo more >> a/c/x && echo > a/.gitignore", "echo 1 >> a/c/x"],
        ["echo d > .git/info/exclude", "echo > .git/info/exclude"],
        ["echo '.gitignore' > b/.gitignore", "echo x >> b/.gitignore"],
        ["echo > ../rules && ln -s ../../rules b/.gitignore", "echo x >> ../rules"],
        ["touch a/c/pyvenv.cfg", "echo more >> a/c/x && rm a/c/pyvenv.cfg", "echo 1 >> a/c/y"],
    ],
    ids=lambda lines: lines[0],
)
async def test_every_kind_of_change_is_found_at_once(checkpoints, project, lines):
    await checkpoints.prepare(SETTINGS)
    for line in lines:
        shell(line, project)
        await assert_current(checkpoints)


@pytest.mark.parametrize("then", ["pass", "file.close(); os.closerange(3, 9)", "memory.close()"])
@pytest.mark.parametrize("name", ["a/c/x", "../link"])
async def test_a_write_through_a_memory_map_is_found(checkpoints, project, name, then):
    os.link(project / "a/c/x", project / "../link")
    program = (
        f"import mmap, os; file = open({name!r}, 'r+b'); memory = mmap.mmap(file.fileno(), 0)\n"
        f"print(); input(); memory[:1] = b'!'; {then}; print(); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([sys.executable, "-uc", program], cwd=project, **pipes) as writer:
        writer.stdout.readline()
        await checkpoints.prepare(SETTINGS)
        before = await checkpoints.snapshot(SETTINGS)
        writer.stdin.write(b"\n")
        writer.stdout.readline()
        after = await checkpoints.snapshot(SETTINGS)
        writer.kill()
    assert list(after.differences_from(before.versions)) == [str(project / "a/c/x")]


async def test_a_change_is_found_when_the_queue_of_reports_was_full(checkpoints, project):
    await checkpoints.prepare(SETTINGS)
    # The reports of one file are merged unless they come from different processes.
    most = Path("/proc/sys/fs/fanotify/max_queued_events")
    flood = [project / f"a/c/{number}" for number in range(130)]
    for path in flood:
        path.touch()
    await assert_current(checkpoints)
    for _ in range(int(most.read_text()) // len(flood) + 1 if can_mark(project) else 0):
        subprocess.run(["touch", *flood], check=True)
    (project / "b/d/y").write_text("changed")
    await assert_current(checkpoints)


@pytest.mark.parametrize("most", [0, 4, 11])
async def test_what_no_mark_is_left_for_is_scanned(checkpoints, project, monkeypatch, most):
    add, left = Marks.add, iter(range(most))

    def limited(*arguments):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")
        return add(*arguments)

    monkeypatch.setattr(Marks, "add", limited)
    await checkpoints.prepare(SETTINGS)
    for name in FILES:
        (project / name).write_text("changed")
        await assert_current(checkpoints)


@pytest.mark.parametrize("point", ["", "a/c", "a/c/x"])
@pytest.mark.parametrize("is_mounted_later", [False, True])
async def test_a_network_file_system_is_scanned(
    checkpoints, project, monkeypatch, point, is_mounted_later
):
    mounts = {"/": (b"1", "ext4")}
    monkeypatch.setattr(monitoring, "_mounts_of", lambda _: dict(mounts))
    monkeypatch.setattr(Marks, "reported", lambda _: set())
    if is_mounted_later:
        await checkpoints.prepare(SETTINGS)
    mounts[f"{project / point}/"] = b"2", "nfs4"
    await checkpoints.prepare(SETTINGS)
    (project / "a/c/x").write_text("from another machine")
    await assert_current(checkpoints)


async def test_a_subvolume_that_takes_the_projects_place_is_scanned(
    checkpoints, project, monkeypatch
):
    """As on Btrfs, the copy's folders get the same inode numbers, on another device."""
    await checkpoints.prepare(SETTINGS)
    folders = [project, *filter(Path.is_dir, project.rglob("*"))]
    inodes, lstat = {str(folder): folder.stat().st_ino for folder in folders}, os.lstat

    def on_subvolume(path):
        status = lstat(path)
        facts = {name: getattr(status, name) for name in dir(status) if name.startswith("st_")}
        facts |= {"st_dev": status.st_dev + 1, "st_ino": inodes.get(str(path), status.st_ino)}
        return SimpleNamespace(**facts)

    shell("cp -a $PWD ../new && mv $PWD ../old && mv ../new $PWD", project)
    (project / "a/c/x").write_text("changed")
    with monkeypatch.context() as rolled_back:
        rolled_back.setattr(os, "lstat", on_subvolume)
        await assert_current(checkpoints)


async def test_a_scan_that_fails_loses_no_report(checkpoints, project):
    await checkpoints.prepare(SETTINGS)
    (project / "b/d/y").write_text("changed")
    with pytest.raises(scanning.TooLargeError):
        await checkpoints.snapshot(CheckpointSettings(max_files=1))
    await assert_current(checkpoints)


@pytest.mark.parametrize("seed", range(2))
async def test_any_run_of_changes_is_followed(checkpoints, project, seed):
    await checkpoints.prepare(SETTINGS)
    chance, outside = random.Random(seed), project.with_name("outside")
    outside.mkdir()
    for step in range(80):
        paths = sorted(it for top in (project, outside) for it in top.rglob("[a-z]*"))
        path = chance.choice(paths)
        new = chance.choice([project, outside, *filter(Path.is_dir, paths)]) / chance.choice("acxn")
        act = chance.choice(["write", "write", "move", "move", "link", "make", "make", "remove"])
        if act == "write" and path.is_file():
            path.write_text("!" * (step + 9))
        elif act == "remove" and len(paths) > 20:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        elif new.exists() or new.is_relative_to(path):
            continue
        elif act == "move":
            path.rename(new)
        elif act == "link" and path.is_file():
            os.link(path, new)
        else:
            lay_out(new, {"x": str(step)})
        if chance.random() < 0.4:
            await assert_current(checkpoints)


async def test_only_a_large_project_is_copied_ahead(checkpoints, project, monkeypatch):
    with monkeypatch.context() as small:
        small.setattr(scanning, "MANY_FILES", 50)
        await checkpoints.prepare(SETTINGS)
    with monkeypatch.context() as at_home:
        at_home.setenv("HOME", str(project / "a"))
        await checkpoints.prepare(SETTINGS)
    await checkpoints.prepare(CheckpointSettings(enabled=False))
    assert not checkpoints.storage.folder.exists()
    await checkpoints.prepare(SETTINGS)
    assert str(project / "a/c/x") in checkpoints.storage.scanned()
