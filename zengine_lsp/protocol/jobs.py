"""The background jobs of the open chats."""

from zengine_lsp.protocol.base import Value


class RunningJob(Value):
    """A command or a subagent that runs in the background."""

    chat_id: str
    chat_title: str
    job_id: str
    title: str
    """The command, or what the subagent was asked."""


class RunningJobs(Value):
    """Those of all open chats."""

    jobs: tuple[RunningJob, ...]
