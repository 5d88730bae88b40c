"""Checks the `inspect` and `convert` examples against NumPy and safetensors.

usage: formats.py EXAMPLES FOLDER...

Every tensor of every file in the folders must either be refused with its reason, or come back
with Python's values from each format that shapewise writes.
"""

import json
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open

# A tensor's values, or the word that its refusal must contain.
Tensors = dict[str, np.ndarray | str]
REASONS = {"V": "structured", "S": "strings", "U": "strings", "c": "complex", "M": "dates"}
WIDENED = {"int8": "int32", "int16": "int32", "uint16": "int32", "uint32": "int64", "uint64": "int64"}
TARGETS = {
    "out.safetensors": [],
    "out.npz": [],
    "small.npz": ["--compress"],
    "out.safetensors.index.json": ["--shard-bytes", "64"],
}


def require(holds: object, problem: str) -> None:
    if not holds:
        sys.exit(f"FAILED: {problem}")


def read_numpy(path: Path, member: str | None) -> np.ndarray | str:
    try:
        array: np.ndarray = np.load(path) if member is None else np.load(path)[member]
    except ValueError as error:
        require("allow_pickle" in str(error), f"NumPy cannot read {path}: {error}")
        return "pickled"
    if array.ndim > 8:
        return "at most 8"
    if array.dtype.name == "uint64" and (array >= 2**63).any():
        return "does not fit"
    return REASONS.get(array.dtype.kind, array)


def from_torch(tensor: torch.Tensor) -> np.ndarray:
    if "float8" in str(tensor.dtype):
        tensor = tensor.float()
    # NumPy has no bf16. No other type is mistaken for it as a long double.
    array: np.ndarray = tensor.float().numpy().astype("g") if tensor.dtype == torch.bfloat16 else tensor.numpy()
    return array


def read(path: Path) -> tuple[Tensors, dict[str, str]]:
    """The tensors and the metadata."""
    if path.suffix == ".npy":
        return {path.stem: read_numpy(path, None)}, {}
    if path.suffix == ".npz":
        comment = zipfile.ZipFile(path).comment.removeprefix(b"shapewise ")
        return {name: read_numpy(path, name) for name in np.load(path)}, json.loads(comment or "{}")
    if path.suffix == ".safetensors":
        with safe_open(path, "pt") as file:
            names = file.keys()
            return {name: from_torch(file.get_tensor(name)) for name in names}, file.metadata() or {}
    tensors: Tensors = {}
    metadata: dict[str, str] = {}
    axes: dict[str, list[str]] = {}
    for name, shard in json.loads(path.read_text())["weight_map"].items():
        held, metadata = read(path.parent / shard)
        tensors[name] = held[name]
        axes.update(json.loads(metadata.get("shapewise.axes", "{}")))
    return tensors, metadata | {"shapewise.axes": json.dumps(axes)}


def check_listing(examples: Path, path: Path, tensors: Tensors) -> None:
    run = subprocess.run([examples / "inspect", path], capture_output=True, text=True, check=False)
    refusals = any(isinstance(value, str) for value in tensors.values())
    require(run.returncode == refusals and not run.stderr, f"{path}: {run}")
    lines = {line.split("  ")[0]: line for line in run.stdout.splitlines()}
    for name, value in tensors.items():
        line = lines[name]
        if isinstance(value, str):
            require(value in line.partition(": it ")[2], f"{path}: no {value!r} in: {line}")
        elif value.size:
            x = value.astype("f8")
            found = [float(text) for text in re.findall(r"  (?:min|max|mean|std) (\S+)", line)]
            expected = [x.min(), x.max(), x.mean(), x.std()]
            # A sum that cancels is only as exact as its largest term, in NumPy too.
            rounding = np.abs(x).max() * np.finfo("f8").eps
            close = np.allclose(found, expected, rtol=1e-4, atol=max(1e-9, rounding))
            require(close, f"{path}: {line}: not {expected}")


def check_copies(examples: Path, path: Path, arrays: dict[str, np.ndarray], metadata: dict[str, str]) -> None:
    for target, options in TARGETS.items():
        wanted = {name: x for name, x in arrays.items() if x.dtype != "g" or "npz" not in target}
        if not wanted:
            continue
        with tempfile.TemporaryDirectory() as folder:
            only = [word for name in wanted for word in ["--only", name]]
            subprocess.run([examples / "convert", path, Path(folder, target), *options, *only], check=True)
            copies, recorded = read(Path(folder, target))
        require(copies.keys() == wanted.keys(), f"{path} as {target}: {list(copies)}")
        for name, x in wanted.items():
            copy = np.asarray(copies[name])
            same_type = copy.dtype.name == WIDENED.get(x.dtype.name, x.dtype.name)
            same = same_type and copy.shape == x.shape and copy.tolist() == x.tolist()
            require(same, f"{path} as {target}: {name} is {copy!r}, not {x!r}")
        expected = metadata | {"shapewise.format": "1"}
        if "npz" not in target and "format" not in expected:
            expected |= {"format": "pt", "shapewise.added": "format"}
        axes = [json.loads(pairs.pop("shapewise.axes", "{}")) for pairs in (recorded, expected)]
        require(recorded == expected and axes[0] == axes[1], f"{path} as {target}: {recorded}, {axes}")


def main() -> None:
    examples, *folders = map(Path, sys.argv[1:])
    suffixes = {".npy", ".npz", ".safetensors", ".json"}
    for folder in folders:
        paths = sorted(path for path in folder.rglob("*") if path.suffix in suffixes)
        require(paths, f"{folder} has no files to check")
        loaded = refused = 0
        for path in paths:
            tensors, metadata = read(path)
            arrays = {name: x for name, x in tensors.items() if not isinstance(x, str)}
            check_listing(examples, path, tensors)
            check_copies(examples, path, arrays, metadata)
            loaded, refused = loaded + len(arrays), refused + len(tensors) - len(arrays)
        print(f"{folder}: {len(paths)} files, {loaded} tensors equal to Python's, {refused} refused by name")


if __name__ == "__main__":
    main()
