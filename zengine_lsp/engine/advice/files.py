"""The files that a message may be about: finding them, and attaching those that were advised."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import anyio
from anyio import to_thread

from zengine_lsp.context.touches import file_names
from zengine_lsp.engine.prompt.attachments import mentioned_files
from zengine_lsp.engine.prompt.instructions import instruction_reader
from zengine_lsp.engine.record.recorder import new_id
from zengine_lsp.engine.scopes.internal_calls import InternalCall
from zengine_lsp.engine.scopes.turn import TurnState
from zengine_lsp.index.roles import role_of
from zengine_lsp.policy.verdict import Level
from zengine_lsp.protocol.access import Access
from zengine_lsp.protocol.events import ItemUpdated
from zengine_lsp.protocol.items import FileLink, NoteItem
from zengine_lsp.protocol.messages import Content, attached_file
from zengine_lsp.system.paths import path_from_uri
from zengine_lsp.tools.files.images import IMAGE_SUFFIXES
from zengine_lsp.workspace.errors import WorkspaceError

_CHIP = "Read ahead"
_MOST_NAMES = 40
_LARGEST_BYTES = 64 * 1024
_LINE_NUMBER_CHARACTERS = 4
_PATIENCE = 0.25
"""The share of the deadline for which an index that is being built is waited for."""


class MessageFiles:
    """The files that one message may be about."""

    def __init__(self, turn: TurnState, text: str, is_first: bool) -> None:
        agent = self._agent = turn.agent
        self._text = text
        # A later message leans on the chat, and a command on its template, so the words of
        # neither are ground for a guess.
        self._stands_alone = is_first and not turn.is_command
        self._is_delegated = turn.is_delegated
        self._seen = frozenset(agent.state.seen)
        items = reversed(agent.state.items.values())
        self._attached = next((item.attachments for item in items if item.kind == "user"), ())
        deadline = agent.settings.decisions.timeout_ms / 1000
        self._patience = _PATIENCE * deadline

    async def wanted(self, may_guess: bool) -> list[Path]:
        if self._is_delegated:
            return []
        index = self._agent.project.index
        with anyio.move_on_after(self._patience):
            await index.ready()
        if not index.is_ready:
            return await to_thread.run_sync(self._named)
        if not self._stands_alone:
            return await index.wanted(self._text, "files")
        return await index.wanted(self._text, "guesses" if may_guess else "definitions")

    async def size_if_attached(self, path: Path) -> int | None:
        agent, workspace = self._agent, self._agent.workspace
        mentioned = [path_from_uri(each.uri) for each in mentioned_files(self._text, workspace)]
        if path in mentioned or workspace.display(path) in self._attached:
            return None
        try:
            use = workspace.resolve(path)
            if str(use.real) in self._seen or not workspace.contains(use.real):
                return None
            is_allowed = (
                agent.chat.permissions.judge(Access("Read", "read", reads=(use,))).level
                == Level.ALLOW
            )
            is_small = (await anyio.Path(use.real).stat()).st_size <= _LARGEST_BYTES
            if not (is_allowed and is_small) or path.suffix.lower() in IMAGE_SUFFIXES:
                return None
            if path.suffix == ".md" and use.real in await instruction_reader(agent.chat).standing():
                return None
            text = (await workspace.read(use.real)).text
        except (OSError, WorkspaceError):
            return None
        return len(text) + text.count("\n") * _LINE_NUMBER_CHARACTERS if text else None

    def _named(self) -> list[Path]:
        """All that can be known without the index."""
        workspace, found = self._agent.workspace, []
        for name in file_names(self._text)[:_MOST_NAMES]:
            with suppress(OSError, WorkspaceError):
                use = workspace.resolve(name)
                if role_of(name) != "skipped" and use.real.is_file():
                    found.append(use.named)
        return list(dict.fromkeys(found))


async def prefetched(
    turn: TurnState, call_tool: InternalCall, paths: Sequence[Path]
) -> list[Content]:
    """As attached files are, but one that a rule or a hook keeps back is passed over quietly.

    So is one that holds a secret: the user did not ask for it, so it must not cost them a card.
    """
    agent, content, links = turn.agent, list[Content](), list[FileLink]()
    for path in paths:
        try:
            document = await agent.workspace.read(agent.workspace.resolve(path).real)
        except (OSError, WorkspaceError):
            continue
        if await agent.chat.screening.holds_secret(document.path, document.text):
            continue
        result = await call_tool(
            "Read", {"file_path": str(path)}, "only_if_allowed", is_shown=False
        )
        if result.output is not None:
            text = agent.compactor.fitted(result.for_model, len(paths), len(paths))
            name = agent.workspace.display(path)
            content.append(attached_file(name, text))
            links.append(agent.workspace.link(path))
    if links:
        item = NoteItem(
            id=new_id("chip"), turn_id=turn.turn_id, kind="chip", text=_CHIP, files=tuple(links)
        )
        agent.recorder.record(ItemUpdated(item=item))
    return content
