"""What a scan passes over even where no ignore file says so."""

import re
from collections.abc import Collection

METADATA = frozenset({".git", ".hg", ".svn", ".jj"})
"""Never read and never written, whoever changed it."""

CACHES = frozenset(
    {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".DS_Store"}
)
"""These alone do not keep a folder that the agent made from being removed."""

_ALWAYS = (
    METADATA
    | CACHES
    | {"node_modules", ".tox", ".nox", ".gradle", ".next", ".turbo", ".nyc_output", ".coverage"}
)
_OUTPUT_BESIDE = (
    (("Cargo.toml", "pom.xml"), ("target",)),
    (("build.gradle", "build.gradle.kts"), ("build",)),
    ((".csproj", ".fsproj", ".vbproj"), ("bin", "obj")),
)
# The scratch files of Vim, Emacs and our own writes.
_SCRATCH = re.compile(r"\..+\.sw[a-p]|\.#.+|#.+#|\.zengine-\w+\.tmp")


def skipped_among(names: Collection[str]) -> set[str]:
    skipped = {name for name in names if name in _ALWAYS or _SCRATCH.fullmatch(name)}
    for build_files, outputs in _OUTPUT_BESIDE:
        present = [output for output in outputs if output in names]
        if present and any(name.endswith(build_files) for name in names):
            skipped.update(present)
    return skipped
