"""What stood at a path at some moment, and a step from one such state to the next."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, cast

from zengine_lsp.workspace.errors import WorkspaceError

Kind = Literal["file", "link", "folder", "uncopied"]


class CheckpointError(WorkspaceError):
    """A copy could not be made or read. The message is a clause that names the cause and fix."""


@dataclass(frozen=True, slots=True)
class Version:
    kind: Kind
    """`uncopied` is a file that is too large or cannot be read."""
    mode: int = 0
    digest: str = ""
    """Of a file's bytes or a link's target. An uncopied file has its size and time instead."""
    is_hard_linked: bool = field(default=False, compare=False)

    @property
    def uncopied_size(self) -> int:
        """In bytes, or 0 if it is not known."""
        return int(self.digest.partition("@")[0] or 0) if self.kind == "uncopied" else 0

    @property
    def has_content(self) -> bool:
        return self.kind in ("file", "link")


class Change(NamedTuple):
    path: str
    """Absolute, with no link among its folders."""
    before: Version | None
    after: Version | None

    @property
    def is_of_folder(self) -> bool:
        return is_a("folder", *filter(None, (self.before, self.after)))


def is_a(kind: Kind, *versions: Version | None) -> bool:
    return all(version is not None and version.kind == kind for version in versions)


def spell(version: Version | None) -> str:
    """The version as text. Journals and the store hold this form, so it must not change."""
    if version is None:
        return ""
    return f"{version.kind}:{version.mode:o}:{version.digest}:{version.is_hard_linked:d}"


def parse(spelled: str) -> Version | None:
    if not spelled:
        return None
    kind, mode, digest, is_hard_linked = spelled.split(":")
    return Version(cast(Kind, kind), int(mode, 8), digest, is_hard_linked == "1")
