import subprocess
from pathlib import Path

import pytest

from tests.support.repositories import repository
from tests.support.tool_caller import make_files
from zengine_lsp.workspace.search.walking import walk_files

TREE = {
    ".gitignore": "*.log\n!keep.log\nbuild/\n/top.txt\nlogs/**\n!logs/README\n!logs/old/\n"
    "[\ndocs/**/tmp\n",
    **dict.fromkeys(["a.py", "a.log", "keep.log", "top.txt", ".hidden", "build/out.js"], ""),
    **dict.fromkeys(["logs/1.txt", "logs/README", "docs/x/tmp/a", "docs/build", "local.txt"], ""),
    "src/.gitignore": "!debug.log\n/made.py\n",
    **dict.fromkeys(["src/debug.log", "src/b.log", "src/made.py", "src/x/made.py"], ""),
    **dict.fromkeys(["src/top.txt", "logs/old/2.txt"], ""),
    "only/.gitignore": "*\n!*/\n!*.py\n",
    **dict.fromkeys(["only/a/b.py", "only/a/b.txt"], ""),
}


def names(folder):
    return sorted(path.relative_to(folder).as_posix() for path in walk_files(folder))


def test_the_files_are_those_that_git_lists(project):
    make_files(project, TREE)
    subprocess.run(["git", "init", "-q"], cwd=project, check=True)
    make_files(project, {".git/info/exclude": "local.txt\n"})
    for folder in (project, project / "src"):
        command = ["git", "ls-files", "--others", "--exclude-standard"]
        listed = subprocess.check_output(command, cwd=folder, text=True).split()
        assert names(folder) == sorted(listed)


@pytest.mark.parametrize("named", [False, True])
def test_the_global_ignore_file_and_a_worktrees_excludes_count_as_for_git(project, named):
    script = "mkdir out; touch out/kept; git add .; git commit -qm Out; git worktree add ../linked"
    repository(project, script)
    own = "private*\n/top\nout/\n"
    included = {".gitconfig": "[include]\npath = more", "more": "[core]\nexcludesFile = ~/mine"}
    make_files(Path.home(), included | {"mine": own} if named else {".config/git/ignore": own})
    make_files(project, {".git/info/exclude": "local.txt\n"})
    for top in (project, project.parent / "linked"):
        files = ["private.md", "private.txt", "local.txt", "top", "src/top", "src/private", "out/a"]
        make_files(top, dict.fromkeys(files, "") | {".gitignore": "!private.txt\n"})
        for folder in (top, top / "src"):
            command = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
            listed = subprocess.check_output(command, cwd=folder, text=True).split()
            assert names(folder) == sorted(listed)
        assert {"private.md", "local.txt", "out/a", "out/kept"} & {*names(top)} == {"out/kept"}


def test_an_ignored_folder_is_walked_when_it_is_the_root(project):
    make_files(project, {".git/HEAD": "", ".gitignore": "build/\n", "build/a/b.js": ""})
    assert names(project / "build") == ["a/b.js"]


def test_link_loops_and_broken_links_are_passed_over(project):
    make_files(project, {"a/file": ""})
    (project / "a/up").symlink_to("..")
    (project / "self").symlink_to("self")
    (project / "broken").symlink_to("nothing")
    (project / "alias").symlink_to("a/file")
    assert names(project) == ["a/file", "alias"]


@pytest.mark.parametrize(
    "rules",
    [
        "*\n!*/\n!*.py",
        "a/**\n!a/b/\n!a/b/**",
        "**/b/\n/x.py",
        "a/**/x.py\n*.log  \n!keep.log",
        "a/**/",
        "*.log\n!a/",
        "\\#note\n\\!bang\nspace\\ \n# x.py",
        "[[:digit:]]*\n[!a-x].py\n{x,y}.py",
        "a**\n[\n/\n!\n?.log",
        "**",
    ],
)
def test_each_form_of_pattern_means_what_it_does_to_git(project, rules):
    each = ["x.py", "y.py", "k.log", "keep.log", "#note", "!bang", "space ", "1st", ".dot", "b.txt"]
    files = [f"{folder}{name}" for folder in ("", "a/", "a/b/", "c/a/b/") for name in each]
    make_files(project, dict.fromkeys(files, "") | {".gitignore": rules})
    subprocess.run(["git", "init", "-q"], cwd=project, check=True)
    command = ["git", "ls-files", "--others", "--exclude-standard"]
    listed = subprocess.check_output(command, cwd=project, text=True).splitlines()
    assert names(project) == sorted(listed)
