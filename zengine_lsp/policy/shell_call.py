"""What the permission rules need to know about a shell line, beyond its `Access`."""

from dataclasses import dataclass

from zengine_lsp.protocol.access import Access, PathUse


@dataclass(frozen=True)
class ShellAccess(Access):
    operand_writes: frozenset[PathUse] = frozenset()
    """The writes that a command's allow rule vouches for, which are all but the redirects."""
    hides_commands: bool = False
    """What is `unknown` could be a whole command, and not only a path."""
