"""Times the benchmark's cases in PyTorch, and prints a row for each as soon as it has been timed."""

import argparse
import logging
import sys
from pathlib import Path

import torch

from . import timing
from .cases import prepare
from .rows import COPY, Row, read
from .warming import warm


def copy_row(small: bool) -> Row:
    """A copy of as many elements as the largest inputs have."""
    count = 16 if small else 1 << 27
    return Row("", COPY, COPY, COPY, "f32", str(count), least_bytes=2 * 4 * count, parts=1)


def measure(row: Row, peer: str, small: bool) -> bool:
    try:
        row.report(peer, f"{timing.seconds(row, prepare(row, peer == 'compiled', small), small):e}")
    except Exception as why:
        row.report(peer, f"failed: {why!r:.300}")
        logging.getLogger(peer).exception("%s failed", row.name)
        return False
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=["eager", "compiled"])
    parser.add_argument("cases", type=Path, help="what the Rust side printed, with or without --list")
    parser.add_argument("filters", nargs="*", help="parts of names, or kinds")
    parser.add_argument("--small", action="store_true", help="a rehearsal, on the CPU")
    parser.add_argument("--compile-seconds", type=float, default=300, help="cases not compiled by then are left out")
    options = parser.parse_args()
    wanted = [row for row in read(options.cases)[0] if row.peer == "shapewise" and row.matches(options.filters)]
    if not wanted:
        sys.exit("no case matches")
    print(f"# PyTorch {torch.__version__}", flush=True)
    if options.peer == "compiled":
        rows = warm(wanted, options.small, options.compile_seconds)
    else:
        rows = [copy_row(options.small), *wanted]
    timed = [row for row in rows if measure(row, options.peer, options.small)]
    if missing := [row for row in wanted if row not in timed]:
        sys.exit(f"{len(missing)} of {len(wanted)} cases were not timed")


if __name__ == "__main__":
    main()
