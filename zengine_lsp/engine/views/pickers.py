"""What clients ask to draw: pickers, the Inbox, a diff and the set-up."""

from collections.abc import Sequence
from contextlib import suppress

from anyio import to_thread

from zengine_lsp.engine.record.status import MODE_LABELS
from zengine_lsp.engine.scopes.chat import ChatContext
from zengine_lsp.engine.scopes.project import Project
from zengine_lsp.protocol import queries
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.options import EFFORT_CHOICES, Mode
from zengine_lsp.protocol.queries import Choice
from zengine_lsp.providers.port import ProviderError
from zengine_lsp.providers.vendors import VENDORS
from zengine_lsp.text.display import safe_markdown

OFFERS = tuple(
    queries.ProviderOffer(label=it.label, key_variable=it.key_variables[0]) for it in VENDORS
)

_MODE_DESCRIPTIONS: dict[Mode, str] = {
    "default": "Ask before edits and commands",
    "acceptEdits": "Edit the project without asking; ask before commands",
    "auto": "Edit, and run commands in a sandbox; ask for the network and what cannot be undone",
    "plan": "Only read, then propose the work",
    "bypass": "Never ask; deny rules and the plan still hold",
}
_BYPASS_WARNING = (
    "In Bypass mode the agent edits files and runs commands with your rights, anywhere on this "
    "computer, without asking. Use it only where a mistake can do no harm."
)


async def choices(chat: ChatContext, params: queries.ChoicesParams) -> queries.Choices:
    status = chat.recorder.status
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
                if mode != "bypass" or chat.settings.permissions.allow_bypass
            ]
        case "effort":
            rows = [
                Choice(id=effort, label=effort, current=effort == (status.effort or "auto"))
                for effort in EFFORT_CHOICES
            ]
        case "model":
            rows = await _models(chat)
    return queries.Choices(choices=tuple(rows))


async def _models(chat: ChatContext) -> list[Choice]:
    connection = await chat.connect()
    current = chat.state.model or connection.model
    names = [current, connection.model, chat.settings.model.fast]
    # A server that lists no models still offers those that the settings name.
    with suppress(ProviderError):
        names += await connection.models()
    return [
        Choice(id=name, label=name, current=name == current)
        for name in dict.fromkeys(names)
        if name
    ]


def inbox(chats: Sequence[ChatContext]) -> queries.Inbox:
    found = [
        (chat, card)
        for chat in chats
        for card in (*chat.state.cards.values(), *chat.inbox.notices.values())
    ]
    found.sort(key=lambda each: (not each[1].waiting, each[0].inbox.rank(each[1])))
    entries = (
        queries.InboxEntry(
            chat_id=chat.recorder.chat_id, chat_title=chat.recorder.status.title, card=card
        )
        for chat, card in found
    )
    return queries.Inbox(entries=tuple(entries))


async def card_diff(chat: ChatContext, params: queries.CardDiffParams) -> queries.CardDiff:
    change = chat.cards.change_of(params.card_id)
    accepted = frozenset(params.hunks) if params.hunks is not None else None
    hunks = await to_thread.run_sync(change.hunks, accepted)
    return queries.CardDiff(
        path=chat.workspace.display(change.path),
        uri=change.path.as_uri(),
        before=change.before or "",
        after=change.after if accepted is None else change.only(accepted).after,
        hunks=hunks,
    )


async def setup(project: Project) -> queries.Setup:
    found = queries.Setup(
        providers=OFFERS, settings_uri=(project.services.folders.config / "settings.toml").as_uri()
    )
    try:
        configuration = project.setup.load()
        configuration.require_readable()
        connection = await project.services.connections.get(configuration.settings)
    except UserError as error:
        return found.model_copy(update={"help": safe_markdown(str(error))})
    return found.model_copy(
        update={"model": safe_markdown(f"{connection.model} ({connection.description})")}
    )
