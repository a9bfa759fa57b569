"""Runs Laya off the event loop, after downloading it if need be."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from anyio import to_thread

from zengine_lsp.decisions.answers import Chances
from zengine_lsp.decisions.questions import DecisionQuestion, State
from zengine_lsp.decisions.runtime import NoAnswerError, RuntimeContext
from zengine_lsp.decisions.runtimes.laya.exports import Export, checkpoint_named

if TYPE_CHECKING:
    from zengine_lsp.decisions.runtimes.laya.model import LayaModel


class Laya:
    is_local = True
    concurrency = 1

    def __init__(self, around: RuntimeContext) -> None:
        self._around = around
        self._model: LayaModel | None = None
        self._lasting_failure: NoAnswerError | None = None
        """A failed load is tried again, which must not fetch the same wrong gigabyte each time."""
        self._thread = ThreadPoolExecutor(1, "laya")

    async def load(self) -> None:
        checkpoint = checkpoint_named(self._around.settings.decisions.laya_model)
        if isinstance(checkpoint, Export):
            folder = await self._downloaded(checkpoint)
            advice = "Run `zengine decisions download`, which repairs it."
        else:
            folder = checkpoint
            advice = "`decisions.laya_model` must name a folder that holds an ONNX export of Laya."
        self._around.report("Loading Laya")
        self._model = await asyncio.wrap_future(self._thread.submit(_read, folder, advice))

    async def chances(self, question: DecisionQuestion, state: State) -> Chances:
        assert self._model is not None
        run = self._model.new_run()
        try:
            running = self._thread.submit(self._model.chances, question, state, run)
            return await asyncio.wrap_future(running)
        finally:
            # A run can take seconds, and a late one would make the next one late too.
            run.terminate = True

    async def aclose(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)

    async def _downloaded(self, export: Export) -> Path:
        around = self._around
        if export.is_downloaded(around.data_folder):
            return export.folder(around.data_folder)
        if self._lasting_failure is not None:
            raise self._lasting_failure
        # Importing httpx2 would hold the event loop.
        await to_thread.run_sync(import_module, f"{__package__}.download")
        from zengine_lsp.decisions.runtimes.laya.download import ModelDownload, WrongContentError

        try:
            return await ModelDownload(
                export, around.data_folder, around.environment, around.report
            ).complete()
        except WrongContentError as error:
            self._lasting_failure = error
            raise


def _read(folder: Path, advice: str) -> "LayaModel":
    try:
        from zengine_lsp.decisions.runtimes.laya.model import LayaModel

        return LayaModel(folder)
    # onnxruntime and tokenizers raise exceptions that have no narrower base.
    except Exception as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error)
        cause = cause.partition("\n")[0].rstrip(".")
        raise NoAnswerError(f"Laya could not be loaded from {folder}: {cause}. {advice}") from error
