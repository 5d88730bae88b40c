"""Small models of the Llama family, as transformers computes them. They share one set of weights."""

import json

import torch
from transformers import AutoConfig, AutoModelForCausalLM

SIZES = {"hidden_size": 24, "intermediate_size": 20, "num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 16}
SIZES |= {"num_hidden_layers": 2, "vocab_size": 19, "max_position_embeddings": 256, "rms_norm_eps": 0.01}
TRAINED = {"factor": 8.0, "original_max_position_embeddings": 32}
# The first has every tensor that any has. Older configs keep the base beside `rope_scaling`.
VARIANTS = {
    "biases": {"attention_bias": True, "mlp_bias": True},
    "tied": {"tie_word_embeddings": True, "rope_theta": 100.0},
    "linear": {"rope_theta": 100.0, "rope_scaling": {"type": "linear", "factor": 4.0}},
    "dynamic": {"rope_scaling": {"rope_type": "dynamic", "factor": 4.0}},
    "llama3": {
        "rope_theta": 100.0,
        "rope_scaling": {"rope_type": "llama3", "low_freq_factor": 1.0, "high_freq_factor": 4.0} | TRAINED,
    },
    "yarn": {"rope_parameters": {"rope_type": "yarn", "rope_theta": 100.0} | TRAINED},
    "yarn-tuned": {
        "rope_parameters": {"rope_type": "yarn", "rope_theta": 100.0, "beta_fast": 4.0, "beta_slow": 0.5}
        | {"truncate": False, "mscale": 2.0, "mscale_all_dim": 0.5}
        | TRAINED
    },
    "mistral": {"model_type": "mistral", "sliding_window": 5},
    "qwen2": {"model_type": "qwen2"},
}


def family(folder):
    """The arguments of `save_file`: the weights and each model's logits, with the configs as metadata."""
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(0)
        tensors, configs = {"ids": torch.randint(19, (2, 16))}, {}
        for name, fields in VARIANTS.items():
            configs[name] = json.dumps({"model_type": "llama"} | SIZES | fields)
            model = AutoModelForCausalLM.from_config(AutoConfig.for_model(**json.loads(configs[name]))).eval()
            for key, parameter in model.named_parameters():
                drawn = torch.randn_like(parameter) * 0.3 + ("norm" in key)
                parameter.copy_(tensors.setdefault(key, drawn.bfloat16()))
            tensors[f"logits.{name}"] = model(tensors["ids"]).logits.contiguous()
    return tensors, folder / "llama-family.safetensors", configs
