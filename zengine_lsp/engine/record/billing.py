"""Counts what a side request's failed attempts cost."""

from zengine_lsp.engine.record.recorder import Recorder
from zengine_lsp.providers.port import Billed, Listener, Progress
from zengine_lsp.store.records import Spent


def billing_listener(recorder: Recorder) -> Listener:
    """For a request of which nothing is shown."""

    def take(progress: Progress) -> None:
        if isinstance(progress, Billed):
            recorder.record(Spent(usage=progress.usage))

    return take
