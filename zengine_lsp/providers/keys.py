"""Finds the key for a server. A vendor's variable goes only to that vendor's server."""

import re
from collections.abc import Mapping

from zengine_lsp.config.settings import ProviderSettings
from zengine_lsp.providers.endpoint import Key, checked_url, same_server
from zengine_lsp.providers.key_command import SETTING, KeyCommands
from zengine_lsp.providers.port import NoModelError
from zengine_lsp.providers.vendors import VENDORS, Vendor


async def own_key(
    provider: ProviderSettings, environment: Mapping[str, str], commands: KeyCommands
) -> Key | None:
    """The key that Z Engine's own settings name."""
    if provider.api_key and (value := provider.api_key.get_secret_value()).strip():
        is_variable = environment.get("ZENGINE_API_KEY", "").strip() == value.strip()
        return _checked(value, "ZENGINE_API_KEY" if is_variable else "provider.api_key")
    if line := (provider.api_key_command or "").strip():
        command = commands.of(line, provider.api_key_folder)
        return Key(await command.key(), SETTING, command)
    return named_key(provider.api_key_env, "provider.api_key_env", environment)


def named_key(name: str | None, setting: str, environment: Mapping[str, str]) -> Key | None:
    """The key in the variable that a setting names. Raises `NoModelError`."""
    if not name:
        return None
    if environment.get(name, "").strip():
        return _checked(environment[name], name)
    # Anything but a variable's usual spelling may be the key itself, put in the wrong setting.
    shown = name if re.fullmatch(r"[A-Z][A-Z0-9_]*", name) else "The variable"
    raise NoModelError(f"{shown}, which {setting} names, is not set. Set it to the key.")


def vendor_key(vendor: Vendor, environment: Mapping[str, str], url: str) -> Key | None:
    """A gateway gets its own token, and not the key for the vendor that may be set beside it."""
    name = vendor.key_variable_in(environment)
    token = vendor.gateway_key_variable
    if token and environment.get(token, "").strip() and not same_server(url, vendor.base_url):
        name = token
    return _checked(environment[name], name) if name else None


def vendor_url(vendor: Vendor, environment: Mapping[str, str]) -> str:
    """The server that the vendor's key variable is meant for."""
    other = vendor.other_url_in(environment)
    return checked_url(other, vendor.base_url_variable or "") if other else vendor.base_url


def vendor_key_for(url: str, environment: Mapping[str, str]) -> Key | None:
    for vendor in VENDORS:
        if vendor.key_variable_in(environment):
            homes = (vendor.base_url, vendor_url(vendor, environment))
            if any(same_server(url, home) for home in homes):
                return vendor_key(vendor, environment, url)
    return None


def _checked(value: str, source: str) -> Key:
    value = value.strip()
    if not re.fullmatch(r"[ -~]+", value):
        raise NoModelError(f"{source} holds a character that no key has. Copy the key again.")
    return Key(value, source)
