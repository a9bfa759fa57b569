"""Which shell lines count as a run of a check."""

import pytest

from tests.support.watching import lay_out
from zengine_lsp.verify.discovery import discover
from zengine_lsp.verify.recognition import is_only_checks, recognise, with_targets

FILES = {
    "pyproject.toml": "[tool.pytest]\n[tool.ruff]\n[tool.uv]\n",
    "tests/test_cart.py": "",
    "tests/test_tax.py": "",
    "web/package.json": '{"scripts": {"test": "vitest run"}}',
    "core/Cargo.toml": "",
    "native/Makefile": "test:\n\t./run one\n\t./run two\n",
    "svc/go.mod": "module svc\n",
    "svc/mise.toml": '[tasks.test]\nrun = "./test.sh"\n',
    "svc/Taskfile.yml": "tasks:\n  test:\n    cmds: [./test.sh, {task: lint}]\n  lint: go vet\n",
    "lib/tox.ini": "[testenv]\ncommands = ./run\n",
    "lib/noxfile.py": "@nox.session(python=['3.12'])\ndef tests(session): ...\n",
    "edge/deno.json": '{"tasks": {"test": "deno test -A"}}',
    "mono/package.json": '{"workspaces": ["*"]}',
    "mono/bun.lock": "",
    "mono/turbo.json": '{"tasks": {"test": {}}}',
    "mono/ui/package.json": '{"name": "@shop/ui", "scripts": {"test": "bun test"}}',
}


@pytest.fixture
def checks(project):
    lay_out(project, FILES)
    return discover([project], "").checks


@pytest.fixture
def exact(project, checks):
    def ids(line):
        matches = [with_targets(each.match) for each in recognise(line, project, checks)]
        return [match.check.id for match in matches if match.difference is None]

    return ids


@pytest.mark.parametrize(
    ("line", "ids"),
    [
        ("uv run pytest", ["pytest"]),
        ("python -m pytest -q --tb short 2>&1", ["pytest"]),
        ("source .venv/bin/activate && pytest -x", ["pytest"]),
        ("pytest tests/", ["pytest"]),
        ("ruff check . && pytest", ["ruff", "pytest"]),
        ("cd web && npm run test", ["web/npm:test"]),
        ("(cd web && npx vitest run)", ["web/npm:test"]),
        ("cargo test --manifest-path core/Cargo.toml --all-features", ["core/cargo:test"]),
        ("make -C native -j 4 test", ["native/make:test"]),
        ("pytest 2>&1 | tail -5; echo $?", ["pytest"]),
        ("if DATABASE_URL=x pytest; then echo good; fi", ["pytest"]),
        ("out=$(time pytest) && git commit -am done", ["pytest"]),
        (
            "cd svc; go test -race -tags slow ./... || mise run test",
            ["svc/go:test", "svc/mise:test"],
        ),
        ("task -d svc test", ["svc/task:test"]),
        ("cd lib && tox -e py312 && nox -s tests", ["lib/tox", "lib/nox:tests"]),
        ("cd edge && deno task test && deno check", ["edge/deno:test", "edge/deno:check"]),
        ("cd mono && bunx turbo run test", ["mono/turbo:test"]),
        ("cd mono && bun --filter @shop/ui test", ["mono/ui/bun:test"]),
        ("cd mono/ui && bun test", ["mono/ui/bun:test"]),
        ("cd web && npx jest", ["web/jest"]),
    ],
)
def test_every_spelling_of_a_whole_check_counts(exact, line, ids):
    assert exact(line) == ids


@pytest.mark.parametrize(
    "line",
    [
        "pytest &",
        "export PYTEST_ADDOPTS='-k a'; pytest",
        "cd svc && go test",
        "cd svc && go test -run Sum ./...",
        "cd mono && npx turbo run test --filter=other",
        "echo pytest",
        "bash -c 'pytest; true'",
        "pytest() { true; }; pytest",
        "pytest tests/test_cart.py",
        "pytest -k nothing",
        "pytest --collect-only",
        "pytest --version",
        "PYTEST_ADDOPTS=--co pytest",
        "cd web && pytest",
        "npm test",
        "cd core && cargo test --no-run",
        "make -C native -n test",
        "make -C native -i test",
        "pytest 'unclosed",
    ],
)
def test_a_partial_or_pretended_run_is_not_the_whole_check(exact, line):
    assert exact(line) == []


@pytest.mark.parametrize(
    ("line", "is_free"),
    [
        ("pytest -q", True),
        ("pytest tests/test_cart.py::test_total -k 'round or sum' | tail -5", True),
        ("cd core && cargo test total", True),
        ("pytest && rm cart.py", False),
        ("pytest --basetemp=tests", False),
        ("pytest ../other/test_it.py", False),
        ("ruff check --fix", False),
        ("cd web && npm test -- -u", False),
        ("make -C native test deploy", False),
        ("uv run --with other pytest", False),
        ("/elsewhere/bin/pytest", False),
        ("ls", False),
    ],
)
def test_only_a_check_or_some_of_its_tests_may_run_outside_the_plan(project, checks, line, is_free):
    assert is_only_checks(line, project, checks) == is_free


@pytest.mark.parametrize(
    ("folder", "manifest", "command", "check"),
    [
        ("web", "package.json", "npm test", "web/npm:test"),
        ("core", "Cargo.toml", "cargo test", "core/cargo:test"),
        ("lib", "tox.ini", "tox", "lib/tox"),
    ],
)
def test_a_run_in_a_package_that_is_not_known_is_not_the_check_above_it(
    project, exact, folder, manifest, command, check
):
    lay_out(project / folder, {f"vendor/other/{manifest}": "", "vendor/other/src/a": ""})
    assert exact(f"cd {folder}/vendor && {command}") == [check]
    assert exact(f"cd {folder}/vendor/other/src && {command}") == []
