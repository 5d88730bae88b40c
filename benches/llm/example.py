"""Runs the `llm` example."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
# The example reads a text in runs of this many tokens.
RUN = 512
PROMPTS = [
    "The capital of France is",
    "def fibonacci(n):\n    ",
    "It's 3.14,  isn't it?\r\n\tWe'll see: naïve cafe\u0301, ½ ٣, नमस्ते 🦀🦀 ''s\u00a0x   \n\n<|im_start|>日本語の",
]


def text_for_perplexity() -> str:
    return "".join((ROOT / file).read_text() for file in ["examples/basics/src/gpt/story.txt", "LICENSE-APACHE"])


@dataclass
class Example:
    program: Path
    model: Path | str

    def run(self, *options: str) -> subprocess.CompletedProcess[bytes]:
        done = subprocess.run([self.program, "--model", self.model, *options], capture_output=True, check=False)
        if done.returncode:
            sys.exit(done.stderr.decode())
        return done

    def figures(self, *options: str) -> dict[str, float]:
        return {name: float(value) for name, value in map(str.split, self.run(*options).stdout.decode().splitlines())}

    def generate(self, prompt: str, count: int, *options: str) -> tuple[list[int], list[int], str]:
        """The prompt's tokens, the new ones, and the output."""
        done = self.run("--prompt", prompt, "--tokens", str(count), "--verbose", *options)
        lines = done.stderr.decode().splitlines()
        ids, new = (json.loads(line.partition(": ")[2]) for line in lines if " ids: " in line)
        return ids, new, done.stdout.decode()
