"""Calls tools in the order that the engine does, for a chat that allows everything."""

from zengine_lsp.process.shell import FixedSetup, Shell
from zengine_lsp.protocol.copying import replace
from zengine_lsp.tools.catalog import STANDARD_TOOLS, parse_arguments, standard_tool
from zengine_lsp.tools.tool import Reviewed, ToolContext
from zengine_lsp.workspace.workspace import Workspace

TOOLS = {name: standard_tool(name) for name in STANDARD_TOOLS}


class ToolCaller:
    def __init__(self, root, environment):
        self.seen = {}
        self.protected = set()
        self.todos = None
        self.live = []
        self.workspace = Workspace((root,))
        self.setup = FixedSetup(root, environment)
        self.shell = Shell(self.setup)
        self._artifacts = root.parent / "artifacts"

    @property
    def context(self):
        return ToolContext(self.workspace, self.shell, self, self.live.append)

    def attach(self, editor):
        self.workspace = Workspace(self.workspace.roots, editor.buffers, editor)
        return editor

    def access(self, name, **raw):
        return TOOLS[name].access(parse_arguments(TOOLS[name], raw), self.context)

    async def __call__(self, name, *, during_approval=None, hunks=None, **raw):
        tool = TOOLS[name]
        arguments = parse_arguments(tool, raw)
        assert tool.title(arguments, self.context)
        change = await tool.propose(arguments, self.context)
        if during_approval:
            during_approval()
        reviewed = change and Reviewed(change, None if hunks is None else frozenset(hunks))
        return await tool.run(arguments, replace(self.context, reviewed=reviewed))

    async def edit(self, path, old, new, **more):
        await self("Read", file_path=str(path))
        return await self("Edit", file_path=str(path), old_string=old, new_string=new, **more)

    def seen_digest(self, path):
        return self.seen[path].digest if path in self.seen else None

    def seen_text(self, path):
        return self.seen[path].text if path in self.seen else None

    def mark_seen(self, document):
        self.seen[document.path] = document

    trusted_roots = ()

    def is_protected(self, path):
        return False

    def may_withhold_below(self, folder):
        return True

    def may_read(self, path):
        return path.name not in self.protected

    def new_artifact(self, suffix):
        return self._artifacts / f"output{suffix}"

    async def telling_excerpt(self, command, excerpt, saved):
        return excerpt

    async def useful_first(self, pattern, paths, lines_of):
        return ()

    def set_todos(self, todos):
        self.todos = todos


def make_files(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
