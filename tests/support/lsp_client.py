"""A small editor on pytest-lsp: it holds buffers, applies edits and saves them."""

import re
from contextlib import asynccontextmanager

from lsprotocol import converters, types
from pytest_lsp import LanguageClient, client_capabilities
from pytest_lsp.client import DEFAULT_CLIENT_FEATURES, register_lsp_features

from tests.support.environment import ZENGINE
from tests.support.watching import WatchedChat
from zengine_lsp.system.paths import path_from_uri


def _converter():
    """lsprotocol reads each code action that has a command as if it were that command."""
    converter = converters.get_converter()

    def structure(raw, _kind):
        is_command = isinstance(raw.get("command"), str)
        return converter.structure(raw, types.Command if is_command else types.CodeAction)

    converter.register_structure_hook(types.Command | types.CodeAction, structure)
    return converter


class Editor:
    def __init__(self):
        self.client = LanguageClient(converter_factory=_converter)
        self.events, self.edits, self.saves, self.registrations = [], [], [], []
        self.buffers, self.versions = {}, {}
        self.codec, self.unit = "utf-16-le", 2
        register_lsp_features(self.client, DEFAULT_CLIENT_FEATURES)
        self.watch = lambda event: None
        self.on("zengine/event", self._take_event)
        self.on("zengine/editor/save", self._save)
        self.on(types.WORKSPACE_APPLY_EDIT, self._apply)
        self.on(types.CLIENT_REGISTER_CAPABILITY, self._register)

    def on(self, method, handler):
        self.client.feature(method)(lambda params: handler(params))

    async def request(self, method, params):
        return await self.client.protocol.send_request_async(method, params)

    async def open_chat(self, mode=None, **params):
        opened = await self.request("zengine/chat/open", params)
        chat = WatchedChat(opened["chatId"], self.request, self.events)
        chat.snapshot = opened["snapshot"]
        if mode is not None:
            await chat.send("chat/setMode", mode=mode)
        return chat

    def open(self, path, text=None):
        uri = path.as_uri()
        self.buffers[uri] = path.read_bytes().decode() if text is None else text
        self.versions[uri] = 1
        item = types.TextDocumentItem(uri, "plaintext", 1, self.buffers[uri])
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        return types.TextDocumentIdentifier(uri)

    def type(self, path, text):
        self.buffers[path.as_uri()] = text
        self._changed(path.as_uri(), [types.TextDocumentContentChangeWholeDocument(text)])

    def text(self, path):
        return self.buffers[path.as_uri()]

    def apply(self, workspace_edit):
        changes = workspace_edit.changes or {
            each.text_document.uri: each.edits for each in workspace_edit.document_changes
        }
        for uri, edits in changes.items():
            edits = sorted(edits, key=lambda each: each.range.start, reverse=True)
            for each in edits:
                text = self.buffers[uri]
                start, end = (
                    self._offset(text, each.range.start),
                    self._offset(text, each.range.end),
                )
                self.buffers[uri] = text[:start] + each.new_text + text[end:]
            partial = types.TextDocumentContentChangePartial
            self._changed(uri, [partial(each.range, each.new_text) for each in edits])

    async def execute(self, command):
        params = types.ExecuteCommandParams(command.command, command.arguments)
        return await self.client.workspace_execute_command_async(params)

    async def code_actions(self, document, start, end=None, diagnostics=()):
        place = types.Range(types.Position(*start), types.Position(*(end or start)))
        params = types.CodeActionParams(document, place, types.CodeActionContext(list(diagnostics)))
        found = await self.client.text_document_code_action_async(params)
        return {action.title: action for action in found}

    def _take_event(self, event):
        self.events.append(event)
        self.watch(event)

    def _offset(self, text, position):
        lines = re.findall(r"[^\n]*\n|[^\n]*", text)
        head = lines[position.line].encode(self.codec)[: position.character * self.unit]
        return sum(map(len, lines[: position.line])) + len(head.decode(self.codec))

    def _changed(self, uri, changes):
        self.versions[uri] += 1
        document = types.VersionedTextDocumentIdentifier(version=self.versions[uri], uri=uri)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, changes))

    def _apply(self, params):
        self.edits.append(params.edit)
        self.apply(params.edit)
        return types.ApplyWorkspaceEditResult(applied=True)

    def _save(self, params):
        self.saves.append(params["uri"])
        path_from_uri(params["uri"]).write_bytes(self.buffers[params["uri"]].encode())

    def _register(self, params):
        self.registrations += params.registrations


@asynccontextmanager
async def connect(roots, environment, options=(("panel", True),), client="visual-studio-code"):
    editor = Editor()
    await editor.client.start_io(*ZENGINE, "lsp", "--stdio", env=environment, cwd=roots[0].parent)
    editor.process = editor.client._server
    result = await editor.client.initialize_session(
        types.InitializeParams(
            capabilities=client_capabilities(client) if isinstance(client, str) else client,
            workspace_folders=[types.WorkspaceFolder(root.as_uri(), root.name) for root in roots],
            initialization_options=dict(options),
        )
    )
    editor.capabilities = result.capabilities
    if result.capabilities.position_encoding == "utf-8":
        editor.codec, editor.unit = "utf-8", 1
    try:
        yield editor
    finally:
        if editor.process.returncode is None:
            await editor.client.shutdown_session()
        await editor.client.stop()
