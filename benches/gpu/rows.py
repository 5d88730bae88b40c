"""The tab-separated rows that both sides print. The Rust side defines the cases, and PyTorch's runs those rows."""

from dataclasses import astuple, dataclass, replace
from pathlib import Path

COPY = "copy"
"""The operation that measures the card's bandwidth. Only PyTorch runs it."""


@dataclass(frozen=True)
class Row:
    peer: str
    name: str
    kind: str
    operation: str
    element: str
    shape: str
    least_bytes: int
    parts: int
    """The time is reported for each of this many parts of a step, such as tokens."""
    result: str = ""
    """Seconds, or `failed:` and the reason."""

    @property
    def sizes(self) -> list[int]:
        return [int(size) for size in self.shape.split("x")]

    @property
    def failed(self) -> bool:
        return self.result.startswith("failed")

    @property
    def seconds(self) -> float | None:
        return float(self.result) if self.result and not self.failed else None

    def matches(self, filters: list[str]) -> bool:
        return not filters or any(word in self.name or word == self.kind for word in filters)

    def report(self, peer: str, result: str) -> None:
        print(*astuple(replace(self, peer=peer, result=" ".join(result.split()))), sep="\t", flush=True)


def read(path: Path) -> tuple[list[Row], list[str]]:
    """The rows, and the notes, which start with `#`. A last line that was cut short is left out."""
    rows, notes = [], []
    for line in path.read_text().split("\n")[:-1]:
        match line.split("\t"):
            case [peer, name, kind, operation, element, shape, least_bytes, parts, result]:
                rows.append(Row(peer, name, kind, operation, element, shape, int(least_bytes), int(parts), result))
            case [note] if note.startswith("# ") and note[2:] not in notes:
                notes.append(note[2:])
    return rows, notes
