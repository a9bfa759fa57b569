"""What clients ask to draw: pickers, the Inbox, the Context view, a diff and the set-up."""

from contextlib import suppress

from anyio import to_thread

from zengine_lsp.context.request import estimate_layers, main_request
from zengine_lsp.engine.chat import Chat
from zengine_lsp.engine.engine import Engine
from zengine_lsp.engine.host import Host
from zengine_lsp.engine.slash import EFFORTS
from zengine_lsp.engine.toolbox import tool_specs
from zengine_lsp.engine.wording import MODE_LABELS, money, tokens
from zengine_lsp.protocol import queries
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.options import Mode
from zengine_lsp.protocol.queries import Choice, Row, Section
from zengine_lsp.providers.discovery import OFFERS
from zengine_lsp.providers.port import ProviderError

_MODE_DESCRIPTIONS: dict[Mode, str] = {
    "default": "Ask before edits and commands",
    "acceptEdits": "Edit the project without asking; ask before commands",
    "plan": "Only read, then propose the work",
    "bypass": "Never ask; deny rules and the plan still hold",
}
_BYPASS_WARNING = (
    "In Bypass mode the agent edits files and runs commands with your rights, anywhere on this "
    "computer, without asking. Use it only where a mistake can do no harm."
)


async def choices(chat: Chat, params: queries.ChoicesParams) -> queries.Choices:
    status = chat.desk.recorder.status
    match params.picker:
        case "mode":
            rows = [
                Choice(
                    id=mode,
                    label=label,
                    description=_MODE_DESCRIPTIONS[mode],
                    current=mode == status.mode,
                    confirm=_BYPASS_WARNING if mode == "bypass" else None,
                )
                for mode, label in MODE_LABELS.items()
            ]
        case "effort":
            rows = [
                Choice(id=effort, label=effort, current=effort == (status.effort or "auto"))
                for effort in EFFORTS
            ]
        case "model":
            rows = await _models(chat)
    return queries.Choices(choices=tuple(rows))


async def _models(chat: Chat) -> list[Choice]:
    connection = await chat.desk.connect()
    current = chat.desk.state.model or connection.model
    names = [current, connection.model, chat.desk.configuration.settings.model.fast]
    # A server that lists no models still offers those that the settings name.
    with suppress(ProviderError):
        names += await connection.models()
    return [
        Choice(id=name, label=name, current=name == current)
        for name in dict.fromkeys(names)
        if name
    ]


def inbox(engine: Engine) -> queries.Inbox:
    entries = [
        queries.InboxEntry(chat_id=chat.id, chat_title=chat.desk.recorder.status.title, card=card)
        for chat in engine.chats
        for card in chat.desk.state.cards.values()
    ]
    return queries.Inbox(entries=tuple(sorted(entries, key=lambda entry: not entry.card.waiting)))


def context_view(chat: Chat) -> queries.View:
    state, status = chat.desk.state, chat.desk.recorder.status
    layers = estimate_layers(main_request(state.history, tool_specs(), None, chat.id))
    estimated = sum(layers.values())
    total = state.context_tokens or estimated
    window = status.context_window
    rows = tuple(
        Row(
            id=layer,
            label=layer,
            value=tokens(size * total // estimated),
            share=min(size * total / estimated / (window or total), 1),
        )
        for layer, size in layers.items()
    )
    source = "as the provider counted" if state.context_tokens else "estimated"
    filled = f"{tokens(total)} of {tokens(window)} tokens" if window else f"{tokens(total)} tokens"
    usage = state.usage
    spent = {
        "Input": tokens(usage.input_tokens + usage.cache_write_tokens),
        "Input from the cache": tokens(usage.cache_read_tokens),
        "Output": tokens(usage.output_tokens),
        "Cost": money(usage.cost_usd) if usage.cost_usd is not None else "not known",
    }
    return queries.View(
        sections=(
            Section(
                title="Context", text=f"{filled}, {source}. The split is estimated.", rows=rows
            ),
            Section(
                title="This chat",
                rows=tuple(
                    Row(id=label, label=label, value=value) for label, value in spent.items()
                ),
            ),
        )
    )


async def card_diff(chat: Chat, params: queries.CardDiffParams) -> queries.CardDiff:
    change = chat.desk.broker.change_of(params.card_id)
    accepted = frozenset(params.hunks) if params.hunks is not None else None
    hunks = await to_thread.run_sync(change.hunks, accepted)
    return queries.CardDiff(
        path=chat.desk.workspace.display(change.path),
        uri=change.path.as_uri(),
        before=change.before or "",
        after=change.after if accepted is None else change.only(accepted).after,
        hunks=hunks,
    )


async def setup(host: Host) -> queries.Setup:
    found = queries.Setup(
        providers=OFFERS, settings_uri=(host.folders.config / "settings.toml").as_uri()
    )
    try:
        connection = await host.connections.get(host.configuration().settings)
    except UserError as error:
        return found.model_copy(update={"help": str(error)})
    return found.model_copy(update={"model": f"{connection.model} ({connection.description})"})
