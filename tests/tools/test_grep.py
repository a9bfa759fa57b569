import os
import shutil
import subprocess
from pathlib import Path

import psutil
import pytest

from tests.support.buffer_editor import BufferEditor
from tests.support.repositories import repository
from tests.support.tool_caller import make_files
from zengine_lsp.tools.search import grep, grep_scope
from zengine_lsp.tools.tool import ToolError
from zengine_lsp.workspace.errors import WorkspaceError
from zengine_lsp.workspace.search import matches

FILES = {
    ".gitignore": "build/\n*.log\n/src/made.py\n",
    ".hidden/conf": "total = 0\n",
    "a.log": "total\n",
    "build/out.py": "total\n",
    "crlf.txt": b"first\r\ntotal\r\n",
    "data.bin": b"\0total\n",
    "late.bin": b"total\n" * 20_000 + b"\0",
    "latin.txt": b"Gr\xfc\xdfe total\n",
    "odd: name\n.txt": "-total\n",
    "src/.gitignore": "!keep.log\n",
    "src/cart.py": "import os\n\ndef total(items):\n    return sum(items)\n\n\nTOTAL = total([])",
    "src/keep.log": "total\n",
    "src/made.py": "total\n",
    "src/view.ts": "const é = total;\ninterface{}\n",
    "wide.txt": "é total\n".encode("utf-16"),
}


def use_fallback(call):
    programs = Path.home() / "bin"
    programs.mkdir(exist_ok=True)
    if not (programs / "git").exists():
        (programs / "git").symlink_to(shutil.which("git"))
    call.setup.environment = {"PATH": str(programs), "HOME": str(Path.home())}


@pytest.fixture(params=["ripgrep", "fallback"])
def search(request, call):
    assert shutil.which("rg"), "Install ripgrep: the tests compare it with the fallback."
    if request.param == "fallback":
        use_fallback(call)

    async def search(pattern, mode="content", **more):
        return (await call("Grep", pattern=pattern, output_mode=mode, **more)).text

    return search


@pytest.mark.parametrize("in_repository", [False, True])
async def test_ripgrep_and_the_fallback_agree(call, project, monkeypatch, in_repository):
    make_files(project, FILES | {"../.gitignore": "*\n"})
    (project / "link.py").symlink_to("src/cart.py")
    os.mkfifo(project / "pipe")
    if in_repository:
        subprocess.run(["git", "init", "-q"], cwd=project, check=True)
    calls = [
        {"pattern": "total", "output_mode": "files_with_matches"},
        {"pattern": "total", "output_mode": "count", "-i": True},
        {"pattern": "total", "-C": 1},
        {"pattern": "^total$"},
        {"pattern": "-total"},
        {"pattern": r"\b[[:upper:]]+\b|é", "type": "ts"},
        {"pattern": r"def .*?\)\s*:\n\s+return", "multiline": True},
        {"pattern": "total", "path": "src", "glob": "!*.ts"},
        {"pattern": "total", "path": "build"},
        {"pattern": "total", "path": "wide.txt"},
        {"pattern": "total", "offset": 4, "head_limit": 2},
    ]

    async def results():
        return [(await call("Grep", **{"output_mode": "content"} | each)).text for each in calls]

    with monkeypatch.context() as patch:
        patch.setattr(matches, "python_command", lambda _: pytest.fail("ripgrep was not used"))
        with_ripgrep = await results()
    use_fallback(call)
    assert await results() == with_ripgrep
    assert not any("No matches" in text for text in with_ripgrep)


async def test_a_linked_worktree_is_searched_as_git_sees_it(search, project):
    main = project.parent / "main"
    script = "echo word > kept.log; git add .; git commit -qm Log; git worktree add ../project"
    repository(main, script)
    make_files(main, {".git/info/exclude": "local.txt\n"})
    make_files(Path.home(), {".config/git/ignore": "*.log\n/src/notes\n"})
    make_files(project, dict.fromkeys(["src/a", "src/notes", "local.txt", "new.log"], "word\n"))
    assert sorted((await search("word", "files_with_matches")).split()) == ["kept.log", "src/a"]
    assert await search("word", "files_with_matches", path="src") == "src/a"


async def test_ignored_and_binary_files_are_skipped_and_encodings_read(search, project):
    make_files(project, FILES)
    assert await search("total", glob="*.txt *.bin,*.log !odd*") == (
        "crlf.txt:2:total\nlatin.txt:1:Grüße total\nsrc/keep.log:1:total\nwide.txt:1:é total"
    )


