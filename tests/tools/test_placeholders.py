"""A comment that stands for code must never take its place."""

import json

import pytest

from tests.support.tool_caller import make_files
from zengine_lsp.tools.tool import ToolError

CODE = "".join(f"def step{n}(x):\n    return x + {n}\n\n\n" for n in range(40))
FIRST = "def step0(x):\n    return x - 1\n\n\n"
BODY = (
    "def total(items):\n    prices = load(items)\n    tax = rate() * 2\n    return prices + tax\n"
)


async def overwrite(call, project, before, after):
    make_files(project, {"a.txt": before})
    await call("Read", file_path="a.txt")
    await call("Write", file_path="a.txt", content=after)


@pytest.mark.parametrize(
    "placeholder",
    [
        "# ... rest of the file unchanged ...",
        "# … rest unchanged …",
        "… rest unchanged …",
        "// ... existing code ...",
        "// existing code here",
        "/* ...remaining functions... */",
        "{/* rest of the component stays the same */}",
        "<!-- rest of the page unchanged -->",
        "-- (other functions remain the same)",
        "; Rest of file omitted for brevity",
        "% previous code unchanged",
        "REM rest of the script",
        "# The rest of the code remains unchanged.",
        "# step1 through step39 are unchanged",
        "# [Keep all existing methods]",
        "# Everything else stays the same",
        "# (same as before)",
        '"""... rest of module unchanged ..."""',
        "[Rest of the document unchanged]",
        "...  # rest unchanged",
        "class Rest { /* ... unchanged ... */ }",
        "# ... Rest der Datei unverändert ...",
        "// ...",
    ],
)
async def test_a_write_that_swaps_code_for_a_placeholder_is_refused(call, project, placeholder):
    with pytest.raises(ToolError, match=r"79 lines would be lost.*with Edit"):
        await overwrite(call, project, CODE, f"{FIRST}{placeholder}\n")
    assert (project / "a.txt").read_text() == CODE


async def test_a_placeholder_is_refused_in_a_file_that_grows(call, project):
    added = "".join(f"LIMIT_{n} = {n}\n" for n in range(20))
    lazy = f"{added}def total(items):\n    # ... existing logic ...\n    return prices + tax\n"
    with pytest.raises(ToolError, match="2 lines would be lost"):
        await overwrite(call, project, BODY, lazy)


@pytest.mark.parametrize("tool", ["Edit", "MultiEdit"])
async def test_an_edit_that_swaps_code_for_a_placeholder_is_refused(call, project, tool):
    make_files(project, {"a.py": CODE + BODY})
    await call("Read", file_path="a.py")
    lazy = "def total(items):\n    check(items)\n    log(items)\n    go()\n    # rest unchanged\n"
    edit = {"old_string": BODY, "new_string": lazy}
    with pytest.raises(ToolError, match="`# rest unchanged` would go into the file"):
        await call(tool, file_path="a.py", **(edit if tool == "Edit" else {"edits": [edit]}))
    assert (project / "a.py").read_text() == CODE + BODY


async def test_a_cell_is_not_swapped_for_a_placeholder(call, project):
    cell = {"id": "c", "cell_type": "code", "metadata": {}, "source": BODY.splitlines(True)}
    make_files(project, {"a.ipynb": json.dumps({"cells": [cell], "nbformat": 4})})
    await call("Read", file_path="a.ipynb")
    with pytest.raises(ToolError, match="4 lines would be lost"):
        await call(
            "NotebookEdit", notebook_path="a.ipynb", cell_id="c", new_source="# ... rest ..."
        )


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (CODE, FIRST),
        (f"# Guide\n{BODY}Done.\n", "# Guide\n```go\n// ... existing fields ...\n```\n"),
        (BODY, "def total(items):\n    ...\n"),
        (BODY, "def total(items): ...\n"),
        (f"{CODE}# ... rest unchanged ...\n", f"{FIRST}# ... rest unchanged ...\n"),
        (CODE, CODE.replace("x + 0", "x - 1") + 'LAZY = """\n# ... rest unchanged ...\n"""\n'),
        (
            "# Guide\nSet the port.\n",
            "# Guide\nSet the new port.\n```\n// ... existing code ...\n```",
        ),
        ("a\n// ... existing code ...\nb\n", "a\n// ... rest of the code ...\nb\n"),
        (BODY, "def total(items):\n    # Round the total, and leave the prices unchanged.\n"),
        (BODY, "def total(items):\n    # Wait for the other workers...\n    return wait()\n"),
        (BODY, "def total(items):\n    # ...and then add them up.\n    return sum(items)\n"),
        (BODY, "const all = {\n  ...rest,\n  ...existing\n}\n"),
        (BODY, 'def total(items):\n    print("... rest unchanged ...")\n'),
        (BODY, BODY.replace("rate() * 2", "rate() * 2  # unchanged")),
        (BODY, "def total(items):\n    # Skip it if the file is unchanged\n    return cached()\n"),
    ],
)
async def test_an_edit_that_only_looks_lazy_is_made(call, project, before, after):
    await overwrite(call, project, before, after)
    assert (project / "a.txt").read_text() == after


async def test_a_new_file_may_hold_a_placeholder(call, project):
    await call("Write", file_path="sample.py", content="# ... rest unchanged ...\n")
    assert (project / "sample.py").exists()
