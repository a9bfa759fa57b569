"""A file is one file under every spelling that its disk takes for it."""

import os
import unicodedata
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest

from tests.engine.test_vetoes import without
from tests.support.model_server import reply, say
from tests.support.watching import bash, edit, lay_out, plan, read, write
from zengine_lsp.syntax.path_patterns import matches, restriction_patterns
from zengine_lsp.system.paths import entry_path, native_path, real_path
from zengine_lsp.workspace.buffers import Buffers

COMPOSED, DECOMPOSED = "caf\u00e9.py", "cafe\u0301.py"


@pytest.fixture
def mac_disk(project, monkeypatch):
    """In the project, looking a name up ignores case and composition, as it does on a Mac."""

    def key(name):
        return unicodedata.normalize("NFD", name).lower()

    def stored(path):
        if isinstance(path, int) or not os.fsdecode(path).startswith(f"{project}/"):
            return path
        found = project
        for name in Path(os.fsdecode(path)).relative_to(project).parts:
            names = os.listdir(found) if os.access(f"{found}/", os.R_OK) else []  # noqa: PTH208
            found /= next((each for each in names if key(each) == key(name)), name)
        return found

    def folding(call):
        return lambda path, **options: call(stored(path), **options)

    for name in ("stat", "lstat"):
        monkeypatch.setattr(os, name, folding(getattr(os, name)))


@pytest.mark.parametrize(
    ("stored", "written"),
    [("src/Cart.py", "SRC/cart.PY"), (COMPOSED, DECOMPOSED), (DECOMPOSED, "CAF\u00c9.py")],
)
def test_a_path_is_spelled_as_the_disk_stores_it(project, mac_disk, stored, written):
    lay_out(project, {stored: "x"})
    assert real_path(project / written) == project / stored


def test_a_name_that_does_not_exist_keeps_its_spelling(project, mac_disk):
    lay_out(project, {"src/a": ""})
    assert real_path(project / "SRC/New/b") == project / "src/New/b"


def test_a_link_itself_has_one_spelling_too(project, mac_disk):
    lay_out(project, {"a.txt": ""})
    (project / "link").symlink_to("a.txt")
    assert entry_path(project / "LINK") == project / "link"
    assert entry_path(project / "A.txt") == project / "a.txt"


def test_a_disk_that_tells_case_apart_keeps_such_files_apart(project):
    lay_out(project, {"Makefile": "", "mAKEFILE": "", COMPOSED: ""})
    for name in ("Makefile", "mAKEFILE", "makefile", DECOMPOSED):
        assert real_path(project / name) == project / name
    assert not matches("Makefile", project / "makefile", project)


def test_unsaved_typing_is_found_under_another_spelling(project, mac_disk):
    lay_out(project, {"src/cart.py": "old\n"})
    buffers = Buffers()
    buffers.opened(project / "src/cart.py", "typed\n", 1)
    assert buffers.get(project / "Src/Cart.py").text == "typed\n"


@pytest.mark.parametrize(
    ("target", "attempt"),
    [
        ("a.txt", edit("A.txt", "alpha", "x")),
        ("A.TXT", bash("echo x > a.txt")),
        ("new.txt", write("New.txt")),
        ("*.TXT", write("a.txt")),
        (COMPOSED, write(DECOMPOSED)),
    ],
)
async def test_a_veto_holds_in_any_case(start, project, mac_disk, target, attempt):
    then = [reply(attempt), *[say("Ok.")] * 3]
    chat = await without(start, f"Tweak :: Edit {target}", "Write", "Bash", then=then)
    await chat.finished()
    assert [status for _, status in chat.calls] == ["ok", "denied"]
    assert (project / "a.txt").read_text() == "alpha\n"


async def test_a_deny_rule_holds_in_any_case(start, mac_disk):
    chat = await start(
        reply(plan("Read", "Bash"), read("KEYS/Prod.pem"), bash("cat Keys/prod.PEM")),
        fallback=say("Ok."),
        files={"keys/prod.pem": "x"},
        settings='permissions.deny = ["Read(keys/*.pem)"]',
    )
    await chat.run("Look")
    assert [status for _, status in chat.calls] == ["denied", "denied"]


async def test_a_file_is_read_edited_and_rewound_under_three_spellings(start, project, mac_disk):
    chat = await start(
        reply(plan("Read", "Edit cart.py"), read("Cart.py")),
        reply(edit("CART.py", "old", "new")),
        fallback=say("Ok."),
        files={"cart.py": "old\n"},
    )
    finished = await chat.run("Change it")
    assert {path.name: path.read_text() for path in project.iterdir()} == {"cart.py": "new\n"}
    await chat.send("chat/rewind", turnId=finished["turnId"], scope="code")
    assert (project / "cart.py").read_text() == "old\n"


@pytest.mark.parametrize(
    "written", ["/c/proj/.env", "/C/proj/.env", "/cygdrive/c/proj/.env", "c:/PROJ/.ENV", ".env"]
)
def test_git_bashs_paths_meet_the_rules_and_vetoes_on_windows(written):
    root, home = PureWindowsPath("C:/proj"), PureWindowsPath("C:/Users/me")
    path = native_path(written, root)
    assert path == root / ".env"
    assert matches(written, root / ".env", root)
    for rule in ("./.env", "//c/proj/.env", "/c/proj/.env", "C:\\proj\\.env"):
        assert restriction_patterns([rule], root, home).covers(path)


def test_a_folder_named_c_is_no_drive_elsewhere():
    assert native_path("/c/proj", PurePosixPath("/home")) == PurePosixPath("/c/proj")
    assert native_path("/code/a", PureWindowsPath("D:/p")) == PureWindowsPath("D:/code/a")
