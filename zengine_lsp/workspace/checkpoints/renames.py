"""Finds the files among some changes that were renamed, so that both names go back together."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from zengine_lsp.workspace.checkpoints.contents import VersionReader
from zengine_lsp.workspace.checkpoints.storage import digest_of
from zengine_lsp.workspace.checkpoints.versions import Change, Version, is_a

EMPTY = digest_of(b"")
_MOST_COMPARED = 30


def exact_renames(steps: Mapping[str, Sequence[Change]]) -> dict[str, str]:
    """The old path of each file that began as the same content as one that is gone."""
    gone: dict[str, list[str]] = {}
    for path, version in _gone(steps).items():
        gone.setdefault(version.digest, []).append(path)
    found: dict[str, str] = {}
    for path, each in steps.items() if gone else ():
        if each[-1].after and (olds := gone.get(each[0].after.digest if each[0].after else "")):
            found[path] = next((it for it in olds if Path(it).name == Path(path).name), olds[0])
            olds.remove(found[path])
    return found


def renames(steps: Mapping[str, Sequence[Change]], contents: VersionReader) -> dict[str, str]:
    """The old path of each new one. A file that was also edited must have kept half its lines."""
    found = exact_renames(steps)
    paired = set(found.values())
    left = {path: version for path, version in _gone(steps).items() if path not in paired}
    added = {
        path: each[0].after
        for path, each in steps.items()
        if each[0].before is None and is_a("file", each[0].after) and path not in found
    }
    if left and added and max(len(left), len(added)) <= _MOST_COMPARED:
        found |= _alike(left, added, contents)
    return found


def _gone(steps: Mapping[str, Sequence[Change]]) -> dict[str, Version]:
    return {
        path: first
        for path, each in steps.items()
        if each[-1].after is None and (first := each[0].before) and first.digest not in ("", EMPTY)
    }


def _alike(
    gone: Mapping[str, Version | None], added: Mapping[str, Version | None], contents: VersionReader
) -> dict[str, str]:
    def lines(version: Version | None) -> Counter[bytes]:
        data = contents.data(version) if version and contents.is_readable(version) else b""
        return Counter(filter(None, data.splitlines()))

    olds = {path: lines(version) for path, version in gone.items()}
    found = {}
    for path, version in added.items():
        new = lines(version)
        shares = {it: (old & new).total() / ((old | new).total() or 1) for it, old in olds.items()}
        if shares and shares[best := max(shares, key=shares.__getitem__)] >= 0.5:
            found[path] = best
            del olds[best]
    return found
