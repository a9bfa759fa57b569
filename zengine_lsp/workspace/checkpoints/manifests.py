"""Stores what a command started from, so that its changes can be worked out after a kill.

A whole snapshot is stored seldom. Each command adds only what differs from that one.
"""

import json

from msgspec.structs import asdict

from zengine_lsp.workspace.checkpoints.scans.snapshot import TreeSnapshot
from zengine_lsp.workspace.checkpoints.storage import Storage, digest_of
from zengine_lsp.workspace.checkpoints.targets import Targets
from zengine_lsp.workspace.checkpoints.versions import parse, spell
from zengine_lsp.workspace.checkpoints.watching import Watch

_MOST_DIFFERENCES = 1000


class Manifests:
    """Its methods block."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._base = (0, "", TreeSnapshot((), {}, frozenset(), ()))
        """The store's generation, and the digest under which it has this snapshot."""

    def base_for(self, snapshot: TreeSnapshot) -> tuple[str, TreeSnapshot, dict[str, str]]:
        """A stored snapshot that is close to this one, after its digest, and what differs."""
        generation, digest, base = self._base
        changed = {path: spell(it) for path, it in snapshot.differences_from(base.versions).items()}
        if generation != self._storage.generation() or len(changed) > _MOST_DIFFERENCES:
            whole = {path: spell(it) for path, it in snapshot.versions.items()}
            digest, base, changed = self._keep([whole, list(snapshot.skipped)]), snapshot, {}
            self._base = self._storage.generation(), digest, base
        return digest, base, changed

    def save(self, watch: Watch, snapshot: TreeSnapshot) -> str:
        digest, base, changed = self.base_for(snapshot)
        manifest = {
            "base": digest,
            "changed": changed,
            "skipped": list(base.skipped ^ snapshot.skipped),
            "roots": snapshot.roots,
            "named": {path: spell(it) for path, it in watch.named.items()},
            "targets": asdict(watch.targets),
        }
        return self._keep(manifest, digest)

    def load(self, digest: str, watch_id: str, began: float) -> Watch:
        manifest = json.loads(self._storage.read(digest))
        whole, skipped = json.loads(self._storage.read(manifest["base"]))
        spelled = whole | manifest["changed"]
        versions = {path: version for path, it in spelled.items() if (version := parse(it))}
        passed_over = frozenset(skipped) ^ frozenset(manifest["skipped"])
        return Watch(
            Targets(**manifest["targets"]),
            id=watch_id,
            began=began,
            named={path: parse(it) for path, it in manifest["named"].items()},
            snapshot=TreeSnapshot(tuple(manifest["roots"]), versions, passed_over, ()),
        )

    def _keep(self, value: object, *used: str) -> str:
        data = json.dumps(value).encode()
        self._storage.keep({digest_of(data): data}, used)
        return digest_of(data)
