"""Writes the tuned encoder as int8 ONNX, the heads as ONNX, and the tokenizer."""

import json
import tempfile
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from training.network import WIDTH, Encoder, Heads
from zengine_lsp.decisions.runtimes.onnx_session import silence_telemetry


class _OneText(nn.Module):
    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, tokens: Tensor) -> Tensor:
        return self.encoder(tokens, torch.arange(tokens.shape[1])[None])


class _OneQuestion(nn.Module):
    def __init__(self, heads: Heads) -> None:
        super().__init__()
        self.heads = heads

    def forward(self, question: Tensor, first: Tensor, second: Tensor) -> Tensor:
        has_first, has_second = torch.ones_like(first[..., 0]), torch.ones_like(second[..., 0])
        return self.heads(question, first, has_first, second, has_second)


def export_networks(encoder: Encoder, heads: Heads, folder: Path) -> None:
    silence_telemetry()
    from onnxruntime.quantization import QuantType, quantize_dynamic

    with tempfile.TemporaryDirectory() as scratch:
        exact, small = Path(scratch) / "exact.onnx", Path(scratch) / "small.onnx"
        _export(_OneText(encoder), {"tokens": torch.ones(1, 9, dtype=torch.int64)}, exact)
        # Seven bits a weight, as eight overflow on processors that have AVX2 and no VNNI.
        quantize_dynamic(
            exact,
            small,
            op_types_to_quantize=["MatMul", "Gather"],
            per_channel=True,
            reduce_range=True,
            weight_type=QuantType.QInt8,
        )
        # Weights in a file of their own are mapped and not copied, which halves their memory.
        onnx.save_model(
            onnx.load(small),
            folder / "encoder.onnx",
            save_as_external_data=True,
            location="encoder.data",
            size_threshold=100_000,
        )
    sides = {"first": torch.ones(1, 9, WIDTH), "second": torch.ones(1, 7, WIDTH)}
    _export(_OneQuestion(heads), {"question": torch.tensor([0]), **sides}, folder / "heads.onnx")


def export_tokenizer(source: Path, folder: Path) -> None:
    """With no special tokens, so that a text which spells `[SEP]` is read like any other."""
    tokenizer = json.loads(source.read_text(encoding="utf-8"))
    tokenizer |= {"padding": None, "truncation": None, "added_tokens": []}
    text = json.dumps(tokenizer, ensure_ascii=False, separators=(",", ":"))
    (folder / "tokenizer.json").write_text(text, encoding="utf-8")


def _export(module: nn.Module, inputs: dict[str, Tensor], path: Path) -> None:
    lengths = {name: {1: f"{name}_length"} for name, value in inputs.items() if value.dim() > 1}
    torch.onnx.export(
        module.eval(),
        tuple(inputs.values()),
        str(path),
        input_names=list(inputs),
        dynamic_axes=lengths,
        opset_version=17,
        dynamo=False,
    )
