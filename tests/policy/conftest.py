"""A small project, and a way to judge shell lines and other calls in it."""

from pathlib import Path

import pytest

from zengine_lsp.config.rules import SourcedRule
from zengine_lsp.policy.permissions import build_permissions, judge
from zengine_lsp.protocol.access import Access
from zengine_lsp.tools.shell.access import shell_access
from zengine_lsp.workspace.paths import path_use


class Gate:
    def __init__(self, root):
        self.root = root

    def permissions(self, allow=(), ask=(), deny=(), **places):
        levels = {"allow": allow, "ask": ask, "deny": deny}
        rules = [SourcedRule(level, text, self.root) for level in levels for text in levels[level]]
        return build_permissions(rules, (self.root,), Path.home().resolve(), **places)

    def judge(self, call, mode="default", **rules):
        """`call` is an `Access` or a shell line."""
        access = shell_access(call, self.root) if isinstance(call, str) else call
        return judge(access, self.permissions(**rules), mode)

    def level(self, call, mode="default", **rules):
        return self.judge(call, mode, **rules).level.name.lower()

    def reading(self, path, tool="Read"):
        return Access(tool, "read", reads=(path_use(path, self.root, recursive=tool != "Read"),))

    def writing(self, path, tool="Edit"):
        return Access(tool, "change", writes=(path_use(path, self.root),))


@pytest.fixture
def gate(project):
    for name in (".env", "README.md", "src/app.py", "src/b.py", "secrets/key", ".git/config"):
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).write_text("text\n")
    (project.parent / "outside.txt").write_text("text\n")
    return Gate(project)
