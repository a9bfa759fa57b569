"""Path patterns in rules and in plan targets."""

from pathlib import PurePosixPath, PureWindowsPath

import pytest

from zengine_lsp.syntax.path_patterns import matches, rule_pattern

ROOT = PurePosixPath("/project")
HOME = PurePosixPath("/home/me")


@pytest.mark.parametrize(
    ("pattern", "inside", "outside"),
    [
        ("./.env", ".env", "src/.env"),
        (".env", "src/.env", ".envrc"),
        ("/src/*.py", "src/a.py", "src/deep/a.py"),
        ("src/**", "src/deep/a.py", "lib/src/a.py"),
        ("src/**/test_?.py", "src/test_a.py", "src/test_ab.py"),
        ("build/", "lib/build/a", "builder/a"),
        ("//etc/**", "/etc/hosts", "etc/hosts"),
        ("~/.ssh", "/home/me/.ssh/key", ".ssh/key"),
        ("../shared/*", "/shared/a", "shared/a"),
        ("./[^a].py", "b.py", "a.py"),
        (r"./\*.py", "*.py", "a.py"),
    ],
)
def test_a_rules_path_follows_gitignore_from_its_anchor(pattern, inside, outside):
    compiled = rule_pattern(pattern, ROOT, HOME, ignore_case=False)
    assert compiled.covers(ROOT / inside)
    assert not compiled.covers(ROOT / outside)


@pytest.mark.parametrize(
    ("pattern", "folder", "possible"),
    [
        ("./.env", "/", True),
        ("./.env", "src", False),
        (".env", "src", True),
        ("a/*/b", "a/x", True),
    ],
)
def test_a_pattern_knows_which_folders_could_hold_a_match(pattern, folder, possible):
    assert rule_pattern(pattern, ROOT, HOME, False).may_match_below(ROOT / folder) == possible


def test_an_absolute_rule_names_a_windows_drive_by_its_letter():
    root = PureWindowsPath("D:/project")
    assert rule_pattern("//c/keys/**", root, root, True).covers(PureWindowsPath(r"C:\Keys\a"))


@pytest.mark.parametrize(
    ("target", "inside", "outside"),
    [
        ("cart.py", "cart.py", "src/cart.py"),
        ("./src/", "src/deep/a.py", "src2/a.py"),
        (".", "a.py", "/a.py"),
        ("*.py", "src/deep/a.py", "a.pyc"),
        ("src/*.{ts,tsx}", "src/a.tsx", "src/a.js"),
        ("app/[id]/page.tsx", "app/[id]/page.tsx", "app/other/page.tsx"),
        ("/other/a.py", "/other/a.py", "other/a.py"),
    ],
)
def test_a_plan_target_is_a_path_a_folder_or_a_glob(target, inside, outside):
    assert matches(target, ROOT / inside, ROOT)
    assert not matches(target, ROOT / outside, ROOT)
