"""Leads a user who has no model to one."""

from collections.abc import Mapping
from contextlib import aclosing
from pathlib import Path

from zengine_lsp.cli.conversation.dialogs import Dialogs, own_card
from zengine_lsp.config.folders import find_folders
from zengine_lsp.config.layers import user_file
from zengine_lsp.config.loading import load_configuration
from zengine_lsp.config.saving import save_provider
from zengine_lsp.config.settings import Settings
from zengine_lsp.protocol.base import UserError
from zengine_lsp.protocol.cards import Action
from zengine_lsp.providers.finding.discovery import connect
from zengine_lsp.providers.port import ProviderError
from zengine_lsp.providers.vendors import VENDORS

_AGAIN = Action(
    id="again", label="Look again", detail="After starting Ollama, LM Studio, llama.cpp or vLLM"
)
_SERVER = Action(id="server", label="Another server", detail="By its URL")
_WELCOME = "No model was found. Choose a provider that you have an API key for, or your own server."
_URL, _KEY, _MODEL = "ZENGINE_BASE_URL", "ZENGINE_API_KEY", "ZENGINE_MODEL"


async def connect_model(
    dialogs: Dialogs, root: Path, environment: Mapping[str, str], why: str
) -> dict[str, str] | None:
    """The variables to look for a model with, or None if the user gives up."""
    provider = _settings(root, environment).provider
    if provider.model_fields_set - {"local_servers", "max_retries", "idle_timeout_secs"}:
        # The rest of those settings, such as a key, must not go to a server that is named here.
        again = Action(id="again", label="Try again")
        return {} if await dialogs.pick("The model cannot be reached", [again], text=why) else None
    vendors = {vendor.label: vendor for vendor in VENDORS}
    rows = [Action(id=it.label, label=it.label, detail=it.key_variables[0]) for it in VENDORS]
    text = why if _MODEL in environment else _WELCOME
    rows += [_SERVER, _AGAIN]
    # A key may be pasted before a row is chosen.
    while chosen := await dialogs.pick("Connect a model", rows, text=text, is_secret=True):
        if chosen == _AGAIN.id:
            return {}
        if chosen in vendors:
            key = await dialogs.ask_text(chosen, "Paste your API key.", is_secret=True)
            variables = {_URL: vendors[chosen].base_url, _KEY: key} if key else None
        else:
            variables = await _ask_for_server(dialogs)
        if variables is None:
            continue
        try:
            await _try_out(root, {**environment, **variables})
            return await _offer_to_save(dialogs, variables, environment)
        except (UserError, ProviderError) as error:
            text = str(error)
    return None


async def _ask_for_server(dialogs: Dialogs) -> dict[str, str] | None:
    title = _SERVER.label
    url = await dialogs.ask_text(title, "What is its URL? For example: http://localhost:8080/v1")
    if not url:
        return None
    key = await dialogs.ask_text(title, "Paste its API key, if it needs one.", is_secret=True)
    if key is None:
        return None
    model = await dialogs.ask_text(title, "Which model? Leave it empty to have one picked.")
    if model is None:
        return None
    return {name: value for name, value in ((_URL, url), (_KEY, key), (_MODEL, model)) if value}


def _settings(root: Path, environment: Mapping[str, str]) -> Settings:
    configuration = load_configuration((root,), environment)
    configuration.require_readable()
    return configuration.settings


async def _try_out(root: Path, environment: Mapping[str, str]) -> None:
    """A key that is refused is found out here, before it is saved."""
    async with aclosing(await connect(_settings(root, environment), environment)) as connection:
        try:
            await connection.models()
        except ProviderError as error:
            if error.kind == "auth":
                raise


async def _offer_to_save(
    dialogs: Dialogs, variables: dict[str, str], environment: Mapping[str, str]
) -> dict[str, str]:
    folders = find_folders(environment)
    actions = (
        Action(id="save", label="Save it", key="y"),
        Action(id="once", label="Use it this time only", key="n"),
    )
    text = f"It would go in {user_file(folders)}, which only you can read."
    if (await dialogs.ask(own_card("Keep this for next time?", actions, text))).action == "once":
        return variables
    save_provider(variables[_URL], variables.get(_KEY), variables.get(_MODEL), folders)
    return {}
