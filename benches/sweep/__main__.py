"""Times every record of the operation table beside eager PyTorch, or random chains beside torch.compile."""

import argparse
import dataclasses
import json
import tempfile
import warnings
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

import torch
from compare.process import Process

from . import chains, operations, report
from .measure import Bench, Row
from .operations import ROOT, Operation, Shapes
from .peers import build

OUTPUT = ROOT / "target" / "benches"


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benches/sweep/run", description=__doc__)
    parser.add_argument("records", nargs="*", default=["*"], help="names, or patterns such as 'conv*'")
    parser.add_argument("--types", default="*", help="such as f32,bf16; default: all")
    parser.add_argument("--cases", default="*", help="such as large,permuted,small; default: all but tenfold")
    parser.add_argument("--directions", default="forward,backward", help="default: %(default)s")
    parser.add_argument("--chains", metavar="FIRST..END", help="times the random chains of these seeds instead")
    parser.add_argument("--any-layout", action="store_true", help="lets PyTorch leave a result permuted")
    parser.add_argument("--no-memory", action="store_true", help="leaves peak memory out")
    parser.add_argument("--no-recheck", action="store_true", help="does not time the losses again")
    parser.add_argument("--threads", type=int, default=2, help="default: %(default)s")
    parser.add_argument("--rounds", type=int, default=2, help="turns for each side; default: %(default)s")
    parser.add_argument("--seconds", type=float, default=0.004, help="length of a turn; default: %(default)s")
    parser.add_argument("--profile", default="release", help="cargo's profile; default: %(default)s")
    parser.add_argument("--program", type=Path, help="a peer that is built already")
    options = parser.parse_args()
    if min(options.threads, options.rounds, options.seconds) <= 0:
        parser.error("--threads, --rounds and --seconds must be positive")
    if not set(options.directions.split(",")) <= {"forward", "backward"}:
        parser.error("the directions are forward and backward")
    if options.chains and not all(part.isdigit() for part in options.chains.partition("..")[::2]):
        parser.error("--chains takes a range of seeds, such as 0..20")
    return options


def matches(name: str, patterns: list[str]) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns)


def cases(operation: Operation, wanted: list[str]) -> Iterator[tuple[str, Shapes]]:
    """Its own cases, and each large one with every input's axes reversed in memory."""
    found = dict(operation.cases)
    for case, shapes in operation.cases.items():
        if case in ("large", "one-row", "few-rows") and max(map(len, shapes)) > 1:
            found["permuted" if case == "large" else f"{case} permuted"] = shapes
    if "tenfold" in wanted and "large" in found:
        found["tenfold"] = operations.tenfold(operation)
    return ((case, shapes) for case, shapes in found.items() if matches(case, wanted))


def main() -> None:
    options = parse()
    warnings.simplefilter("ignore")
    torch.set_num_threads(options.threads)
    OUTPUT.mkdir(parents=True, exist_ok=True)
    name, source, directions = "sweep", None, options.directions.split(",")
    if options.chains:
        drawn = [chains.chain(seed) for seed in range(*map(int, options.chains.split("..")))]
        name, source, directions = "chains", OUTPUT / "chains.rs", ["forward"]
        if not source.exists() or source.read_text() != chains.source(drawn):
            source.write_text(chains.source(drawn))
        table = {chain.operation.name: chain.operation for chain in drawn}
    else:
        table = operations.table()
    for pattern in options.records:
        if not any(fnmatch(record, pattern) for record in table):
            raise SystemExit(f"no record matches {pattern!r}; the records are {', '.join(table)}")

    program, threads = options.program or build(name, options.profile, source), str(options.threads)
    timed = Process(program, RAYON_NUM_THREADS=threads)
    weighed = None if options.no_memory else Process(program, RAYON_NUM_THREADS=threads, SHAPEWISE_NO_POOL="1")
    rows: list[Row] = []
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch) / "inputs.safetensors"
        bench = Bench(timed, weighed, file, options.rounds, options.seconds, directions, options.any_layout, [], [])
        for record, _, dtypes in (entry.partition("=") for entry in timed.ask("records").split()):
            if record not in table and not options.chains:
                raise SystemExit(f"`{record}` is neither in records/ nor a sampler in operations.py")
            if record not in table or not matches(record, options.records):
                continue
            for dtype in (dtype for dtype in dtypes.split(",") if matches(dtype, options.types.split(","))):
                for case, shapes in cases(table[record], options.cases.split(",")):
                    for row in bench.rows(table[record], dtype, case, shapes):
                        rows.append(row)
                        print(report.line(row), flush=True)
        # A loss is timed afresh, later and for longer, so that a busy spell of the machine is not listed as one.
        for at, row in enumerate(rows):
            if row.speed_up < 1 and not options.no_recheck:
                patient = dataclasses.replace(bench, rounds=4 * bench.rounds, directions=[row.direction], differing=[])
                shapes = dict(cases(table[row.name], options.cases.split(",")))[row.case]
                [rows[at]] = patient.rows(table[row.name], row.dtype, row.case, shapes)
                print(report.line(rows[at]), "(again)", flush=True)
    if not rows:
        raise SystemExit("no row has those types, cases and directions")

    summary = "\n".join([*report.summary(rows), "", *report.growth(rows)]).rstrip()
    parts = [summary, "\n".join(report.losses(rows)), *(["\n".join(report.memory(rows))] if weighed else [])]
    (OUTPUT / f"{name}.md").write_text("\n\n".join(parts) + "\n")
    (OUTPUT / f"{name}.svg").write_text(report.chart(rows))
    (OUTPUT / f"{name}.json").write_text(json.dumps([dataclasses.asdict(row) for row in rows]))
    print(
        f"\nPyTorch {torch.__version__}, {threads} threads. It cannot run {len(bench.refused)} more rows.\n\n{summary}"
    )
    print(f"\nThe losses, a chart and every row are in {OUTPUT / name}.md, .svg and .json.")
    if bench.differing:
        raise SystemExit(f"The results differ from PyTorch's in: {'; '.join(bench.differing)}")


main()
