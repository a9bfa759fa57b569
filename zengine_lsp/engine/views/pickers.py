"""What clients ask to draw: pickers, the Inbox, a diff and the set-up."""

from contextlib import suppress

from anyio import to_thread

from zengine_lsp.engine.api import Engine
from zengine_lsp.engine.chat.actor import ChatActor
from zengine_lsp.engine.commands.built_in import EFFORTS
from zengine_lsp.engine.record.status import MODE_LABELS
from zengine_lsp.engine.scopes.project import Host
from zengine_lsp.protocol import queries
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.options import Mode
from zengine_lsp.protocol.queries import Choice
from zengine_lsp.providers.finding.discovery import OFFERS
from zengine_lsp.providers.port import ProviderError
from zengine_lsp.text.display import safe_markdown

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


async def choices(chat: ChatActor, params: queries.ChoicesParams) -> queries.Choices:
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
                if mode != "bypass" or chat.desk.configuration.settings.permissions.allow_bypass
            ]
        case "effort":
            rows = [
                Choice(id=effort, label=effort, current=effort == (status.effort or "auto"))
                for effort in EFFORTS
            ]
        case "model":
            rows = await _models(chat)
    return queries.Choices(choices=tuple(rows))


async def _models(chat: ChatActor) -> list[Choice]:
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
    found = [
        (chat, card)
        for chat in engine.chats
        for card in (*chat.desk.state.cards.values(), *chat.desk.attention.notices.values())
    ]
    found.sort(key=lambda each: (not each[1].waiting, each[0].desk.attention.rank(each[1])))
    entries = (
        queries.InboxEntry(chat_id=chat.id, chat_title=chat.desk.recorder.status.title, card=card)
        for chat, card in found
    )
    return queries.Inbox(entries=tuple(entries))


async def card_diff(chat: ChatActor, params: queries.CardDiffParams) -> queries.CardDiff:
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
        configuration = host.configuration()
        configuration.require_readable()
        connection = await host.connections.get(configuration.settings)
    except UserError as error:
        return found.model_copy(update={"help": safe_markdown(str(error))})
    return found.model_copy(
        update={"model": safe_markdown(f"{connection.model} ({connection.description})")}
    )
