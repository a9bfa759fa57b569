"""The process's scope: what every project shares, such as the models and the login shell."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

import anyio
from anyio.abc import TaskGroup
from msgspec import Struct

from zengine_lsp.config.folders import find_folders
from zengine_lsp.decisions.service import DecisionService
from zengine_lsp.engine.background import Background
from zengine_lsp.extensions.mcp.token_store import TokenStore
from zengine_lsp.process.login_shell import LoginShell
from zengine_lsp.providers.finding.connections import Connections
from zengine_lsp.providers.key_command import KeyCommands
from zengine_lsp.providers.port import DirectConnection


class RunOptions(Struct, frozen=True):
    """How this process runs its turns."""

    attended: bool = True
    """Someone is there to answer a card."""
    ends_with_turn: bool = False
    """The process ends with the turn, so nothing can be left running for a later one."""
    loads_on_demand: bool = False
    """The decision model loads once a request has left, or for a question, which waits for it."""
    allow_late_steps: bool = False
    max_iterations: int | None = None
    """Overrides `runtime.max_iterations`."""
    connection: DirectConnection | None = None
    """The model to use, in place of the one that the settings name."""


class Services:
    def __init__(
        self, environment: Mapping[str, str], options: RunOptions, tasks: TaskGroup
    ) -> None:
        self.environment = environment
        self.options = options
        self.tasks = tasks
        self.background = Background(tasks)
        self.folders = find_folders(environment)
        self.mcp_tokens = TokenStore(self.folders)
        self.login = LoginShell(environment, self.background.start)
        self.key_commands = KeyCommands(self._login_variables)
        self.connections = Connections(
            environment, options.connection, self.key_commands, self.background.start
        )
        self.decisions = DecisionService(
            environment, self.folders.data, self.background.start, options.loads_on_demand
        )

    async def _login_variables(self) -> Mapping[str, str]:
        await self.login.wait()
        return self.login.variables

    async def aclose(self) -> None:
        await self.background.aclose()
        await self.decisions.aclose()
        await self.connections.aclose()


@asynccontextmanager
async def run_services(
    environment: Mapping[str, str], options: RunOptions
) -> AsyncIterator[Services]:
    """Close every `Engine` that uses them before leaving the block."""
    failure: Exception | None = None
    async with anyio.create_task_group() as tasks:
        services = Services(environment, options, tasks)
        try:
            yield services
        except Exception as error:
            # Raised outside the task group, so that it is not wrapped in an exception group.
            failure = error
        finally:
            with anyio.CancelScope(shield=True):
                await services.aclose()
            # A chat that failed to open may have begun work, which would keep the process alive.
            tasks.cancel_scope.cancel()
    if failure is not None:
        raise failure
