"""Checks the `llm` example on SmolLM2 against transformers: by name, and as GGUF files that Python's `gguf` wrote.

usage: PYTHONPATH=benches smollm.py EXAMPLE
"""

import math
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
from llm import convert
from llm.example import PROMPTS, RUN, Example, text_for_perplexity
from transformers import AutoModelForCausalLM, PreTrainedTokenizerFast

TOKENS = 12


def require(what: str, found: object, expected: object) -> None:
    if found != expected:
        sys.exit(f"FAILED: {what} is {found!r}, not {expected!r}")


def check_tokens(examples: list[Example], model: Any, tokenizer: Any) -> None:
    question = "What is 2 + 2?"
    chat = tokenizer.apply_chat_template([{"role": "user", "content": question}], add_generation_prompt=True)
    cases = [(prompt, list[str](), tokenizer.encode(prompt)) for prompt in PROMPTS] + [
        (question, ["--chat"], chat["input_ids"])
    ]
    for prompt, options, ids in cases:
        new = model.generate(torch.tensor([ids]), max_new_tokens=TOKENS, do_sample=False)[0, len(ids) :].tolist()
        new = [token for token in new if token != tokenizer.eos_token_id]
        text = prompt + "\n" * len(options) + tokenizer.decode(new, skip_special_tokens=True).rstrip("\ufffd")
        for example in examples:
            require(f"{example.model} on {prompt!r}", example.generate(prompt, TOKENS, *options), (ids, new, text))
    print(f"{len(examples)} models give transformers' tokens and text for {len(cases)} prompts")


def main() -> None:
    program = Path(sys.argv[1])
    try:
        # AutoTokenizer puts GPT-2's rules in place of those in tokenizer.json, and so does not split off "½".
        tokenizer: Any = PreTrainedTokenizerFast.from_pretrained(convert.MODEL)
        model = AutoModelForCausalLM.from_pretrained(convert.MODEL, dtype=torch.float32)
    except OSError as error:
        print(f"skipped: {convert.MODEL} cannot be fetched: {error}")
        sys.exit(77)
    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        exact, quantized, text = (Path(folder, name) for name in ["F32.gguf", "Q8_0.gguf", "text.txt"])
        convert.write(exact)
        convert.write(quantized, "Q8_0")
        check_tokens([Example(program, convert.MODEL), Example(program, exact)], model, tokenizer)

        text.write_text(tokenizer.decode(tokenizer.encode(text_for_perplexity())[:RUN]))
        ids = torch.tensor([tokenizer.encode(text.read_text())])
        expected = math.exp(model(ids, labels=ids).loss.item())
        for file, allowed in [(exact, 1e-4), (quantized, 0.01)]:
            found = Example(program, file).figures("--perplexity", str(text))["perplexity"]
            require(f"whether {found} is near {expected}", abs(found / expected - 1) < allowed, True)
            print(f"{file.stem}: a perplexity of {found:.3f}, and transformers' in f32 is {expected:.3f}")


if __name__ == "__main__":
    main()
