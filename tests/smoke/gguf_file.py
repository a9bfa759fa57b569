"""Converts a Llama-architecture model from safetensors to a Q8_0 GGUF file."""

import json

import gguf
import numpy as np

_QUANTIZED = gguf.GGMLQuantizationType.Q8_0


def convert(source, target):
    """`source` is a folder with config.json, tokenizer.json and BF16 model.safetensors."""
    config = json.loads((source / "config.json").read_text(encoding="utf-8"))
    writer = gguf.GGUFWriter(target, "llama")
    _add_shape(writer, config)
    _add_tokenizer(writer, config, json.loads((source / "tokenizer.json").read_text("utf-8")))
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in _tensors(source / "model.safetensors"):
        if ".q_proj." in name:
            tensor = _interleaved(tensor, config["num_attention_heads"])
        elif ".k_proj." in name:
            tensor = _interleaved(tensor, config["num_key_value_heads"])
        new_name = names.get_name(name, try_suffixes=(".weight",))
        if tensor.ndim == 1:
            writer.add_tensor(new_name, tensor)
        else:
            writer.add_tensor(new_name, gguf.quantize(tensor, _QUANTIZED), raw_dtype=_QUANTIZED)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_shape(writer, config):
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _add_tokenizer(writer, config, tokenizer):
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {added["content"] for added in tokenizer["added_tokens"]}
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _tensors(path):
    """Numpy has no BF16, which is the upper half of a float32."""
    with path.open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        header.pop("__metadata__", None)
        data_start = file.tell()
        for name, entry in header.items():
            if entry["dtype"] != "BF16":
                raise ValueError(f"{name} is {entry['dtype']}, and only BF16 can be converted")
            start, end = entry["data_offsets"]
            file.seek(data_start + start)
            halves = np.frombuffer(file.read(end - start), dtype="<u2")
            yield name, (halves.astype(np.uint32) << 16).view(np.float32).reshape(entry["shape"])


def _interleaved(tensor, heads):
    """llama.cpp rotates neighbouring rows of a head, and the source pairs its two halves."""
    rows, columns = tensor.shape
    return tensor.reshape(heads, 2, -1, columns).swapaxes(1, 2).reshape(rows, columns)
