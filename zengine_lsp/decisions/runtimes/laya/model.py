"""One ONNX export of Laya, loaded. Everything here blocks."""

import json
from pathlib import Path
from typing import Any

import numpy
import psutil
from tokenizers import Tokenizer

from zengine_lsp.decisions.answers import Chances
from zengine_lsp.decisions.questions import DecisionQuestion, State
from zengine_lsp.decisions.runtimes.laya.layout import InputLayout, calibrated
from zengine_lsp.decisions.runtimes.onnx_session import open_session
from zengine_lsp.decisions.runtimes.wire import criteria_of, keys_of, ordered_state

_CHOICE = 0
_MOST_THREADS = 8


class LayaModel:
    def __init__(self, folder: Path) -> None:
        self._config = json.loads((folder / "config.json").read_bytes())["laya"]
        if (layout := self._config.get("option_layout", "sequential")) != "sequential":
            raise ValueError(f"its option_layout is {layout}, and only sequential can be run")
        self._layout = _layout(folder, self._config)
        threads = min(psutil.cpu_count(logical=False) or 1, _MOST_THREADS)
        self._session = open_session(folder / "onnx" / "model.onnx", threads)

    def new_run(self) -> Any:
        """Setting its `terminate` ends the run that it is given to, from any thread."""
        # Opening the session has imported it already, with its telemetry off.
        import onnxruntime  # type: ignore[import-untyped]

        return onnxruntime.RunOptions()

    def chances(self, question: DecisionQuestion, state: State, run: Any) -> Chances:
        criteria = criteria_of(question)
        row = self._layout.row(question.text, criteria, ordered_state(question, state))
        inputs = {
            "input_ids": numpy.array([row.tokens], numpy.int64),
            "attention_mask": numpy.ones((1, len(row.tokens)), numpy.int64),
            "marker_pos": numpy.array([row.markers], numpy.int64),
            "marker_mask": numpy.ones((1, len(row.markers)), numpy.bool_),
            "qtype": numpy.array([_CHOICE], numpy.int64),
        }
        [logits] = self._session.run(["logits"], inputs, run)
        chances = calibrated(logits[0].tolist(), self._config)
        return dict(zip(keys_of(question), chances, strict=True))


def _layout(folder: Path, config: dict[str, Any]) -> InputLayout:
    described = json.loads((folder / "tokenizer.json").read_bytes())
    ids = {token["content"]: token["id"] for token in described["added_tokens"]}
    names = json.loads((folder / "tokenizer_config.json").read_bytes())
    start, separator, mask = (_text_of(names[f"{each}_token"]) for each in ("cls", "sep", "mask"))
    # Versions of tokenizers differ in how these two are switched off, but not in this.
    described.update(padding=None, truncation=None)
    loaded: Any = Tokenizer.from_str(json.dumps(described))
    tokenizer = loaded.compile() if hasattr(loaded, "compile") else loaded

    def tokenize(text: str) -> list[int]:
        return list(tokenizer.encode(text.replace(mask, " "), add_special_tokens=False).ids)

    lengths = config["max_len"], config["head_max_len"]
    return InputLayout(tokenize, ids[start], ids[separator], ids[mask], *lengths)


def _text_of(token: str | dict[str, str]) -> str:
    return token if isinstance(token, str) else token["content"]
