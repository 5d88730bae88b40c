"""Writes fixtures/: a tiny Llama as a folder and as GGUF files, and what transformers and llama.cpp make of them.

Needs gguf, llama-cpp-python, torch and transformers.
"""

import json
from pathlib import Path

import gguf
import llama_cpp
import torch
from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

FOLDER = Path(__file__).with_name("fixtures")
PROMPT = "the cat's  hat\n12345 naïve 🦀<|eot_id|> sat"
CORPUS = "the cat sat on the mat, and the hat sat on the cat's 12345 mats\n"
# Llama 3's way of finding words.
WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}|"
    r" ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
TEMPLATE = """{{ bos_token }}{% for message in messages %}
    {% if message.content.startswith('!') %}{{ raise_exception('no commands') }}{% endif %}
[{{ message['role'].upper() }}] {{ message.content.strip() + eos_token }}
{% endfor %}
{% if add_generation_prompt %}[ASSISTANT]{% endif %}
"""
VOCAB, HEADS, KV_HEADS = 288, 2, 1


def make_tokenizer():
    tokenizer = Tokenizer(models.BPE(ignore_merges=True))
    steps = [pre_tokenizers.Split(Regex(WORDS), "isolated"), pre_tokenizers.ByteLevel(False, use_regex=False)]
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Sequence(steps), decoders.ByteLevel()
    alphabet, special = pre_tokenizers.ByteLevel.alphabet(), ["<|begin|>", "<|eot_id|>"]
    trainer = trainers.BpeTrainer(vocab_size=VOCAB, initial_alphabet=alphabet, special_tokens=special)
    tokenizer.train_from_iterator([CORPUS], trainer)
    tokenizer.post_processor = processors.TemplateProcessing("<|begin|> $A", special_tokens=[("<|begin|>", 0)])
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token=special[0], eos_token=special[1], chat_template=TEMPLATE
    )


def make_model():
    torch.manual_seed(0)
    scaling = {"rope_type": "llama3", "rope_theta": 100.0, "factor": 8.0, "original_max_position_embeddings": 32}
    config = LlamaConfig(
        vocab_size=VOCAB, hidden_size=32, intermediate_size=32, num_hidden_layers=2, max_position_embeddings=256,
        num_attention_heads=HEADS, num_key_value_heads=KV_HEADS, tie_word_embeddings=True, eos_token_id=[5],
        rope_parameters=scaling | {"low_freq_factor": 1.0, "high_freq_factor": 4.0},
    )  # fmt: skip
    model = LlamaForCausalLM(config).eval()
    for name, parameter in model.named_parameters():
        parameter.copy_((torch.randn_like(parameter) * 0.3 + ("norm" in name)).bfloat16())
    return model


def write_gguf(name, model, kind, add_vocabulary):
    writer = gguf.GGUFWriter(FOLDER / name, "llama")
    for key, value in {"block_count": 2, "context_length": 256, "embedding_length": 32}.items():
        writer.add_uint32(f"llama.{key}", value)
    writer.add_feed_forward_length(32)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(KV_HEADS)
    writer.add_rope_freq_base(100.0)
    writer.add_layer_norm_rms_eps(model.config.rms_norm_eps)
    add_vocabulary(writer)
    plain = 100.0 ** -(torch.arange(8) / 8)
    writer.add_tensor("rope_freqs.weight", (plain / model.model.rotary_emb.inv_freq).numpy())
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, 2)
    for key, tensor in model.named_parameters():
        if count := {"q_proj": HEADS, "k_proj": KV_HEADS}.get(key.split(".")[-2]):
            tensor = tensor.unflatten(0, (count, 2, -1)).transpose(1, 2).flatten(0, 2)
        own = kind if tensor.ndim == 2 else gguf.GGMLQuantizationType.F32
        stored = gguf.quantize(tensor.detach().numpy(), own)
        writer.add_tensor(names.get_name(key, try_suffixes=(".weight",)), stored, raw_dtype=own)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return llama_cpp.Llama(str(FOLDER / name), n_ctx=256, logits_all=True, verbose=False)


def byte_level(writer):
    description = json.loads((FOLDER / "tiny/tokenizer.json").read_text())["model"]
    tokens = sorted(description["vocab"], key=description["vocab"].get)
    tokens += [f"[PAD{at}]" for at in range(len(tokens), VOCAB)]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("llama-bpe")
    writer.add_token_list(tokens)
    writer.add_token_types([3 if at < 2 else 5 if "[PAD" in token else 1 for at, token in enumerate(tokens)])
    writer.add_token_merges([" ".join(merge) for merge in description["merges"]])
    writer.add_bos_token_id(0)
    writer.add_eos_token_id(1)
    writer.add_chat_template(TEMPLATE)


def sentence_piece(writer):
    pieces = [
        "at",
        "▁t",
        "he",
        "▁▁",
        "▁c",
        "▁the",
        "▁cat",
        "▁h",
        "▁s",
        "ha",
        "▁hat",
        "▁sat",
        "ca",
        "12",
        "ve",
        "▁n",
        "▁",
        "t",
        "h",
        "e",
        "c",
        "a",
        "s",
        "n",
        "v",
        "1",
        "2",
        "3",
        "ï",
    ]
    tokens = ["<unk>", "<s>", "<|eot_id|>", *(f"<0x{byte:02X}>" for byte in range(256)), *pieces]
    writer.add_tokenizer_model("llama")
    writer.add_token_list(tokens)
    writer.add_token_types([2, 3, 3, *[6] * 256, *[1] * len(pieces)])
    writer.add_token_scores([0.0] * 259 + [-float(at) for at in range(len(pieces))])
    writer.add_unk_token_id(0)
    writer.add_bos_token_id(1)
    writer.add_eos_token_id(2)


@torch.no_grad()
def main():
    tokenizer, model = make_tokenizer(), make_model()
    tokenizer.save_pretrained(FOLDER / "tiny")
    (FOLDER / "tiny/tokenizer.json").write_text(tokenizer.backend_tokenizer.to_str())
    make_model().bfloat16().save_pretrained(FOLDER / "tiny")
    (FOLDER / "tiny/generation_config.json").unlink()
    ids = tokenizer.encode(PROMPT)
    output = model(torch.tensor([ids]), labels=torch.tensor([ids]))
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": " the cat? "}]
    expected = {"prompt": PROMPT, "ids": ids, "logits": output.logits[0, -1].tolist(), "loss": output.loss.item()}
    expected["chat"] = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)

    peer = write_gguf("bf16.gguf", model, gguf.GGMLQuantizationType.BF16, byte_level)
    assert peer.tokenize(PROMPT.encode(), special=True) == ids
    peer = write_gguf("q8_0.gguf", model, gguf.GGMLQuantizationType.Q8_0, sentence_piece)
    expected["piece_ids"] = peer.tokenize(PROMPT.encode(), special=True)
    peer.eval(expected["piece_ids"])
    expected["piece_logits"] = peer.eval_logits[-1]
    (FOLDER / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
