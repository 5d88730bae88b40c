"""Turns the sweep's rows into a summary, a list of losses and a chart."""

from collections import defaultdict
from collections.abc import Callable
from html import escape
from math import log2
from statistics import geometric_mean

from compare.report import duration

from .measure import Row

MEMORY_SLACK = 1 << 20
"""Bytes by which a row may exceed its share of memory regardless: each thread has a few tiles of scratch space."""


def line(row: Row) -> str:
    memory = f"  memory {row.bytes / row.peer_bytes:.2f}x" if row.peer_bytes and row.case != "small" else ""
    return f"{row.title:52} {duration(row.seconds):>9} {duration(row.peer_seconds):>9} {row.speed_up:7.2f}x{memory}"


def grouped(rows: list[Row], key: Callable[[Row], str]) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups


def kind(row: Row) -> str:
    return row.case if row.case in ("large", "permuted", "small") else "other shapes"


def summary(rows: list[Row]) -> list[str]:
    lines = ["| Rows | Count | Geometric mean | Below 1.0x | Below 0.8x | Worst |", "|---|--:|--:|--:|--:|--:|"]
    groups = {"all": rows}
    for key in (kind, lambda row: row.direction, lambda row: f"`{row.dtype}`"):
        parts = grouped(rows, key)
        groups |= parts if len(parts) > 1 else {}
    for name, group in groups.items():
        ratios = [row.speed_up for row in group]
        below = " | ".join(str(sum(ratio < limit for ratio in ratios)) for limit in (1, 0.8))
        lines.append(f"| {name} | {len(ratios):,} | {geometric_mean(ratios):.2f}x | {below} | {min(ratios):.2f}x |")
    return lines


def listing(rows: list[Row], ratio: Callable[[Row], float], heading: str) -> list[str]:
    """A table with a line for each operation, case and direction among `rows`, in their order."""
    groups = grouped(rows, lambda row: f"`{row.name}` | {row.case}, {row.direction}")
    cells = {key: ", ".join(f"`{row.dtype}` {ratio(row):.2f}x" for row in group) for key, group in groups.items()}
    return [
        f"| Operation | Case | {heading} |",
        "|---|---|---|",
        *(f"| {key} | {text} |" for key, text in cells.items()),
    ]


def losses(rows: list[Row]) -> list[str]:
    slow = sorted((row for row in rows if row.speed_up < 1), key=lambda row: row.speed_up)
    return listing(slow, lambda row: int(row.speed_up * 100) / 100, "Speed") if slow else ["No row is slower."]


def memory(rows: list[Row]) -> list[str]:
    def share(row: Row) -> float:
        return row.bytes / row.peer_bytes

    heavy = [row for row in rows if row.bytes > max(1.5 * row.peer_bytes, row.peer_bytes + MEMORY_SLACK)]
    heavy.sort(key=share, reverse=True)
    return listing(heavy, share, "Peak memory") if heavy else ["No row takes over 1.5 times PyTorch's memory."]


def growth(rows: list[Row]) -> list[str]:
    """How many times the time and the memory of a large row its tenfold one takes, and PyTorch's time likewise."""
    large = {(row.name, row.dtype, row.direction): row for row in rows if row.case == "large"}
    pairs = [(large.get((row.name, row.dtype, row.direction)), row) for row in rows if row.case == "tenfold"]
    # A view takes no longer for being larger.
    found = [(once, row) for once, row in pairs if once and once.seconds > 1e-5]
    measures = {"time": "seconds", "PyTorch's time": "peer_seconds", "memory": "bytes"}
    lines = ["| At ten times the size | Median | 95th percentile | Most |", "|---|--:|--:|---|"]
    for title, field in measures.items():
        ratios = sorted((getattr(row, field) / (getattr(once, field) or 1), row.title) for once, row in found)
        if ratios and ratios[-1][0]:
            (middle, _), (high, _), (most, where) = (ratios[int(share * (len(ratios) - 1))] for share in (0.5, 0.95, 1))
            lines.append(f"| {title} | {middle:.1f}x | {high:.1f}x | {most:.1f}x, {where} |")
    return lines if found else []


def chart(rows: list[Row]) -> str:
    """A column of dots for each operation, one for each of its rows, on a logarithmic scale."""
    groups = grouped(rows, lambda row: row.name)
    order = sorted(groups, key=lambda name: geometric_mean(row.speed_up for row in groups[name]))
    colours = {"large": "#2a6fb0", "permuted": "#e08a1e", "small": "#6aa84f", "other shapes": "#a64d79"}

    def y(ratio: float) -> int:
        return round(290 - 40 * log2(min(max(ratio, 0.25), 64)))

    def text(left: int, top: int, words: str, more: str = "") -> str:
        return f'<text x="{left}" y="{top}"{more}>{escape(words)}</text>'

    shapes = [text(50, 18, "Speed against eager PyTorch: a column for each operation, a dot for each row")]
    shapes += [text(540 + 70 * at, 18, name, f' fill="{colour}"') for at, (name, colour) in enumerate(colours.items())]
    for ratio in (0.25, 0.5, 1, 2, 4, 8, 16, 32, 64):
        shapes.append(f'<path d="M46 {y(ratio)}H844" stroke="#{"333" if ratio == 1 else "ddd"}"/>')
        shapes.append(text(42, y(ratio) + 4, f"{ratio:g}x" + "+" * (ratio == 64), ' text-anchor="end"'))
    left = {name: 50 + round(790 * (at + 0.5) / len(order)) for at, name in enumerate(order)}
    for name, group in grouped(rows, kind).items():
        dots = "".join(dict.fromkeys(f"M{left[row.name]} {y(row.speed_up)}h0" for row in group))
        shapes.append(
            f'<path d="{dots}" stroke="{colours[name]}" stroke-width="3" stroke-linecap="round" opacity=".8"/>'
        )
    opening = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 850 385" font-family="sans-serif" font-size="12">'
    return "\n".join([opening, '<rect width="100%" height="100%" fill="#fff"/>', *shapes, "</svg>\n"])
