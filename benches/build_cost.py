#!/usr/bin/env python3
"""Measures what depending on shapewise costs in `cargo check`, in CPU-seconds of cargo and all that it starts."""

import argparse
import json
import os
import resource
import shutil
import statistics
import subprocess
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WORK = ROOT / "target" / "build-cost"

PEERS = {
    "dfdx": 'dfdx = "0.13"',
    "candle": 'candle-core = "0.11"',
    # The library reads these formats without them, for what they would add.
    "safetensors": 'safetensors = "*"',
    "zip": 'zip = { version = "*", default-features = false, features = ["deflate-flate2-zlib-rs"] }',
}

# Cargo runs this in place of rustc. It adds a line to $TIMES: user seconds, system seconds, and the package.
TIMED_RUSTC = """#!/bin/bash
LC_ALL=C TIMEFORMAT="%U %S ${CARGO_PKG_NAME:-user}"
exec 3>&2
{ time "$@" 2>&3; } 2>>"$TIMES"
"""

AXES = "axes! { B, T, S, H = 12, Dh = 64, D = H * Dh, Ff = 4 * D }"

# Each operator, method call and annotation counts as one operation.
OPERATIONS_PER_BLOCK = 40
BLOCK = """
pub fn block{number}(
    x: &Tensor![B, T, D], gain: &Tensor![D], w: &Tensor![D, H, Dh], up: &Tensor![Ff, D], bias: &Tensor![Ff],
    visible: &Tensor![T, S; bool],
) -> Tensor![B] {{
    tensor! {{
        let centred = x - x.mean(D);                                                  // 2
        let normed = centred / (centred.square().mean(D) + 1e-5).sqrt() * gain;       // 8
        let q: [B, T, H, Dh] = normed.dot(w, D);                                      // 10
        let k: [B, S, H, Dh] = normed.split(D, [H, Dh]).rename(T, S);                 // 13
        let scores: [B, H, T, S] = q.dot(k, Dh) / 8.0;                                // 16
        let weights = visible.if_else(scores, f32::NEG_INFINITY).softmax(S);          // 18
        let y: [B, T, D] = x + weights.dot(k, S).merge([H, Dh], D);                   // 22
        let hidden = (y.dot(up, D) + bias).gelu();                                    // 25
        let z = y + hidden.dot(up, Ff) * 0.5;                                         // 28
        let step = z.slice(T, 1..) - z.slice(T, ..9).tanh();                          // 32
        [B] = (step.abs() * gain + z.select(T, 0).exp()).sum([T, D]).relu()           // 40
    }}
}}
"""


@dataclass
class Cost:
    cpu: float
    wall: float


def program(blocks: int, own_axes: bool = False, block: str = BLOCK) -> str:
    """Transformer blocks. With `own_axes`, no two share a type, so the compiler can reuse none of its answers."""
    functions = [block.format(number=number) for number in range(blocks)]
    if own_axes:
        functions = [f"pub mod m{at} {{ use super::*; {AXES} {text} }}" for at, text in enumerate(functions)]
    return "\n".join(["#![allow(unused, private_interfaces)]", "use shapewise::prelude::*;", AXES, *functions])


