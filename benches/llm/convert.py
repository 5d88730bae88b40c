"""Writes GGUF files of models that have SmolLM2's tokenizer."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# Llama 3.2 1B has these widths, and four times the layers.
WIDE = {"hidden_size": 2048, "intermediate_size": 8192, "num_attention_heads": 32, "num_key_value_heads": 8}
WIDE |= {"num_hidden_layers": 4}
Weights = Iterator[tuple[str, torch.Tensor]]


def read_json(file: str) -> Any:
    return json.loads(Path(hf_hub_download(MODEL, file)).read_text())


def seeded(config: dict[str, Any]) -> Weights:
    d, ff = config["hidden_size"], config["intermediate_size"]
    keys = d // config["num_attention_heads"] * config["num_key_value_heads"]
    layer = {"input_layernorm": [d], "post_attention_layernorm": [d]}
    layer |= {f"self_attn.{name}_proj": [rows, d] for name, rows in {"q": d, "k": keys, "v": keys, "o": d}.items()}
    layer |= {"mlp.gate_proj": [ff, d], "mlp.up_proj": [ff, d], "mlp.down_proj": [d, ff]}
    shapes = {"embed_tokens": [config["vocab_size"], d], "norm": [d]}
    shapes |= {f"layers.{at}.{name}": it for at in range(config["num_hidden_layers"]) for name, it in layer.items()}
    generator = torch.Generator().manual_seed(0)
    for name, shape in shapes.items():
        yield f"model.{name}.weight", torch.randn(shape, generator=generator) * 0.02 + (len(shape) == 1)


def write(out: Path, kind: str = "F32", wide: bool = False) -> None:
    """SmolLM2, or seeded weights that are `wide`, with the matrices in a format that Python's `gguf` can write."""
    config = read_json("config.json") | (WIDE if wide else {})
    heads, kv_heads = config["num_attention_heads"], config["num_key_value_heads"]
    writer = gguf.GGUFWriter(out, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(kv_heads)
    writer.add_rope_dimension_count(config["hidden_size"] // heads)
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

    tokenizer = read_json("tokenizer.json")
    vocabulary, special = tokenizer["model"]["vocab"], {token["id"] for token in tokenizer["added_tokens"]}
    kinds = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    writer.add_token_types([kinds.CONTROL if at in special else kinds.NORMAL for at in range(len(vocabulary))])
    writer.add_token_merges([it if isinstance(it, str) else " ".join(it) for it in tokenizer["model"]["merges"]])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(read_json("tokenizer_config.json")["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in seeded(config) if wide else load_file(hf_hub_download(MODEL, "model.safetensors")).items():
        # GGUF turns neighbouring features of a head together, where the hub's layout turns its two halves.
        if count := {"q_proj": heads, "k_proj": kv_heads}.get(name.split(".")[-2]):
            tensor = tensor.unflatten(0, (count, 2, -1)).transpose(1, 2).flatten(0, 2)
        own = gguf.GGMLQuantizationType[kind if tensor.ndim == 2 else "F32"]
        stored = gguf.quantize(tensor.float().numpy(), own)
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), stored, raw_dtype=own)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
