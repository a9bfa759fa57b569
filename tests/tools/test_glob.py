import os

import pytest

from tests.support.tool_caller import make_files
from zengine_lsp.tools.tool import ToolError

NAMES = ["a.py", "src/b.py", "src/c.ts", "src/deep/d.tsx", "app/[id]/page.tsx", "build/e.py"]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("*.py", ["a.py", "src/b.py"]),
        ("./*.py", ["a.py"]),
        ("src/*", ["src/b.py", "src/c.ts"]),
        ("src/**/*.{ts,tsx}", ["src/c.ts", "src/deep/d.tsx"]),
        ("{src,app}/*/*.tsx", ["app/[id]/page.tsx", "src/deep/d.tsx"]),
        ("app/[id]/*", ["app/[id]/page.tsx"]),
        ("**/[ab].p?", ["a.py", "src/b.py"]),
        ("deep/", ["src/deep/d.tsx"]),
        ("build/*.py", ["build/e.py"]),
        ("{root}/src/b.py", ["src/b.py"]),
    ],
)
async def test_patterns_match_as_expected(call, project, pattern, expected):
    make_files(project, dict.fromkeys(NAMES, "") | {".gitignore": "build/\n"})
    output = await call("Glob", pattern=pattern.replace("{root}", str(project)))
    assert sorted(output.text.splitlines()) == expected


async def test_the_newest_come_first_and_the_rest_are_counted(call, project):
    for number in range(205):
        (project / f"{number}.txt").touch()
        os.utime(project / f"{number}.txt", (number, number))
    rows = (await call("Glob", pattern="*")).text.splitlines()
    assert rows[0] == "204.txt" and rows[200].startswith("[The newest 200 of 205.")


async def test_every_root_is_searched_and_told_apart(call, project):
    make_files(project.parent, {"project/main.py": "", "api/main.py": ""})
    call.workspace.roots += (project.parent / "api",)
    rows = (await call("Glob", pattern="main.py")).text.splitlines()
    assert sorted(rows) == [str(project.parent / "api/main.py"), "main.py"]


async def test_protected_files_are_left_out(call, project):
    make_files(project, {".env": "", "a": ""})
    call.protected = {".env"}
    assert (await call("Glob", pattern="*")).text.startswith("a\n[Left out 1 file")


async def test_the_gate_sees_every_folder_that_a_pattern_reaches(call, project):
    reads = call.access("Glob", pattern="{../other,src}/*.py").reads
    assert [use.real for use in reads] == [project.parent / "other", project / "src"]


async def test_a_path_that_is_no_folder_is_refused(call):
    with pytest.raises(ToolError, match="not a folder"):
        await call("Glob", pattern="*", path="nowhere")
