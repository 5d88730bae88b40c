"""Times the `llm` example beside llama.cpp on the same GGUF files, and checks that the two agree."""

import argparse
import statistics
import subprocess
import sys
from pathlib import Path

from . import convert, peer
from .example import PROMPTS, ROOT, Example, text_for_perplexity

OUTPUT = ROOT / "target/benches/llm"
FORMATS = ["F32", "BF16", "Q8_0", "Q4_0", "Q4_K_M"]
PARTS = ["speed", "wide", "start", "agreement"]
# The tokens of the run whose memory is measured, and the bytes that each takes in SmolLM2's caches.
TOKENS, CACHE_BYTES = 32, 30 * 2 * 192 * 4


def file_of(kind: str, wide: bool = False) -> Path:
    path = OUTPUT / f"{'wide' if wide else 'smol'}-{kind}.gguf"
    if not path.exists():
        partial = path.with_suffix(".part")
        if kind == "F32":
            convert.write(partial, wide=wide)
        else:
            peer.quantize(file_of("F32", wide), partial, kind)
        partial.rename(path)
    return path


def row(*cells: object) -> None:
    print("", *cells, "", sep=" | ", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def speed(program: Path, kinds: list[str], rounds: int, wide: bool) -> None:
    heading("1B widths" if wide else "SmolLM2", "Prefill", "llama.cpp", "Ratio", "Decode", "llama.cpp", "Ratio")
    for kind in kinds:
        file, cells = file_of(kind, wide), []
        turns = [(Example(program, file).figures("--bench"), peer.bench(file)) for _ in range(rounds)]
        for name in ["prefill", "decode"]:
            cells += [f"{statistics.median(turn[side][name] for turn in turns):,.0f}" for side in (0, 1)]
            cells.append(f"{statistics.median(ours[name] / theirs[name] for ours, theirs in turns):.2f}x")
        row(kind, *cells)


def start(program: Path, kinds: list[str]) -> None:
    def measure(file: Path, tokens: int, field: str) -> float:
        # A child's peak counts what it had before `exec`, so a small program starts it.
        command = ["time", "-f", field, str(program), "--model", str(file), "--prompt", "Once", "--tokens", str(tokens)]
        runs = [subprocess.run(command, capture_output=True, check=True).stderr.split()[-1] for _ in range(3)]
        return statistics.median(map(float, runs))

    heading("SmolLM2", "File, MB", "Peak, MB", "Peak less the cache, over the file", "To the first token, s")
    for kind in kinds:
        file = file_of(kind)
        size, peak = file.stat().st_size, 1024 * measure(file, TOKENS - 1, "%M")
        share = (peak - TOKENS * CACHE_BYTES) / size
        row(kind, f"{size / 1e6:.0f}", f"{peak / 1e6:.0f}", f"{share:.3f}", f"{measure(file, 1, '%e'):.2f}")


def agreement(program: Path, kinds: list[str]) -> None:
    for prompt in PROMPTS:
        found, expected = (
            Example(program, file_of("F32")).generate(prompt, 64),
            peer.generate(file_of("F32"), prompt, 64),
        )
        if found[:2] != expected:
            sys.exit(f"FAILED: for {prompt!r} the tokens are {found[:2]}, and llama.cpp's {expected}")
    print(f"\nF32 gives llama.cpp's tokens for {len(PROMPTS)} prompts.")
    text, differences = OUTPUT / "text.txt", []
    text.write_text(text_for_perplexity())
    heading("SmolLM2", "Perplexity", "llama.cpp", "Difference")
    for kind in kinds:
        ours = Example(program, file_of(kind)).figures("--perplexity", str(text))["perplexity"]
        theirs = peer.perplexity(file_of(kind), text.read_text())
        differences.append(ours / theirs - 1)
        row(kind, f"{ours:.3f}", f"{theirs:.3f}", f"{differences[-1]:+.2%}")
    if not all(abs(difference) < 0.01 for difference in differences):
        sys.exit("FAILED: a perplexity is not within 1% of llama.cpp's")


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/llm/run", description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=f"any of {', '.join(PARTS)}; default: all")
    parser.add_argument("--formats", default=",".join(FORMATS), help="llama.cpp's names; default: %(default)s")
    parser.add_argument("--rounds", type=int, default=3, help="turns of each program; default: %(default)s")
    parser.add_argument("--no-build", action="store_true", help="install and build nothing; use what is there")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"unknown part {unknown.pop()!r}; the parts are {', '.join(PARTS)}")
    if options.rounds <= 0:
        parser.error("--rounds must be positive")
    if not options.no_build:
        subprocess.run(
            ["cargo", "build", "--release", "-p", "shapewise-pretrained", "--example", "llm"], cwd=ROOT, check=True
        )
    OUTPUT.mkdir(parents=True, exist_ok=True)
    program, kinds = ROOT / "target/release/examples/llm", options.formats.split(",")
    for part in options.parts:
        if part == "start":
            start(program, kinds)
        elif part == "agreement":
            agreement(program, kinds)
        else:
            speed(program, kinds, options.rounds, wide=part == "wide")


main()
