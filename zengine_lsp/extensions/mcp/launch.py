"""All that it takes to reach one server: its settings, with variables and paths filled in."""

import os
import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from anyio import to_thread

from zengine_lsp.config.extension_settings import McpServer
from zengine_lsp.extensions.mcp.offers import McpError
from zengine_lsp.system.programs import find_program

_VARIABLE = re.compile(r"\$\{(?:env:)?([A-Za-z_][A-Za-z0-9_]*)(?::-([^}]*))?\}")


@dataclass(frozen=True)
class StdioCommand:
    arguments: tuple[str, ...]
    folder: Path
    environment: Mapping[str, str]


@dataclass(frozen=True)
class Address:
    url: str
    headers: Mapping[str, str]


@dataclass(frozen=True)
class Inherited:
    environment: Mapping[str, str]
    """What a program inherits. It holds no model key."""
    variables: Mapping[str, str]
    """What `${NAME}` may name. A user who names a model key here means to share it."""


@dataclass(frozen=True)
class Launch:
    """How to start a server. When this value changes, the server is restarted."""

    name: str
    prefix: str
    settings: McpServer
    roots: tuple[Path, ...]
    inherit: Callable[[], Awaitable[Inherited]] = field(compare=False)

    async def target(self) -> StdioCommand | Address:
        """Raises `McpError` if the settings cannot be used."""
        resolver = _Resolver(self.settings, self.roots, await self.inherit())
        return await to_thread.run_sync(resolver.target)


@dataclass(frozen=True)
class _Resolver:
    settings: McpServer
    roots: tuple[Path, ...]
    inherited: Inherited

    def target(self) -> StdioCommand | Address:
        """Looks at the disk."""
        return self._address(self.settings.url) if self.settings.url else self._program()

    def _address(self, written: str) -> Address:
        url = self._filled(written).strip()
        if urlsplit(url).scheme not in ("http", "https"):
            raise McpError("Its url must start with http:// or https://.")
        headers = {name: self._filled(text).strip() for name, text in self.settings.headers.items()}
        for name, text in headers.items():
            # The HTTP client's own complaint would quote the value, which may be a token.
            if not (text.isascii() and text.isprintable()):
                raise McpError(f"Its header {name} must be one line of ASCII.")
        return Address(url, headers)

    def _program(self) -> StdioCommand:
        settings = self.settings
        folder = self.roots[0] / Path(self._filled(settings.cwd or ".")).expanduser()
        if not folder.is_dir():
            raise McpError(f"Its cwd, {folder}, is not a folder.")
        own = {name: self._filled(text) for name, text in settings.env.items()}
        inherited = {**self.inherited.environment, "CLAUDE_PROJECT_DIR": str(self.roots[0])}
        environment = {**inherited, **own, "PWD": str(folder)}
        command = self._filled(settings.command or "").strip()
        if "/" in command or os.sep in command:
            program = find_program(str(folder / Path(command).expanduser()), "")
        else:
            program = find_program(command, environment.get("PATH", os.defpath))
        if program is None:
            advice = "Put its arguments in args" if " " in command else "Install it"
            raise McpError(f"The program {command} was not found. {advice}, or give its full path.")
        return StdioCommand((str(program), *map(self._filled, settings.args)), folder, environment)

    def _filled(self, text: str) -> str:
        root = str(self.roots[0])
        variables = {
            **self.inherited.variables,
            "CLAUDE_PROJECT_DIR": root,
            "workspaceFolder": root,
        }

        def value_of(found: re.Match[str]) -> str:
            name, fallback = found.groups()
            value = variables.get(name) if fallback is None else variables.get(name) or fallback
            if value is None:
                raise McpError(
                    f"It needs the variable {name}, which is not set. "
                    f"Set it, or write ${{{name}:-default}}."
                )
            return value

        return _VARIABLE.sub(value_of, text)
