"""Writes a tiny Laya of random weights, as a checkpoint and as an ONNX export of it.

It runs in the environment that holds `laya-serve`: python build_checkpoint.py FOLDER
"""

import json
import sys
from pathlib import Path

import torch
from laya.common import DecisionModel
from safetensors.torch import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import AutoModel, ModernBertConfig

SPECIAL = {f"{name}_token": f"[{name.upper()}]" for name in ("unk", "pad", "sep", "mask", "cls")}
SETTINGS = {
    "max_len": 256,
    "head_max_len": 128,
    "temperature": [1.6, 1.2, 1.9],
    # One bucket is missing, and one is out of range, as in the published checkpoint.
    "temperature_by_options": {"choice:2": 1.9, "choice:3-5": 1.3, "choice:11+": 0.1},
}


def tokenizer():
    """Byte-level BPE, as ModernBERT's is. It is saved with padding and truncation on."""
    made = Tokenizer(models.BPE())
    made.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    made.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=1200,
        special_tokens=list(SPECIAL.values()),
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    made.train_from_iterator([json.__doc__, torch.nn.Linear.__doc__, torch.__doc__], trainer)
    made.enable_truncation(24)
    made.enable_padding(length=24, pad_id=made.token_to_id("[PAD]"))
    return made


def network(words):
    torch.manual_seed(0)
    ids = {
        f"{name}_token_id": words.token_to_id(f"[{name.upper()}]") for name in ("pad", "cls", "sep")
    }
    config = ModernBertConfig(
        vocab_size=words.get_vocab_size(),
        hidden_size=64,
        intermediate_size=64,
        num_hidden_layers=2,
        num_attention_heads=2,
        bos_token_id=ids["cls_token_id"],
        eos_token_id=ids["sep_token_id"],
        **ids,
    )
    model = DecisionModel(AutoModel.from_config(config, attn_implementation="sdpa"), 2, 1).eval()
    # At the usual scale, every answer would be near even, whatever the input.
    for weights in model.parameters():
        if weights.dim() == 2:
            torch.nn.init.normal_(weights, std=0.2)
    return config, model


def export(model, path):
    inputs = {
        "input_ids": torch.randint(5, 200, (2, 150)),
        "attention_mask": torch.tensor([[1] * 150, [1] * 140 + [0] * 10]),
        "marker_pos": torch.tensor([[3, 6, 9], [3, 6, 0]]),
        "marker_mask": torch.tensor([[True, True, True], [True, True, False]]),
        "qtype": torch.tensor([0, 0]),
    }
    axes = {name: {0: "B", 1: "K" if "marker" in name else "S"} for name in inputs}
    torch.onnx.export(
        model,
        tuple(inputs.values()),
        path,
        input_names=list(inputs),
        output_names=["logits", "act_logits"],
        dynamic_axes=axes | {"qtype": {0: "B"}, "logits": {0: "B", 1: "K"}},
        dynamo=False,
    )


def main(folder):
    checkpoint, exported = folder / "checkpoint", folder / "export"
    words = tokenizer()
    config, model = network(words)
    for place in (checkpoint / "tokenizer", exported):
        place.mkdir(parents=True)
        words.save(str(place / "tokenizer.json"))
        (place / "tokenizer_config.json").write_text(json.dumps(SPECIAL))
    config.save_pretrained(checkpoint / "encoder")
    save_file(model.state_dict(), checkpoint / "model.safetensors")
    described = SETTINGS | {"encoder": "tiny", "head_layers": 2}
    (checkpoint / "rl_agent_config.json").write_text(json.dumps(described))
    (exported / "config.json").write_text(json.dumps({"laya": SETTINGS}))
    (exported / "onnx").mkdir()
    export(model, exported / "onnx" / "model.onnx")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
