"""The standard language features, and which kind of document each serves."""

from collections.abc import Sequence

from lsprotocol import types

from zengine_lsp.planning.document import SUFFIX
from zengine_lsp.protocol.events import Event, PlanPaused, PlanResumed
from zengine_lsp.server.code_actions import CodeActions
from zengine_lsp.server.documents import OpenDocument
from zengine_lsp.server.plain.client import PlainClient
from zengine_lsp.server.plan_actions import PlanActions
from zengine_lsp.server.plan_reading import LEGEND, PlanReading
from zengine_lsp.server.session import Session
from zengine_lsp.server.settings_completion import complete_settings, is_settings_file

_PLANS = [{"pattern": f"**/*{SUFFIX}"}]
_SETTINGS = [{"pattern": "**/settings.toml"}, {"pattern": "**/settings.local.toml"}]
_LEGEND = {"tokenTypes": LEGEND.token_types, "tokenModifiers": LEGEND.token_modifiers}

# For each feature: the client's capability, the method to register, and its options.
_SCOPED = {
    "hover": (types.TEXT_DOCUMENT_HOVER, {"documentSelector": _PLANS}),
    "code_lens": (types.TEXT_DOCUMENT_CODE_LENS, {"documentSelector": _PLANS}),
    "completion": (types.TEXT_DOCUMENT_COMPLETION, {"documentSelector": _PLANS + _SETTINGS}),
    "semantic_tokens": (
        "textDocument/semanticTokens",
        {"documentSelector": _PLANS, "legend": _LEGEND, "full": True},
    ),
}


def withhold_scoped(client: types.ClientCapabilities, server: types.ServerCapabilities) -> None:
    """Leave out of the answer to `initialize` the features that are registered after it."""
    for name in _scoped(client):
        setattr(server, f"{name}_provider", None)


def _scoped(client: types.ClientCapabilities) -> list[str]:
    """The features that this client lets the server claim for its own files alone.

    Claiming them for every file would get in the way of the user's other language servers.
    """
    return [
        name
        for name in _SCOPED
        if getattr(getattr(client.text_document, name, None), "dynamic_registration", False)
    ]


class Features:
    def __init__(self, session: Session, plain: PlainClient) -> None:
        self._session = session
        self._rpc = session.rpc
        self._plan_actions = PlanActions(session)
        self._plain = plain
        self._code_actions = CodeActions(session, self._plain)

    def register(self) -> None:
        rpc = self._rpc
        rpc.handle(types.TEXT_DOCUMENT_HOVER, self._hover)
        rpc.handle(types.TEXT_DOCUMENT_CODE_LENS, self._lenses)
        rpc.handle(types.TEXT_DOCUMENT_COMPLETION, self._complete)
        rpc.handle(types.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, self._tokens, LEGEND)
        rpc.handle(types.TEXT_DOCUMENT_CODE_ACTION, self._actions)
        rpc.handle(types.INITIALIZED, self._register_scoped)
        self._plain.register()
        self._session.documents.listeners.append(self._diagnose)
        self._session.listeners.append(self._on_event)

    def _register_scoped(self, _params: types.InitializedParams) -> None:
        names = _scoped(self._rpc.client_capabilities)
        registrations = [types.Registration(name, *_SCOPED[name]) for name in names]
        if registrations:
            params = types.RegistrationParams(registrations)
            self._session.in_background(
                lambda: self._rpc.ask(types.CLIENT_REGISTER_CAPABILITY, params)
            )

    def _reading(self, uri: str) -> PlanReading | None:
        document = self._session.documents.get(uri)
        is_plan = document is not None and document.path.suffix.lower() == SUFFIX
        return PlanReading(self._session, document) if document and is_plan else None

    def _diagnose(self, document: OpenDocument) -> None:
        if (reading := self._reading(document.uri)) is not None:
            self._rpc.text_document_publish_diagnostics(
                types.PublishDiagnosticsParams(
                    document.uri, reading.diagnostics(), document.version
                )
            )

    def _on_event(self, _chat_id: str, event: Event) -> None:
        if isinstance(event, PlanPaused | PlanResumed):
            self._session.documents.announce(event.uri)

    def _hover(self, params: types.HoverParams) -> types.Hover | None:
        reading = self._reading(params.text_document.uri)
        return reading.hover(params.position) if reading else None

    def _lenses(self, params: types.CodeLensParams) -> list[types.CodeLens] | None:
        reading = self._reading(params.text_document.uri)
        return self._plan_actions.lenses(reading) if reading else None

    def _tokens(self, params: types.SemanticTokensParams) -> types.SemanticTokens | None:
        reading = self._reading(params.text_document.uri)
        return reading.semantic_tokens() if reading else None

    async def _complete(self, params: types.CompletionParams) -> types.CompletionList | None:
        documents, folders = self._session.documents, self._session.services.folders
        if (reading := self._reading(params.text_document.uri)) is not None:
            return await reading.completions(params.position)
        document = documents.get(params.text_document.uri)
        if document is not None and is_settings_file(document.path, folders.config):
            return complete_settings(document.text, params.position, documents.positions)
        return None

    async def _actions(
        self, params: types.CodeActionParams
    ) -> Sequence[types.CodeAction | types.Command]:
        if (reading := self._reading(params.text_document.uri)) is not None:
            found = self._plan_actions.actions(reading, params.range.start.line)
        else:
            found = await self._code_actions.offered(params)
            found += self._plain.reviews.actions(params.text_document.uri, params.range.start.line)
        found = [*self._plain.menus.actions(), *found, *self._plain.controls(params.context)]
        wanted = params.context.only
        found = [
            action
            for action in found
            if not wanted or any(f"{action.kind}.".startswith(f"{kind}.") for kind in wanted)
        ]
        supported = self._rpc.client_capabilities.text_document
        declared = supported.code_action if supported else None
        if declared and declared.code_action_literal_support:
            return found
        return [action.command for action in found if action.command]
