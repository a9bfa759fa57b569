"""Which shell lines count as a run of a check."""

import pytest

from tests.support.watching import lay_out
from zengine_lsp.verify.discovery import discover
from zengine_lsp.verify.recognition import is_only_checks, recognise, widened

FILES = {
    "pyproject.toml": "[tool.pytest]\n[tool.ruff]\n[tool.uv]\n",
    "tests/test_cart.py": "",
    "tests/test_tax.py": "",
    "web/package.json": '{"scripts": {"test": "vitest run"}}',
    "core/Cargo.toml": "",
    "native/Makefile": "test:\n\t./run one\n\t./run two\n",
}


@pytest.fixture
def checks(project):
    lay_out(project, FILES)
    return discover([project], "").checks


@pytest.fixture
def exact(project, checks):
    def ids(line):
        sightings = map(widened, recognise(line, project, checks))
        return [sighting.check.id for sighting in sightings if sighting.is_exact]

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
    ],
)
def test_every_spelling_of_a_whole_check_counts(exact, line, ids):
    assert exact(line) == ids


@pytest.mark.parametrize(
    "line",
    [
        "pytest || true",
        "pytest; true",
        "pytest; echo $?",
        "pytest | tail -5",
        "pytest &",
        "! pytest",
        "true || pytest",
        "exit 0; pytest",
        "if pytest; then echo good; fi",
        "echo $(pytest)",
        "echo pytest",
        "bash -c 'pytest; true'",
        "pytest() { true; }; pytest",
        "pytest && sed -i s/a/b/ cart.py",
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
def test_a_masked_partial_or_pretended_run_does_not_count(exact, line):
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
