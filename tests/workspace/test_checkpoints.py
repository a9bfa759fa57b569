"""The store of copies, the scan and the merge, at their edges."""

import os
import time

import pytest

from tests.support.watching import lay_out
from zengine_lsp.config.settings import CheckpointSettings
from zengine_lsp.workspace.checkpoints.checkpoints import Checkpoints
from zengine_lsp.workspace.checkpoints.contents import comparable_on_disk
from zengine_lsp.workspace.checkpoints.merging import merge
from zengine_lsp.workspace.checkpoints.restoring import restore
from zengine_lsp.workspace.checkpoints.storage import Storage
from zengine_lsp.workspace.checkpoints.targets import Targets
from zengine_lsp.workspace.checkpoints.undoing import file_restores
from zengine_lsp.workspace.checkpoints.versions import CheckpointError
from zengine_lsp.workspace.workspace import Workspace

SETTINGS = CheckpointSettings()


@pytest.fixture
async def checkpoints(project, tmp_path):
    made = Checkpoints(Workspace((project,)), tmp_path / "data")
    yield made
    await made.aclose()


async def changes_of(checkpoints, act):
    watch = await checkpoints.begin(SETTINGS, Targets(scans=True))
    act()
    return [change for change, _ in (await checkpoints.end(SETTINGS, watch)).changes]


async def take_back(checkpoints, changes):
    contents = checkpoints.contents(SETTINGS)
    return await restore(checkpoints.workspace, file_restores(changes, {}, contents), contents)


@pytest.mark.parametrize(
    ("yielding", "winning", "merged", "has_conflict"),
    [
        ("A\nb\nc\n", "a\nB\nc\n", "A\nB\nc\n", False),
        ("a\nB\nc\n", "a\nB\nc\n", "a\nB\nc\n", False),
        ("a\nx\nc\n", "a\ny\nc\n", "a\ny\nc\n", True),
        ("a\nb\nc\nx\n", "a\nb\nc\ny\n", "a\nb\nc\ny\n", True),
        ("a\nb\nc\nd\n", "a\nb\nC", "a\nb\nC\nd\n", False),
    ],
)
def test_only_changes_to_the_same_lines_conflict(yielding, winning, merged, has_conflict):
    result = merge("a\nb\nc\n", yielding, winning)
    assert (result.text, result.has_conflict) == (merged, has_conflict)


async def test_the_fingerprint_follows_bytes_and_not_times_or_caches(checkpoints, project):
    lay_out(project, {"a": "one"})
    first = (await checkpoints.look(SETTINGS)).fingerprint()
    lay_out(project, {"a": "one", "__pycache__/a.pyc": "x", "env/pyvenv.cfg": ""})
    assert (await checkpoints.look(CheckpointSettings(enabled=False))).fingerprint() == first
    lay_out(project, {"a": "two"})
    assert (await checkpoints.look(SETTINGS)).fingerprint() != first


async def test_a_file_that_an_ignore_rule_reveals_is_not_taken_for_new(checkpoints, project):
    lay_out(project, {".gitignore": "secret/\n", "secret/key": "k"})
    changes = await changes_of(checkpoints, (project / ".gitignore").unlink)
    assert [change.path for change in changes] == [str(project / ".gitignore")]


async def test_a_command_is_not_blamed_for_a_call_that_ran_beside_it(checkpoints, project):
    command = await checkpoints.begin(SETTINGS, Targets(scans=True))
    edit = await checkpoints.begin(SETTINGS, Targets((str(project / "a"),)))
    lay_out(project, {"a": "by the edit", "b": "by the command"})
    await checkpoints.end(SETTINGS, edit)
    changes = await checkpoints.end(SETTINGS, command)
    assert (changes.own, changes.by_others) == ((project / "b",), (project / "a",))


async def test_nothing_is_written_through_a_link_in_a_folders_place(checkpoints, project, tmp_path):
    lay_out(project, {"folder/a": "a"})
    changes = await changes_of(checkpoints, (project / "folder/a").unlink)
    (project / "folder").rmdir()
    (tmp_path / "elsewhere").mkdir()
    (project / "folder").symlink_to(tmp_path / "elsewhere")
    assert list((await take_back(checkpoints, changes)).failures) == [str(project / "folder/a")]
    assert list((tmp_path / "elsewhere").iterdir()) == []


async def test_a_new_hard_link_does_not_carry_a_restore_into_another_file(checkpoints, project):
    lay_out(project, {"a": "a", "b": "b"})

    def link():
        (project / "a").unlink()
        os.link(project / "b", project / "a")

    await take_back(checkpoints, await changes_of(checkpoints, link))
    assert [(project / name).read_text() for name in "ab"] == ["a", "b"]


async def test_a_damaged_store_fails_once_and_is_begun_anew(checkpoints, project):
    lay_out(project, {"a": "a"})
    lay_out(checkpoints.storage.folder, {"copies.sqlite": "not a database" * 100})
    with pytest.raises(CheckpointError, match="damaged"):
        await checkpoints.snapshot(SETTINGS)
    await take_back(checkpoints, await changes_of(checkpoints, (project / "a").unlink))
    assert (project / "a").read_text() == "a"


def test_the_store_of_a_workspace_that_is_no_longer_used_is_removed(tmp_path, monkeypatch):
    old, lasting, used = (Storage(tmp_path, tmp_path / name) for name in "abc")
    for storage, days in ((old, 30), (lasting, 90)):
        storage.prune(days)
        storage.close()
    later = time.time() + 40 * 24 * 3600
    monkeypatch.setattr(time, "time", lambda: later)
    used.prune(30)
    used.close()
    assert [each.folder.exists() for each in (old, lasting, used)] == [False, True, True]


async def test_a_very_large_file_is_compared_without_its_bytes(checkpoints, project):
    big, contents = project / "big", checkpoints.contents(SETTINGS)
    big.write_bytes(bytes(17_000_000))
    kept = contents.comparable(contents.on_disk(str(big), any_size=True))
    assert len(kept) < 100
    assert comparable_on_disk(big) == kept
    big.write_bytes(bytes(16_999_999) + b"x")
    assert comparable_on_disk(big) != kept
