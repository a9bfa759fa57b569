"""A `laya-serve` of our own: on loopback, behind a private key, and ended with this process."""

import asyncio
import json
import os
import secrets
import socket
import sys
from collections.abc import Mapping
from pathlib import Path

import anyio

from zengine_lsp.decisions.answers import Chances
from zengine_lsp.decisions.questions import DecisionQuestion, State
from zengine_lsp.decisions.runtime import NoAnswerError, RuntimeContext
from zengine_lsp.decisions.runtimes.laya.exports import Export, checkpoint_named
from zengine_lsp.decisions.runtimes.systemone import SystemOne, server_at
from zengine_lsp.process.supervisor.client import Supervisor
from zengine_lsp.providers.endpoint import Key
from zengine_lsp.system.programs import find_program
from zengine_lsp.workspace.errors import WorkspaceError

_HOST = "127.0.0.1"
_OWN_CHECKPOINT = "own"
_SECONDS_BEFORE_RESTART = 30
_KEPT_OUTPUT_BYTES = 4096
_LONGEST_QUOTE = 300
_INHERITED = frozenset(
    {
        *("PATH", "HOME", "USER", "LANG", "LC_ALL", "TMPDIR", "XDG_CACHE_HOME"),
        *("SYSTEMROOT", "USERPROFILE", "USERNAME", "TEMP", "TMP"),
        *("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR"),
        *("HF_HOME", "HF_HUB_CACHE", "HF_HUB_OFFLINE", "HF_HUB_DISABLE_XET", "HF_ENDPOINT"),
        *("LD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES", "LAYA_DEVICE", "LAYA_THREADS"),
    }
)
"""What it needs to run, to fetch its weights and to pick a device. No key is among them."""


class Sidecar:
    is_local = True
    concurrency = 1
    """It runs one question at a time, and cannot drop one that is waiting."""

    def __init__(self, around: RuntimeContext) -> None:
        self._around = around
        self._server: _Server | None = None

    async def load(self) -> None:
        server = self._start()
        await server.settled.wait()
        if server.client is None:
            raise NoAnswerError(server.state)

    async def chances(self, question: DecisionQuestion, state: State) -> Chances:
        server = self._server
        assert server is not None
        if server.client is not None:
            return await server.client.chances(question, state)
        if server.is_over and anyio.current_time() >= server.began + _SECONDS_BEFORE_RESTART:
            server = self._start()
        raise NoAnswerError(server.state)

    async def aclose(self) -> None:
        if self._server is not None:
            await self._server.aclose()

    def _start(self) -> "_Server":
        settings, environment = self._around.settings.decisions, self._around.environment
        checkpoint = checkpoint_named(settings.laya_model)
        program = _program(settings.sidecar_command, environment)
        inherited = {name: each for name, each in environment.items() if name.upper() in _INHERITED}
        self._server = _Server(program, checkpoint, inherited)
        self._around.report(self._server.state)
        return self._server


class _Server:
    """One life of the program. A supervisor runs it, and ends it if this process dies."""

    def __init__(self, program: str, checkpoint: Export | Path, inherited: dict[str, str]) -> None:
        self.state = "Starting laya-serve, which downloads its model on the first start"
        self.client: SystemOne | None = None
        """Set only while it listens, so that no other owner of its port is sent anything."""
        self.settled = anyio.Event()
        """It listens, or it has ended."""
        self.began = anyio.current_time()
        self._output = b""
        self._scope = anyio.CancelScope()
        self._task = asyncio.create_task(self._live(program, checkpoint, inherited))

    @property
    def is_over(self) -> bool:
        return self._task.done()

    async def aclose(self) -> None:
        self._scope.cancel()
        with anyio.CancelScope(shield=True):
            await self._task

    async def _live(
        self, program: str, checkpoint: Export | Path, inherited: dict[str, str]
    ) -> None:
        try:
            with self._scope:
                status = await self._run(program, checkpoint, inherited)
                ended = "was stopped" if status is None else f"ended with status {status}"
                self.state = f"laya-serve {ended}. {self._last_words()}".strip()
        except (WorkspaceError, NoAnswerError, OSError) as error:
            self.state = f"{program} could not be started. {error}"
        finally:
            self.settled.set()

    async def _run(
        self, program: str, checkpoint: Export | Path, inherited: dict[str, str]
    ) -> int | None:
        port, key = _free_port(), secrets.token_urlsafe(32)
        url = f"http://{_HOST}:{port}"
        variables = inherited | _instructions(checkpoint, port, key)
        client = SystemOne(server_at(url, Key(key, "the sidecar")), variables["LAYA_MODELS"])

        def hear(chunk: bytes) -> None:
            heard = self._output + chunk
            self._output = heard[-_KEPT_OUTPUT_BYTES:]
            # It prints its address once it has loaded the model and bound the port.
            if url.encode() in heard:
                self.client = client
                self.settled.set()

        supervisor = await Supervisor.start(inherited)
        try:
            await client.open()
            # Not in the project: Laya prefers a folder there to the published model of that name.
            await supervisor.submit(([program], Path(program).anchor, variables, "", False))
            return (await supervisor.follow(hear)).status
        finally:
            self.client, self.state = None, "laya-serve has ended."
            await supervisor.aclose()
            await client.aclose()

    def _last_words(self) -> str:
        """Returns the last output of a failed start.

        Later output is not shown, as it may quote a chat.
        """
        if self.settled.is_set():
            return "It will be started again."
        last_line = self._output.decode(errors="replace").strip().rpartition("\n")[2]
        return "".join(filter(str.isprintable, last_line[:_LONGEST_QUOTE]))


def _program(command: str, environment: Mapping[str, str]) -> str:
    written = os.path.expanduser(command.strip())  # noqa: PTH111 - it may be no path
    search_path = os.pathsep.join([environment.get("PATH", ""), str(Path(sys.executable).parent)])
    is_relative = len(Path(written).parts) > 1 or written.startswith(".")
    found = find_program(written, search_path)
    if found is None or (is_relative and not Path(written).is_absolute()):
        raise NoAnswerError(
            f"{command} was not found. Install it with `pipx install 'laya[serve]'`, "
            "or put its absolute path in `decisions.sidecar_command`."
        )
    return found


def _instructions(checkpoint: Export | Path, port: int, key: str) -> dict[str, str]:
    """Returns the server's environment.

    By default it would listen on every interface, accept any caller and load three models.
    """
    variables = {
        "LAYA_HOST": _HOST,
        "LAYA_PORT": str(port),
        "LAYA_API_KEY": key,
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": "1",
    }
    if isinstance(checkpoint, Export):
        return variables | {"LAYA_MODELS": checkpoint.name, "LAYA_REVISION": "reviewed"}
    folders = json.dumps({_OWN_CHECKPOINT: str(checkpoint)})
    return variables | {"LAYA_MODELS": _OWN_CHECKPOINT, "LAYA_EXTRA_MODELS": folders}


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind((_HOST, 0))
        port: int = probe.getsockname()[1]
    return port
