"""Commands that run in the background. They outlast a turn and its cancel, but not their chat."""

import math
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

import anyio
from msgspec import Struct, field

from zengine_lsp.process.output import OutputLog
from zengine_lsp.process.shell import Shell
from zengine_lsp.workspace.errors import WorkspaceError

MOST_RUNNING = 8

Spawn = Callable[[Callable[[], Awaitable[None]]], None]
"""Starts work that is cancelled when the chat closes."""


class Job(Struct):
    id: str
    command: str
    log: OutputLog
    is_command: bool = True
    ending: str | None = None
    """How it ended, as a phrase. None while it runs."""
    is_reported: bool = False
    """The model knows that it has ended."""
    over: anyio.Event = field(default_factory=anyio.Event)
    scope: anyio.CancelScope = field(default_factory=anyio.CancelScope)


class Jobs:
    def __init__(
        self,
        spawn: Spawn,
        on_end: Callable[[Job], None],
        on_port: Callable[[Job, int, int], None] = lambda *_: None,
        on_start: Callable[[], None] = lambda: None,
    ) -> None:
        """`on_port` gets a port that a sandboxed job listens on, and the one that leads to it."""
        self._spawn = spawn
        self._on_end = on_end
        self._on_port = on_port
        self._on_start = on_start
        self._jobs: dict[str, Job] = {}

    @property
    def running(self) -> list[Job]:
        return [job for job in self._jobs.values() if job.ending is None]

    @property
    def unreported_work(self) -> list[Job]:
        """The jobs other than commands whose end the model has not been told of."""
        return [job for job in self._jobs.values() if not (job.is_command or job.is_reported)]

    def start(self, command: str, shell: Shell, new_artifact: Callable[[str], Path]) -> Job:
        self._check_room()
        # In a shell of its own, so that its `cd` does not move the chat's.
        own = shell.twin()
        job = Job(f"job{len(self._jobs) + 1}", command, own.new_log(new_artifact))
        self._jobs[job.id] = job
        self._spawn(lambda: self._run(job, own))
        self._on_start()
        return job

    def start_work(self, title: str, log: OutputLog, work: Callable[[], Awaitable[str]]) -> Job:
        """Start a job that runs a function, such as a subagent. Its result is the job's output."""
        self._check_room()
        job = Job(f"job{len(self._jobs) + 1}", title, log, is_command=False)
        self._jobs[job.id] = job
        self._spawn(lambda: self._see_through(job, work))
        self._on_start()
        return job

    def find(self, job_id: str) -> Job:
        if job_id not in self._jobs:
            known = ", ".join(self._jobs) or "none, as jobs end when their chat is closed"
            raise WorkspaceError(f"There is no job {job_id}. The jobs are: {known}.")
        return self._jobs[job_id]

    async def kill(self, job: Job) -> None:
        job.scope.cancel()
        await job.over.wait()

    def take_unreported(self) -> list[Job]:
        """The jobs that have ended since the model last heard of them."""
        ended = [job for job in self._jobs.values() if job.ending and not job.is_reported]
        for job in ended:
            job.is_reported = True
        return ended

    def _check_room(self) -> None:
        if len(self.running) >= MOST_RUNNING:
            raise WorkspaceError(f"{MOST_RUNNING} jobs are running. End one with JobKill first.")

    async def _see_through(self, job: Job, work: Callable[[], Awaitable[str]]) -> None:
        ending = "was stopped"
        try:
            with job.scope:
                job.log.feed((await work()).encode(errors="replace"))
                ending = "finished"
        except Exception as error:
            ending = f"failed: {error}"
        finally:
            job.log.close()
            job.ending = ending
            job.over.set()
        self._on_end(job)

    async def _run(self, job: Job, shell: Shell) -> None:
        ending, publishing = "was stopped", anyio.CancelScope()

        async def publish() -> None:
            with publishing:
                await shell.publish_ports(partial(self._on_port, job))

        self._spawn(publish)
        try:
            with job.scope:
                result = await shell.run_logged(job.command, math.inf, job.log, is_job=True)
                if result.exit_code is not None:
                    ending = f"exited with code {result.exit_code}"
        except WorkspaceError as error:
            ending = f"could not start: {error}"
        finally:
            publishing.cancel()
            await shell.aclose()
            job.ending = ending
            job.over.set()
        self._on_end(job)
