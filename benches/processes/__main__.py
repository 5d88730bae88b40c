"""Times `train_gpt`'s step on one and two processes beside PyTorch, and measures what each process holds and sends."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PARTS = ["speed", "shares"]
# Each model's settings, and how many of its steps take about two seconds.
MODELS = {
    "default": ("batch=16 context=48 width=64 heads=4 layers=2", 400),
    "medium": ("batch=32 context=128 width=256 heads=8 layers=4", 6),
    "wide": ("batch=16 context=128 width=768 heads=12 layers=2", 4),
}
# The processes talk through shared memory and this machine's loopback alone.
LOCAL = {"OMPI_MCA_btl": "self,vader", "OMPI_MCA_oob_tcp_if_include": "lo", "GLOO_SOCKET_IFNAME": "lo"}


def figures(processes: int, *command: object) -> dict[str, float]:
    launcher = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", str(processes)]
    done = subprocess.run(
        [*launcher, *map(str, command)], env=os.environ | LOCAL, check=True, stdout=subprocess.PIPE, text=True
    )
    return {name: float(value) for name, value in (pair.split("=") for pair in done.stdout.split())}


def table(heading: list[str]) -> None:
    print()
    row(*heading)
    row(*["---"] * len(heading))


def row(*cells: object) -> None:
    print("", *cells, "", sep=" | ", flush=True)


def turn(program: Path, settings: str, steps: int) -> list[float]:
    """The seconds of a step: on one process, on two in each way, and PyTorch's on one and two."""
    ours = [(1, "batch"), (2, "batch"), (2, "heads")]
    times = [figures(count, program, way, steps, *settings.split())["seconds"] for count, way in ours]
    for count in (1, 2):
        with tempfile.TemporaryDirectory() as folder:
            peer = [sys.executable, "-m", "processes.peer", Path(folder) / "meeting", steps]
            times.append(figures(count, *peer, *settings.split())["seconds"])
    return times


def speed(program: Path, models: list[str], rounds: int, steps: int | None) -> None:
    table(["Model", "1, ms", "2, batch", "2, heads", "PyTorch, 1", "DDP, 2", "2 beside 1", "2 beside DDP"])
    for model in models:
        settings, usual = MODELS[model]
        turns = [turn(program, settings, steps or usual) for _ in range(rounds)]
        times = [f"{1000 * statistics.median(column):.3g}" for column in zip(*turns, strict=True)]
        row(model, *times, *(f"{statistics.median(own[at] / own[1] for own in turns):.2f}" for at in (0, 4)))


def shares(program: Path, model: str) -> None:
    table([model, "Weights, MB", "Optimiser, MB", "Peak, MB", "Collectives", "Their MB"])
    for count, way in [(1, "batch"), (2, "batch"), (4, "batch"), (2, "heads"), (4, "heads"), (4, "both")]:
        found = figures(count, program, way, 1, *MODELS[model][0].split())
        *held, sent = (f"{found[name] / 1e6:.1f}" for name in ("weights", "state", "peak", "bytes"))
        row(f"{count}, {way}", *held, int(found["collectives"]), sent)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--models", nargs="+", choices=list(MODELS), default=list(MODELS))
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--steps", type=int, help="in place of each model's own number")
    parser.add_argument("--profile", default="release")
    parser.add_argument("--no-build", action="store_true")
    given = parser.parse_args()
    if not given.no_build:
        build = ["cargo", "build", "--quiet", "--profile", given.profile, "-p", "shapewise-benches"]
        subprocess.run([*build, "--features", "mpi", "--bin", "processes"], cwd=ROOT, check=True)
    program = ROOT / "target" / {"dev": "debug"}.get(given.profile, given.profile) / "processes"
    if "speed" in given.parts:
        speed(program, given.models, given.rounds, given.steps)
    if "shares" in given.parts:
        shares(program, given.models[-1])


main()
