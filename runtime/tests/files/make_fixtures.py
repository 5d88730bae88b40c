"""Writes the files in fixtures/. Needs numpy, safetensors and torch.

The format-1 files follow the documented format by hand. They stand for files that users
already have, so they are written only if they are missing, and must never change.
"""

import json
import zipfile
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import save_file
from safetensors.torch import save_file as save_torch

FOLDER = Path(__file__).parent / "fixtures"
GRID = np.array([[0, 1, 2], [3, 4, 5]])
CUBE = np.arange(24).reshape(2, 3, 4)


def single_arrays() -> None:
    for code in ["f2", "f4", "f8", "i4", "i8", "u1", "b1"]:
        np.save(FOLDER / f"{code}.npy", GRID.astype(code))
    for version in [2, 3]:
        with open(FOLDER / f"version-{version}.npy", "wb") as file:
            np.lib.format.write_array(file, GRID.astype("f4"), version=(version, 0))
    np.save(FOLDER / "scalar.npy", np.float32(1.5))
    np.save(FOLDER / "vector.npy", np.arange(3, dtype="f4"))
    np.save(FOLDER / "empty.npy", np.zeros((0, 3), "f4"))
    np.save(FOLDER / "fortran.npy", np.asfortranarray(CUBE.astype(">f8")))


def zipped_arrays() -> None:
    arrays = {}
    for order, name in [("<", "little"), (">", "big")]:
        for code in ["f2", "f4", "f8"]:
            arrays[f"{name}/{code}"] = np.array([-1.5, 0.25, 1024], order + code)
        for code in ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"]:
            limits = np.iinfo(code)
            values = [limits.min, 1, min(limits.max, 2**63 - 1)]
            arrays[f"{name}/{code}"] = np.array(values, order + code)
    np.savez_compressed(FOLDER / "types.npz", allow_pickle=False, **arrays)
    np.savez(FOLDER / "stored.npz", grid=GRID, fortran=np.asfortranarray(CUBE))
    np.savez_compressed(FOLDER / "deflated.npz", grid=GRID, fortran=np.asfortranarray(CUBE))
    np.savez_compressed(
        FOLDER / "refused.npz",
        fine=GRID,
        pickled=np.array([{}, None], object),
        structured=np.zeros(2, [("it's", "i4"), ("b", [("c", "f4", (2,))])]),
        strings=np.array(["one"]),
        complex=np.zeros(2, "c8"),
        dates=np.zeros(2, "M8[s]"),
        huge=np.array([2**63], "u8"),
        deep=np.zeros((1,) * 9),
    )


def safetensors() -> None:
    grid = torch.tensor(GRID)
    types = [torch.float32, torch.bfloat16, torch.int8, torch.bool, torch.float8_e4m3fn]
    tensors = {str(dtype).removeprefix("torch."): grid.to(dtype) for dtype in types}
    save_torch(tensors, FOLDER / "torch.safetensors", {"format": "pt"})


def format_1() -> None:
    arrays = {"weight": GRID.astype("f4"), "step": np.array(7), "unnamed": GRID.astype("u1")}
    axes = json.dumps({"weight": ["Row", "Col"], "step": []})
    metadata = {"shapewise.format": "1", "shapewise.axes": axes, "note": "première"}
    if not (path := FOLDER / "format-1.safetensors").exists():
        save_file(arrays, path, metadata)
    if not (path := FOLDER / "format-1.npz").exists():
        np.savez(path, allow_pickle=False, **arrays)
        with zipfile.ZipFile(path, "a") as archive:
            archive.comment = b"shapewise " + json.dumps(metadata).encode()


if __name__ == "__main__":
    single_arrays()
    zipped_arrays()
    safetensors()
    format_1()