def check(crate: Path, source: str, **variables: str) -> Cost:
    (crate / "lib.rs").write_text(source)
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    command = ["cargo", "check", "--quiet", "--offline", "--target-dir=target"]
    subprocess.run(command, cwd=crate, env=os.environ | variables, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return Cost(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, time.perf_counter() - start)


def shapewise_in(checkout: Path) -> str:
    return f"shapewise.path = {json.dumps(str(checkout / 'runtime'))}"


def export(revision: str) -> Path:
    """A copy of the repository's files at a git revision."""
    archive = subprocess.run(["git", "archive", revision], cwd=ROOT, stdout=subprocess.PIPE, check=False)
    if archive.returncode != 0:
        raise SystemExit(f"--against {revision}: git cannot export that revision")
    checkout = WORK / "revision"
    shutil.rmtree(checkout, ignore_errors=True)
    checkout.mkdir(parents=True)
    subprocess.run(["tar", "-x"], cwd=checkout, input=archive.stdout, check=True)
    return checkout


def new_crate(folder: str, dependency: str) -> Path:
    crate = WORK / folder
    shutil.rmtree(crate, ignore_errors=True)
    crate.mkdir(parents=True)
    (crate / "lib.rs").touch()
    (crate / "Cargo.toml").write_text(
        f"[package]\nname = 'user'\nedition = '2024'\n[lib]\npath = 'lib.rs'\n[workspace]\n"
        f"[dependencies]\n{dependency}\n"
    )
    subprocess.run(["cargo", "fetch", "--quiet"], cwd=crate, check=True)
    return crate


def cold(crate: Path) -> tuple[Cost, Counter[str]]:
    """Checks an empty crate with nothing built. Also gives the milliseconds that rustc spent on each package."""
    shutil.rmtree(crate / "target", ignore_errors=True)
    wrapper, times = crate / "timed-rustc", crate / "times.txt"
    wrapper.write_text(TIMED_RUSTC)
    wrapper.chmod(0o755)
    times.write_text("")
    cost = check(crate, "", RUSTC_WRAPPER=str(wrapper), TIMES=str(times))
    milliseconds: Counter[str] = Counter()
    for user, system, package in map(str.split, times.read_text().splitlines()):
        milliseconds[package] += round(1000 * (float(user) + float(system)))
    return cost, milliseconds


def from_scratch(crate: Path, source: str) -> Cost:
    """Checks the user's crate alone, with nothing kept from its last check."""
    shutil.rmtree(crate / "target" / "debug" / "incremental", ignore_errors=True)
    return check(crate, source)


def report(what: str, costs: list[Cost]) -> None:
    cpu, wall = [cost.cpu for cost in costs], statistics.median(cost.wall for cost in costs)
    print(f"| {what} | {statistics.median(cpu):.2f} | {min(cpu):.2f} to {max(cpu):.2f} | {wall:.2f} |", flush=True)


def report_packages(profiles: dict[str, list[Counter[str]]]) -> None:
    """The median CPU-seconds of each package under each dependency, the most costly first."""
    every = sum((profile for runs in profiles.values() for profile in runs), Counter[str]())
    print(f"\n| Package | {' | '.join(profiles)} |\n|---|{'--:|' * len(profiles)}")
    for package, _ in every.most_common():
        medians = [statistics.median(profile[package] for profile in runs) / 1000 for runs in profiles.values()]
        print(f"| {package} | {' | '.join(f'{seconds:.2f}' if seconds else '' for seconds in medians)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", metavar="REVISION", help="also check shapewise cold at this git revision")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=[], help="also check these cold")
    parser.add_argument("--packages", action="store_true", help="split each cold check by package")
    parser.add_argument("--cold-repeats", type=int, default=1, help="of each cold check (default 1)")
    parser.add_argument("--repeats", type=int, default=5, help="of each warm check (default 5)")
    args = parser.parse_args()
    if min(args.repeats, args.cold_repeats) < 1:
        parser.error("each check must run at least once")
    repeats = range(args.repeats)

    crate = new_crate("shapewise", shapewise_in(ROOT))
    crates = {"shapewise": crate}
    if args.against:
        crates[f"shapewise at {args.against}"] = new_crate("earlier", shapewise_in(export(args.against)))
    crates |= {peer: new_crate(peer, PEERS[peer]) for peer in args.peers}

    print("| `cargo check` | CPU-seconds, median | Range | Seconds, median |\n|---|---|---|---|")
    # The crates take turns, so that a change in the machine's load falls on all of them.
    rounds = [{name: cold(folder) for name, folder in crates.items()} for _ in range(args.cold_repeats)]
    for name in crates:
        report(f"cold, a crate that depends on {name}", [results[name][0] for results in rounds])

    one_block = program(1)
    check(crate, one_block)
    edits = [one_block.replace("8.0", f"{9 + edit}.0") for edit in repeats]
    report("after an edit to a transformer block", [check(crate, source) for source in edits])

    blocks = 1000 // OPERATIONS_PER_BLOCK
    sources = {
        "1,000 operations": program(blocks),
        f"the same, with each of its {blocks} functions on 8 axes of its own": program(blocks, own_axes=True),
        "those axes alone": program(blocks, own_axes=True, block=""),
    }
    for what, source in sources.items():
        report(what, [from_scratch(crate, source) for _ in repeats])
    if args.packages:
        report_packages({name: [results[name][1] for results in rounds] for name in crates})


if __name__ == "__main__":
    main()