async def test_context_is_shown_as_grep_shows_it(search, project):
    make_files(project, {"a": "x\n1\n2\n3\nx\nx\n4\n"})
    assert await search("x", **{"-A": 1}) == "a:1:x\na-2-1\n--\na:5:x\na:6:x\na-7-4"


async def test_pages_cover_every_match_once(search, project):
    make_files(project, {"a": "x\n" * 3, "b": "x\n", "c": "x\n" * 3})
    pages = [await search("x", head_limit=2, offset=offset) for offset in (0, 2, 4, 6)]
    rows = [row for page in pages for row in page.splitlines() if not row.startswith("[")]
    assert rows == (await search("x")).splitlines() and len(rows) == 7
    assert pages[1].endswith("set offset to 4.]") and "[" not in pages[3]


async def test_a_multiline_match_is_paged_by_its_lines(search, project):
    make_files(project, {"a": "f(\n1)\n-\nf(2)\n"})
    first = await search(r"f\(.*?\)", multiline=True, head_limit=2)
    assert first.startswith("a:1:f(\na:2:1)\n[") and first.endswith("offset to 2.]")
    assert await search(r"f\(.*?\)", multiline=True, offset=2) == "a:4:f(2)"


async def test_a_hit_in_a_minified_file_is_a_window(search, project):
    make_files(project, {"min.js": "é;" * 1_000_000 + "findMe();" + "y;" * 1_000_000})
    text = await search("findMe")
    assert "findMe();" in text and text.count("characters left out") == 2 and len(text) < 600


async def test_output_is_capped_by_size(search, project):
    make_files(project, {"a": ("x" * 399 + "\n") * 500})
    text = await search("x", head_limit=0)
    assert len(text) < 20_200 and "500 matches in 1 file in all" in text


async def test_unsaved_text_is_searched_in_place_of_the_disk(search, call, project):
    make_files(project, {"a": "old\n", "b": "old\n"})
    editor = call.attach(BufferEditor())
    editor.open(project / "a")
    editor.type(project / "a", "first\nnew\n")
    editor.buffers.opened(project / "fresh", "new\n", 1)
    editor.buffers.opened(project.parent / "outside", "new\n", 1)
    assert await search("old|new") == "a:2:new\nb:1:old\nfresh:1:new"


@pytest.mark.parametrize("most_judged", [0, 100])
async def test_a_protected_file_gives_nothing_away(search, call, project, monkeypatch, most_judged):
    monkeypatch.setattr(grep_scope, "_MOST_FILES_JUDGED", most_judged)
    make_files(project, {".env": "KEY=abc\n"})
    call.protected = {".env"}
    text = await search("KEY=a")
    assert text == await search("KEY=z") and "may not read" in text


async def test_every_root_is_searched(search, call, project):
    make_files(project.parent, {"project/main.py": "x\n", "api/main.py": "x\n"})
    call.workspace.roots += (project.parent / "api",)
    assert await search("x") == f"{project.parent}/api/main.py:1:x\nmain.py:1:x"


@pytest.mark.parametrize("pattern", [r"(?<=inter)face", "interface{}"])
async def test_a_pattern_that_only_python_takes_still_works(search, project, pattern):
    make_files(project, FILES)
    assert await search(pattern, "files_with_matches") == "src/view.ts"


async def test_a_bad_pattern_or_path_says_what_to_do(search, project):
    os.mkfifo(project / "pipe")
    with pytest.raises(WorkspaceError, match="backslash"):
        await search("total(")
    with pytest.raises(WorkspaceError, match="nowhere cannot be searched"):
        await search("x", path="nowhere")
    with pytest.raises(WorkspaceError, match="a pipe"):
        await search("x", path="pipe")
    assert "set multiline" in await search(r"a\nb")


async def test_a_runaway_pattern_is_stopped_and_its_process_ended(call, project, monkeypatch):
    monkeypatch.setattr(grep, "SEARCH_SECONDS", 0.7)
    make_files(project, {"a": "a" * 80 + "!\n"})
    use_fallback(call)
    others = set(psutil.Process().children())
    with pytest.raises(ToolError, match="stopped after"):
        await call("Grep", pattern="(a+)+$")
    assert set(psutil.Process().children()) <= others
