"""One reader for each kind of build file. A reader runs nothing, and gives ids without a folder."""

from collections.abc import Callable, Iterable

from zengine_lsp.verify.checks import Check
from zengine_lsp.verify.ecosystems.compiled import (
    cargo_checks,
    dotnet_checks,
    go_checks,
    gradle_checks,
    maven_checks,
)
from zengine_lsp.verify.ecosystems.node import deno_checks, node_checks
from zengine_lsp.verify.ecosystems.python import python_checks
from zengine_lsp.verify.ecosystems.recipes import (
    just_checks,
    make_checks,
    mise_checks,
    session_checks,
    task_checks,
)
from zengine_lsp.verify.folder import BuildFolder

READERS: tuple[Callable[[BuildFolder], Iterable[Check]], ...] = (
    python_checks,
    node_checks,
    deno_checks,
    cargo_checks,
    go_checks,
    maven_checks,
    gradle_checks,
    dotnet_checks,
    make_checks,
    just_checks,
    mise_checks,
    task_checks,
    session_checks,
)
