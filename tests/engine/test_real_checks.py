"""Real pytest, npm, Vitest, Cargo, Go and Make projects, with nothing configured."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.checking import chips, trust_project, verification, verify, work
from tests.support.model_server import say
from tests.support.watching import bash, edit

# Read before a test moves the home folder: rustup finds its toolchains there.
RUSTUP_HOME = os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup"))
GO_CACHE = os.environ.get("GOCACHE", str(Path.home() / ".cache" / "go-build"))
DONE = say("Done.")


@dataclass(frozen=True)
class Sample:
    """Its first file has a bug: it subtracts."""

    check: str
    command: str
    files: dict[str, str]
    failing_place: tuple[str, int] | None

    def edit(self, old, new):
        return edit(next(iter(self.files)), old, new)


PYTEST = Sample(
    "pytest",
    "python -m pytest -q",
    {
        "cart.py": "def add(a, b):\n    return a - b\n",
        "test_cart.py": "from cart import add\n\ndef test_add():\n    assert add(1, 2) == 3\n",
        "pyproject.toml": "[tool.pytest.ini_options]\n",
    },
    ("test_cart.py", 4),
)
NPM = Sample(
    "npm:test",
    "npm test",
    {
        "cart.js": "exports.add = (a, b) => a - b;\n",
        "cart.test.js": 'const { add } = require("./cart");\n'
        'require("node:test")("adds", () => {\n  require("assert").equal(add(1, 2), 3);\n});\n',
        "package.json": '{"scripts": {"test": "node --test"}}',
        ".npmrc": "update-notifier=false\n",
    },
    ("cart.test.js", 3),
)
CARGO = Sample(
    "cargo:test",
    "cargo test --offline",
    {
        "src/lib.rs": "pub fn add(a: i32, b: i32) -> i32 { a - b }\n"
        "#[test]\nfn adds() {\n    assert_eq!(add(1, 2), 3);\n}\n",
        "Cargo.toml": '[package]\nname = "cart"\nversion = "0.1.0"\n[lib]\ndoctest = false\n',
    },
    ("src/lib.rs", 4),
)
VITEST = Sample(
    "npm:test",
    "npx vitest run",
    {
        "cart.js": "export const add = (a, b) => a - b;\n",
        "cart.test.js": 'import { add } from "./cart";\nimport { expect, it } from "vitest";\n'
        'it("adds", () => {\n  expect(add(1, 2)).toBe(3);\n});\n',
        "package.json": '{"type": "module", "scripts": {"test": "vitest run"}}',
        ".npmrc": "update-notifier=false\n",
    },
    ("cart.test.js", 4),
)
GO = Sample(
    "go:test",
    "go test -v ./...",
    {
        "cart.go": "package cart\n\nfunc Add(a, b int) int { return a - b }\n",
        "cart_test.go": 'package cart\n\nimport "testing"\n\nfunc TestAdds(t *testing.T) {\n'
        '\tif Add(1, 2) != 3 {\n\t\tt.Fatal("not 3")\n\t}\n}\n',
        "go.mod": "module cart\n\ngo 1.19\n",
    },
    ("cart_test.go", 7),
)
MAKE = Sample(
    "make:test",
    "make test",
    {
        "cart.c": "int add(int a, int b) { return a - b; }\n"
        "int main(void) { return add(1, 2) != 3; }\n",
        "Makefile": "test:\n\t$(CC) -o cart cart.c\n\t./cart\n",
    },
    None,
)


@pytest.fixture(autouse=True)
def toolchains(environment, monkeypatch):
    monkeypatch.setenv("RUSTUP_HOME", RUSTUP_HOME)
    monkeypatch.setenv("GOCACHE", GO_CACHE)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


def install_vitest(project):
    program = Path(shutil.which("vitest")).resolve()
    packages = next(each for each in program.parents if each.name == "node_modules")
    (project / "node_modules").mkdir()
    for package in packages.iterdir():
        (project / "node_modules" / package.name).symlink_to(package)


@pytest.mark.parametrize(
    "sample", [PYTEST, NPM, VITEST, CARGO, GO, MAKE], ids=lambda sample: sample.command
)
async def test_a_real_project_gets_the_right_badge_and_proof(start, project, sample):
    if sample is VITEST:
        install_vitest(project)
    chat = await start(files=sample.files, fallback=DONE)
    findings, piped = chat.context.project.diagnostics, bash(f"{sample.command} 2>&1 | tail -1")

    async def turn(*calls):
        chat.model.add(work(*calls), DONE)
        return await chat.run("Fix the sum")

    failed = await turn(sample.edit("a - b", "a * b"), verify(sample.check))
    assert failed["badge"] == "failed"
    if sample.failing_place is not None:
        name, line = sample.failing_place
        assert f"{sample.check}: 1 failed" in chips(failed)
        assert [finding.line for finding in findings.at(project / name)] == [line]

    verified = await turn(piped, sample.edit("a * b", "a + b"), piped)
    assert verified["badge"] == "verified"
    if sample.failing_place is None:
        return
    assert f"{sample.check}: 1 passed" in chips(verified)
    assert findings.at(project / name) == []
    assert ["add" in each.lower() for each in verified["provenBy"]] == [True]

    tried = await chat.run("/prove")
    assert (tried["badge"], len(tried["provenBy"])) == ("verified", 1)
    assert tried["item"]["warnings"][0].startswith("Fails without the change, and passes with it")


async def test_auto_finds_and_runs_a_real_project_s_tests(start, project):
    trust_project(project)
    script = work(PYTEST.edit("a - b", "a + b")), DONE
    chat = await start(*script, files=PYTEST.files, settings=verification("auto", "\n"))
    assert {"Verified", "pytest: 1 passed"} <= chips(await chat.run("Fix the sum")).keys()


async def test_bytecode_from_just_before_a_change_does_not_pass_for_the_new_code(start, project):
    files = {**PYTEST.files, "cart.py": "def add(a, b):\n    return a + b\n"}
    same_moment = "touch -t 202001010000 cart.py"
    compile_and_break = (
        f"{same_moment} && python -m py_compile cart.py && touch -r cart.py __pycache__/* && "
        f"printf %s '{PYTEST.files['cart.py']}' > cart.py && {same_moment}"
    )
    chat = await start(work(bash(compile_and_break), verify("pytest")), files=files, fallback=DONE)
    assert "pytest: 1 failed" in chips(await chat.run("Go"))


async def test_a_run_of_some_tests_keeps_the_diagnostics_of_the_others(start, project):
    files = {**PYTEST.files, "test_tax.py": "def test_tax():\n    assert False\n"}
    calls = bash("pytest"), PYTEST.edit("a - b", "a + b"), bash("pytest test_cart.py")
    chat = await start(work(*calls), DONE, files=files)
    assert (await chat.run("Fix the sum"))["badge"] == "failed"
    findings = chat.context.project.diagnostics
    assert findings.at(project / "test_cart.py") == []
    assert findings.at(project / "test_tax.py")[0].message == "test_tax failed: assert False"
