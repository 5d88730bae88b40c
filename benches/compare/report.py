"""Turns measurements into a Markdown table and an SVG chart."""

from html import escape
from math import log2

from .measure import PEERS, Row, Timing
from .workloads import TENFOLD

RIVALS = ("eager", "compile", "onnx")
"""The speed-up is over the fastest of these."""
HEADER = """\
| Workload | shapewise | PyTorch eager | torch.compile | ONNX Runtime | candle | Speed-up | Target | Over candle | Share of limit |
|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|"""


def duration(seconds: float) -> str:
    value, unit = (seconds * 1e3, "ms") if seconds >= 1e-3 else (seconds * 1e6, "µs")
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f} {unit}"


def speed_up(row: Row, *peers: str) -> float | None:
    """How many times faster shapewise is than the fastest of these peers."""
    times = [row.timings[peer].median for peer in peers if peer in row.timings]
    return min(times) / row.timings["shapewise"].median if times and "shapewise" in row.timings else None


def line(row: Row) -> str:
    def cell(timing: Timing | None) -> str:
        return f"{duration(timing.median)} ±{timing.spread:.0%}" if timing else ""

    ratio, candle, target = speed_up(row, *RIVALS), speed_up(row, "candle"), row.workload.target
    floor, bound = max((row.arithmetic_seconds, "FMA"), (row.memory_seconds, "memory"))
    ours = row.timings.get("shapewise")
    cells = [
        row.workload.title,
        *(cell(row.timings.get(peer)) for peer in PEERS),
        f"**{ratio:.2f}x**" if ratio else "",
        f"{target:g}x" + (", missed" if ratio and ratio < target else "") if target else "",
        f"{candle:.1f}x" if candle else "",
        f"{floor / ours.median:.0%} of {bound}" if ours and floor else "",
    ]
    return f"| {' | '.join(cells)} |"


def notes(rows: list[Row]) -> list[str]:
    """The figures that do not fit the table."""
    found = []
    if rates := [row.workload.flops / row.arithmetic_seconds / 1e9 for row in rows if row.arithmetic_seconds]:
        found.append(f"FMA rate: {min(rates):.0f} to {max(rates):.0f} GFLOP/s over the run.")
    for row in rows:
        name, ours = row.workload.name, row.timings.get("shapewise")
        if name in ("mean", "gelu", "decode"):
            rate = row.bytes_moved / row.memory_seconds / 1e9
            found.append(f"Memory bandwidth over {row.bytes_moved / 1e6:.0f} MB: {rate:.1f} GB/s.")
        if name == "policy":
            tails = ", ".join(f"{peer} {duration(timing.tail)}" for peer, timing in row.timings.items())
            found.append(f"The policy's 99.9th percentile: {tails}.")
        if name == "decode" and ours:
            memory = (
                f"{row.peak_bytes / 1e6:.0f} MB, {row.peak_bytes / row.workload.weight_bytes:.2f} times its weights"
            )
            found.append(f"distilgpt2 decodes {1 / ours.median:.0f} tokens/s.")
            if row.peak_bytes:
                found.append(f"Its peak memory, with a full context of 1,024 tokens, is {memory}.")
    medians = {row.workload.name: row.timings["shapewise"].median for row in rows if "shapewise" in row.timings}
    for large, small in TENFOLD.items():
        if large in medians and small in medians:
            found.append(f"At ten times the size, `{small}` takes {medians[large] / medians[small]:.1f} times as long.")
    return found


def chart(rows: list[Row]) -> str:
    """A bar per row for its speed-up, on a logarithmic scale, with a tick at its target."""
    bars = [(row.workload, ratio) for row in rows if (ratio := speed_up(row, *RIVALS))]
    bottom = 36 + 20 * len(bars)

    def x(ratio: float) -> int:
        return round(440 + 80 * log2(min(max(ratio, 0.5), 20)))

    def text(left: int, top: int, anchor: str, words: str) -> str:
        return f'<text x="{left}" y="{top}" text-anchor="{anchor}">{escape(words)}</text>'

    shapes = [
        text(440, 18, "middle", "Speed-up over PyTorch and ONNX Runtime. A tick marks the target, and orange a miss.")
    ]
    for ratio in (0.5, 1, 2, 4, 8, 16):
        shapes.append(f'<path d="M{x(ratio)} 30V{bottom}" stroke="#{"555" if ratio == 1 else "ddd"}"/>')
        shapes.append(text(x(ratio), bottom + 16, "middle", f"{ratio:g}x"))
    for at, (workload, ratio) in enumerate(bars):
        y, colour = 44 + 20 * at, "#2a6fb0" if ratio >= (workload.target or 1) else "#e08a1e"
        shapes.append(text(350, y + 4, "end", workload.title.replace("`", "")))
        shapes.append(f'<path d="M{x(1)} {y}H{x(ratio)}" stroke="{colour}" stroke-width="13"/>')
        if workload.target:
            shapes.append(f'<path d="M{x(workload.target)} {y - 9}v18" stroke="#000" stroke-width="2"/>')
        shapes.append(text(x(max(ratio, workload.target or 1)) + 6, y + 4, "start", f"{ratio:.2f}x"))
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 850 {bottom + 26}" font-family="sans-serif" font-size="12">'
    return "\n".join([opening, '<rect width="100%" height="100%" fill="#fff"/>', *shapes, "</svg>\n"])
