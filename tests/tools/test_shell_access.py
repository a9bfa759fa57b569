"""The paths and commands that a shell line is found to touch, on which vetoes rest."""

import pytest

from zengine_lsp.tools.shell.access import shell_access


@pytest.fixture(autouse=True)
def files(project):
    (project / "src").mkdir()
    for name in ("a.py", "b.py", ".hidden.py", "src/c.py"):
        (project / name).write_text("")


def written(line, project):
    """A recursive write ends in a slash."""
    return sorted(
        f"{use.real.relative_to(project)}{'/' * use.recursive}"
        for use in shell_access(line, project).writes
    )


@pytest.mark.parametrize(
    ("line", "paths"),
    [
        ("echo x > a.py 2>> log 2>/dev/null", ["a.py", "log"]),
        ("cd src && echo x > c.py", ["src/c.py"]),
        ("mkdir new && cd new && touch d", ["new", "new/d"]),
        ("cd src && cat <<E > c.py && touch d\ntext\nE", ["src/c.py", "src/d"]),
        ("cp a.py b.py", ["b.py"]),
        ("cp a.py b.py src", ["src/a.py", "src/b.py"]),
        ("cp -t src a.py", ["src/a.py"]),
        ("cp -r src copy", ["copy/"]),
        ("mv a.py new.py", ["a.py", "new.py"]),
        ("mv src lib", ["lib/", "src/"]),
        ("rm -rf src *.py", ["a.py", "b.py", "src/"]),
        ("rm */*.py {x,y}.txt part{1..2}", ["part1", "part2", "src/c.py", "x.txt", "y.txt"]),
        ("rm '*.py'", ["*.py"]),
        ("rm > /dev/null a.py", ["a.py"]),
        ("ls | tee -a a.py", ["a.py"]),
        ("sed -i.bak -e s/a/b/ a.py b.py", ["a.py", "b.py"]),
        ("sed -i '' s/a/b/ a.py", ["a.py"]),
        ("perl -pi -e s/a/b/ a.py", ["a.py"]),
        ("awk '{print > \"b.py\"}' a.py", ["b.py"]),
        ("ln -sf a.py link", ["link"]),
        ("ln a.py link", ["a.py", "link"]),
        ("chmod 644 a.py; chmod -x b.py", ["a.py", "b.py"]),
        ("dd if=a.py of=b.py", ["b.py"]),
        ("truncate -s 0 a.py", ["a.py"]),
        ("sort -o a.py b.py", ["a.py"]),
        ("uv run ruff format a.py", ["a.py"]),
        ("ruff format --check a.py", []),
        ("find src -name '*.py' -delete", ["src/"]),
        ("find src -exec rm {} +", ["src/"]),
        ("sudo sh -c 'cd src; rm c.py'", ["src/c.py"]),
        ("git checkout HEAD -- a.py", ["a.py"]),
        ("git checkout a.py", ["a.py"]),
        ("git checkout main", []),
        ("git -C src restore --source HEAD c.py", ["src/c.py"]),
        ("git restore --staged a.py", []),
        ("git restore 'src/*.py'", ["src/"]),
        ("git rm a.py", ["a.py"]),
        ("git mv a.py src", ["a.py", "src/a.py"]),
        ("git reset --hard", ["./"]),
    ],
)
def test_the_files_that_a_line_changes_are_listed(project, line, paths):
    assert written(line, project) == paths


def test_a_wrapped_command_is_listed_as_its_own(project):
    access = shell_access("sh -c 'ls | xargs rm -f'", project)
    changing = [command.words[:2] for command in access.commands if not command.read_only]
    assert changing == [("rm", "-f")]
    assert access.unknown == "the command names a path that is only known when it runs"


def test_a_link_is_followed_before_the_parent_is_taken(project):
    (project / "src/deep").mkdir()
    (project / "link").symlink_to("src/deep")
    assert written("touch link/../x", project) == ["src/x"]
    assert written("cd link && touch ../x", project) == ["src/x"]
    assert written("cd link/.. && touch x", project) == ["x"]


def test_a_glob_with_too_many_matches_is_unknown(project):
    for number in range(1100):
        (project / f"{number}.txt").touch()
    assert "more files than can be checked" in shell_access("cat *.txt", project).unknown


@pytest.mark.parametrize(
    "line",
    ["( " * 500 + "ls" + " )" * 500, "ls;" * 5000, "env " * 500 + "ls", "echo " + "a" * 200_000],
    ids=["nested", "many", "wrapped", "long"],
)
def test_a_line_beyond_the_limits_is_unknown(project, line):
    access = shell_access(line, project)
    assert access.effect == "change"
    assert access.unknown.startswith("the command is too")


def test_a_word_too_long_for_a_file_name_is_no_error(project):
    assert shell_access(f"python -c {'x' * 5000} ~nobody-at-all/a", project).reads == ()
