from pathlib import Path

import pytest

from zengine_lsp.system.paths import path_from_uri
from zengine_lsp.workspace.paths import path_use
from zengine_lsp.workspace.workspace import Workspace


def test_the_real_path_is_what_the_system_would_open(project):
    (project / "deep/inner").mkdir(parents=True)
    (project / "link").symlink_to("deep/inner")
    use = path_use("link/../a.txt", project)
    assert (use.named, use.real) == (project / "a.txt", project / "deep/a.txt")


def test_a_tilde_is_the_home_folder(project):
    assert path_use("~/a", project).named == Path.home() / "a"


@pytest.mark.parametrize("raw", ["~no-such-user/a", "a\0b", "loop/a", "x" * 5000, "a\ud800"])
def test_an_impossible_path_still_resolves(project, raw):
    (project / "loop").symlink_to("loop")
    assert path_use(raw, project).real.is_relative_to(project)


def test_file_uris_round_trip_and_others_are_no_paths(project):
    path = project / "a b#c?é%41.py"
    assert path_from_uri(path.as_uri()) == path
    assert path_from_uri("untitled:Untitled-1") is None
    assert path_from_uri("git:/a.py?ref") is None


@pytest.mark.parametrize("name", ["project/src/a.py", "project/~", "other/a.py"])
def test_a_displayed_path_resolves_back(project, name):
    workspace = Workspace((project, project.parent / "other"))
    path = project.parent / name
    assert workspace.resolve(workspace.display(path)).real == path
