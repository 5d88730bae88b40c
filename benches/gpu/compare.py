"""Prints both sides' timings as one Markdown table, and marks each target as met or missed. It needs no PyTorch."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from .rows import COPY, Row, read

PEERS = ("shapewise", "eager", "compiled")
COPY_SHARE = 0.85
HOST_SECONDS = 5e-6
# For each kind, the least ratio of PyTorch eager's time to ours.
SPEED_UPS = {"product": 1 / 1.05, "attention": 1 / 1.3, "training": 1.5, "decoding": 3.0}
TARGETS = {
    "training": f"{SPEED_UPS['training']}x eager's speed",
    "decoding": f"{SPEED_UPS['decoding']}x eager's speed, per token",
    "attention": f"{1 / SPEED_UPS['attention']:.2f}x eager's time",
    "stream": f"{COPY_SHARE:.0%} of copy bandwidth",
    "product": f"{1 / SPEED_UPS['product']:.2f}x eager's time",
    "host": f"under {HOST_SECONDS * 1e6:.0f} µs to queue",
    "other": "no target",
}


def is_met(kind: str, ours: float | None, speed_up: float | None, share: float | None) -> bool | None:
    """None if there is no target, or a figure that it needs is missing."""
    if kind == "host" and ours:
        return ours < HOST_SECONDS
    if kind == "stream" and share:
        return share >= COPY_SHARE
    if kind in SPEED_UPS and speed_up:
        return speed_up >= SPEED_UPS[kind]
    return None


def microseconds(row: Row | None) -> str:
    if row is None or row.seconds is None:
        return "FAILED" if row and row.failed else ""
    return f"{row.seconds * 1e6:.{1 if row.seconds < 1e-4 else 0}f}"


def cells(case: Row, results: dict[str, Row], peak: float | None) -> list[str]:
    ours, eager = (results[peer].seconds if peer in results else None for peer in PEERS[:2])
    speed_up = eager / ours if ours and eager else None
    rate = case.least_bytes / ours if ours else None
    share = rate / peak if rate and peak else None
    return [
        case.name,
        *(microseconds(results.get(peer)) for peer in PEERS),
        f"{speed_up:.2f}" if speed_up else "",
        f"{share:.0%}" if share else f"{rate / 1e9:.0f} GB/s" if rate else "",
        {True: "met", False: "MISSED", None: ""}[is_met(case.kind, ours, speed_up, share)],
    ]


def table(rows: list[Row], notes: list[str], filters: list[str]) -> Iterator[str]:
    peak = next((row.least_bytes / row.seconds for row in rows if row.operation == COPY and row.seconds), None)
    if peak:
        notes = [*notes, f"A copy reads and writes {peak / 1e9:.0f} GB/s"]
    yield ". ".join([*notes, "Times are in µs, and the speed-up is over eager.\n"])
    yield "|case|shapewise|eager|compiled|speed-up|bandwidth|target|\n|-|-|-|-|-|-|-|"
    verdicts = []
    for kind, target in TARGETS.items():
        cases = {row.name: row for row in rows if row.kind == kind and row.matches(filters)}
        if cases:
            yield f"|**{kind}: {target}**|||||||"
        for case in cases.values():
            line = cells(case, {row.peer: row for row in rows if row.name == case.name}, peak)
            verdicts.append(line[-1])
            yield f"|{'|'.join(line)}|"
    yield f"\nTargets: {verdicts.count('met')} met, {verdicts.count('MISSED')} missed."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("timings", type=Path, help="the rows that the two sides printed")
    parser.add_argument("filters", nargs="*", help="parts of names, or kinds")
    options = parser.parse_args()
    print("\n".join(table(*read(options.timings), options.filters)))


if __name__ == "__main__":
    main()
