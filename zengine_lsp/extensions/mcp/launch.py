"""All that it takes to reach one server: its settings, with variables and paths filled in."""

import os
import re
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from anyio import to_thread
from msgspec import Struct

from zengine_lsp.config.extension_settings import McpOAuth, McpServer
from zengine_lsp.extensions.mcp.offers import McpError
from zengine_lsp.extensions.mcp.project_code import imports_from_its_folder, project_code
from zengine_lsp.extensions.mcp.sent_tokens import tokens_in
from zengine_lsp.extensions.mcp.token_store import TokenStore
from zengine_lsp.providers.headers import HEADER_NAME
from zengine_lsp.system.programs import find_program
from zengine_lsp.text.regex import Regex
from zengine_lsp.text.scalars import may_be_grouped, read_number

_SHORTEST_START_SECONDS = 30
_LONGEST_CALL_SECONDS = 3600
_PROJECT_FOLDER = Regex(r"\$\{(CLAUDE_PROJECT_DIR|workspaceFolder)\}")
_VARIABLE = Regex(r"\$\{(?:env:)?([A-Za-z_][A-Za-z0-9_]*)(?::-([^}]*))?\}")


class GivenServer(McpServer):
    """One that an editor has passed on. Its values are final, so `${NAME}` in them is just text."""


class StdioCommand(Struct, frozen=True):
    arguments: tuple[str, ...]
    folder: Path
    environment: Mapping[str, str]
    own_variables: Mapping[str, str]
    """Those of the environment that its settings give it."""


class HeadersHelper(Struct, frozen=True):
    command: str
    folder: Path
    environment: Mapping[str, str]


class Address(Struct, frozen=True):
    url: str
    headers: Mapping[str, str]
    is_sse: bool
    helper: HeadersHelper | None
    oauth: McpOAuth

    @property
    def has_credentials(self) -> bool:
        """Those of the settings are used in place of a sign-in."""
        has_header = any(name.lower() == "authorization" for name in self.headers)
        return has_header or self.helper is not None or "@" in urlsplit(self.url).netloc


class TimeLimits(Struct, frozen=True):
    """In seconds."""

    start: float
    call: float
    call_with_progress: float


class Inherited(Struct, frozen=True):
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
    tokens: TokenStore = field(compare=False)
    is_trusted: bool = True
    """Whether the project is. Until then, a program may not run any of its code."""

    async def time_limits(self) -> TimeLimits:
        """A limit that the user set holds whatever the server reports. Raises `McpError`."""
        variables = (await self.inherit()).variables
        is_set = "timeout_secs" in self.settings.model_fields_set
        chosen = self.settings.timeout_secs if is_set else _seconds(variables, "MCP_TOOL_TIMEOUT")
        usual_start = max(self.settings.timeout_secs, _SHORTEST_START_SECONDS)
        return TimeLimits(
            start=max(_seconds(variables, "MCP_TIMEOUT") or 0, usual_start),
            call=chosen or self.settings.timeout_secs,
            call_with_progress=chosen or _LONGEST_CALL_SECONDS,
        )

    async def target(self) -> StdioCommand | Address:
        """Raises `McpError` if the settings cannot be used."""
        inherited = await self.inherit()
        resolver = _Resolver(self.name, self.settings, self.roots, inherited, self.is_trusted)
        return await to_thread.run_sync(resolver.target)


def configured_tokens(servers: Iterable[McpServer], variables: Mapping[str, str]) -> Iterator[str]:
    """The client secrets and the tokens in headers, whether or not their servers are running."""

    def filled(text: str) -> str:
        return _VARIABLE.sub(lambda found: variables.get(found[1]) or found[2] or "", text)

    for server in servers:
        yield from tokens_in({name: filled(text) for name, text in server.headers.items()})
        yield filled(server.oauth.client_secret or "").strip()


def checked_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """The HTTP client's own complaint would quote the value, which may be a token."""
    checked = {name.strip(): text.strip() for name, text in headers.items()}
    for name, text in checked.items():
        if not HEADER_NAME.fullmatch(name):
            raise McpError("A header's name must be one word, with no colon.")
        if not (text.isascii() and text.isprintable()):
            raise McpError(f"Its header {name} must be one line of ASCII.")
    return checked


def _seconds(variables: Mapping[str, str], name: str) -> float | None:
    if not variables.get(name, "").strip():
        return None
    number = read_number(variables[name])
    if number is None or number <= 0 or may_be_grouped(number):
        raise McpError(f"{name} must be in milliseconds, such as 90000. Correct or unset it.")
    return number / 1000


class _Resolver(Struct, frozen=True):
    name: str
    settings: McpServer
    roots: tuple[Path, ...]
    inherited: Inherited
    is_trusted: bool

    def target(self) -> StdioCommand | Address:
        """Looks at the disk."""
        return self._address(self.settings.url) if self.settings.url else self._program()

    def _address(self, written: str) -> Address:
        url = self._filled(written).strip()
        if urlsplit(url).scheme not in ("http", "https"):
            raise McpError("Its url must start with http:// or https://.")
        settings = self.settings
        headers = {name: self._filled(text) for name, text in settings.headers.items()}
        ends_in_sse = urlsplit(url).path.rstrip("/").endswith("/sse")
        is_sse = settings.type == "sse" or (settings.type != "http" and ends_in_sse)
        texts = (each for each in settings.oauth if isinstance(each[1], str))
        oauth = settings.oauth.model_copy(update={key: self._filled(it) for key, it in texts})
        return Address(url, checked_headers(headers), is_sse, self._helper(url), oauth)

    def _helper(self, url: str) -> HeadersHelper | None:
        if not self.settings.headers_helper:
            return None
        environment = {
            **self.inherited.environment,
            **{name: self._filled(text) for name, text in self.settings.env.items()},
            "CLAUDE_PROJECT_DIR": str(self.roots[0]),
            "CLAUDE_CODE_MCP_SERVER_NAME": self.name,
            "CLAUDE_CODE_MCP_SERVER_URL": url,
        }
        return HeadersHelper(self.settings.headers_helper, self._folder(), environment)

    def _folder(self) -> Path:
        folder = self.roots[0] / Path(self._filled(self.settings.cwd or ".")).expanduser()
        if not folder.is_dir():
            raise McpError(f"Its cwd, {folder}, is not a folder.")
        return folder

    def _program(self) -> StdioCommand:
        settings, folder = self.settings, self._folder()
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
        arguments = (str(program), *map(self._filled, settings.args))
        if not self.is_trusted and folder.is_relative_to(self.roots[0]):
            written = (settings.command or "", *settings.args)
            words = [_PROJECT_FOLDER.sub(".", word) for word in written]
            if (name := project_code(words, folder)) is not None:
                raise McpError(f"It would use this project's {name}, so it waits for /trust.")
            environment |= {"PYTHONSAFEPATH": "1"} if imports_from_its_folder(words) else {}
        return StdioCommand(arguments, folder, environment, own)

    def _filled(self, text: str) -> str:
        if isinstance(self.settings, GivenServer):
            return text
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
