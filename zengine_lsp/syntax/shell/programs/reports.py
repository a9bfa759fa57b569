"""The options with which test runners and linters write a report, as `--junitxml=FILE` does."""

from collections.abc import Sequence

from zengine_lsp.syntax.shell.programs.effects import Operand
from zengine_lsp.syntax.shell.runners import without_runner
from zengine_lsp.syntax.shell.words import Word, texts

_PYTEST = """--junitxml --junit-xml --html --report-log --log-file --json-report-file --cov-report
    --basetemp"""
_OUTPUT_FILE = "--outputFile --output-file"
_GO_PROFILES = "coverprofile cpuprofile memprofile blockprofile mutexprofile trace"

# The words that start a command, and its options that name what it writes.
_OPTIONS: dict[tuple[str, ...], str] = {
    ("pytest",): _PYTEST,
    ("coverage", "run"): _PYTEST,
    ("coverage", "xml"): "-o",
    ("coverage", "html"): "-d --directory",
    ("mypy",): "--junit-xml --html-report --txt-report --xml-report --cobertura-xml-report",
    ("ruff",): "-o --output-file",
    ("flake8",): "--output-file",
    ("pylint",): "--output",
    ("eslint",): "-o --output-file",
    **{(tool,): _OUTPUT_FILE for tool in ("jest", "vitest", "npm", "pnpm", "yarn")},
    ("bun", "test"): "--reporter-outfile",
    ("deno", "test"): "--junit-path",
    ("go", "test"): " ".join(f"-{name} --{name}" for name in _GO_PROFILES.split()),
    ("rspec",): "-o --out",
    ("rubocop",): "-o --out",
    ("phpunit",): "--log-junit --coverage-clover",
    ("ctest",): "--output-junit --output-log -O",
}


def reports_of(words: Sequence[Word]) -> tuple[Operand, ...]:
    """The files and folders that a command's options tell it to write reports to."""
    start = without_runner(texts(words))
    options = next((own for name, own in _OPTIONS.items() if start[: len(name)] == name), "")
    found = []
    for word, following in zip(words, [*words[1:], None], strict=True):
        name, equals, text = word.text.partition("=")
        value = word.with_text(text) if equals else following
        # vitest takes a file for each reporter, as in `--outputFile.json=FILE`.
        if value is None or name.partition(".")[0] not in options.split():
            continue
        if name == "--cov-report":
            kind, _, place = value.text.partition(":")
            value = value.with_text("" if kind.startswith("term") else place)
        if value.text not in ("", "-"):
            # pytest empties the folder that it is given for temporary files.
            found.append(Operand(value, recursive=name == "--basetemp"))
    return tuple(found)
