"""Times shapewise beside PyTorch, ONNX Runtime and candle, on the same data and threads, and checks that they agree."""

import argparse
import tempfile
from fnmatch import fnmatch
from pathlib import Path

import onnxruntime
import torch

from . import report
from .measure import PEERS, Bench
from .peers import OUTPUT, PLACES, already_built, build_limits, build_with_cargo
from .workloads import WORKLOADS


def main() -> None:
    names = ", ".join(workload.name for workload in WORKLOADS)
    parser = argparse.ArgumentParser(prog="benches/run", description=__doc__, epilog=f"workloads: {names}")
    parser.add_argument("workloads", nargs="*", default=["*"], help="names, or patterns such as '*product*'")
    parser.add_argument("--peers", default=",".join(PEERS), help="default: %(default)s")
    parser.add_argument("--threads", type=int, default=2, help="default: %(default)s")
    parser.add_argument("--rounds", type=int, default=7, help="turns per peer; default: %(default)s")
    parser.add_argument("--seconds", type=float, default=0.1, help="length of a turn; default: %(default)s")
    parser.add_argument("--profile", default="release", help="cargo's profile; default: %(default)s")
    parser.add_argument("--no-build", action="store_true", help="install and build nothing; use what is there")
    options = parser.parse_args()
    peers = options.peers.split(",")
    if unknown := set(peers) - set(PEERS):
        parser.error(f"unknown peer {unknown.pop()!r}; the peers are {', '.join(PEERS)}")
    if min(options.threads, options.rounds, options.seconds) <= 0:
        parser.error("--threads, --rounds and --seconds must be positive")
    for pattern in options.workloads:
        if not any(fnmatch(workload.name, pattern) for workload in WORKLOADS):
            parser.error(f"no workload matches {pattern!r}; the workloads are {names}")

    OUTPUT.mkdir(parents=True, exist_ok=True)
    find = already_built if options.no_build else build_with_cargo
    programs = {name: find(name, options.profile) for name in PLACES if name in peers}
    programs["limits"] = build_limits()
    torch.set_num_threads(options.threads)
    torch.set_grad_enabled(False)

    versions = f"PyTorch {torch.__version__}, ONNX Runtime {onnxruntime.__version__}"
    rows, lines = [], [f"{versions}, {options.threads} threads\n", report.HEADER]
    print(*lines, sep="\n")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(peers, programs, options.threads, options.rounds, options.seconds, Path(scratch))
        for workload in WORKLOADS:
            if any(fnmatch(workload.name, pattern) for pattern in options.workloads):
                rows.append(bench.measure(workload))
                lines.append(report.line(rows[-1]))
                print(lines[-1], flush=True)
    notes = ["", *(f"- {note}" for note in report.notes(rows)), ""]
    print(*notes, f"The table and a chart are in {OUTPUT}.", sep="\n")
    (OUTPUT / "results.md").write_text("\n".join(lines + notes))
    (OUTPUT / "speed-ups.svg").write_text(report.chart(rows))


main()
