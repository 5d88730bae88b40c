"""Writes the GGUF files and PyTorch checkpoints in models/, and what they should load as.

Needs gguf, llama-cpp-python, ml_dtypes, numpy, safetensors and torch. The format-2 file follows the documented format
by hand. It stands for files that users already have, so it is written only if it is missing, and must never change.
"""

import argparse
import collections
import ctypes
import json
import zlib
from pathlib import Path

import gguf
import llama_cpp
import ml_dtypes
import numpy as np
import torch
from safetensors.numpy import save_file
from safetensors.torch import save_file as save_torch

FOLDER = Path(__file__).parent / "models"
Type = gguf.GGMLQuantizationType
# Where a block has its half-precision scales.
SCALES = {"Q8_0": [0], "Q4_0": [0], "Q4_1": [0, 2], "Q5_0": [0], "Q5_1": [0, 2], "Q4_K": [0, 2], "Q5_K": [0, 2]}
SCALES |= {"Q6_K": [208], "F16": [0]}
rng = np.random.default_rng(0)


def random_rows(name, rows, columns):
    """Any bits, but with finite scales, some of them zero or subnormal."""
    if name not in SCALES:
        return gguf.quantize(rng.normal(size=(rows, columns)).astype("f4"), Type[name]).view("u1")
    length, size = gguf.GGML_QUANT_SIZES[Type[name]]
    blocks = rng.integers(256, size=(rows * columns // length, size), dtype="u1")
    for at in SCALES[name]:
        scales = rng.normal(size=len(blocks)) * rng.choice([0, 1e-6, 0.01, 1, 100], size=len(blocks))
        blocks[:, at : at + 2] = scales.astype("<f2")[:, None].view("u1")
    return blocks.reshape(rows, -1)


def checksum(rows, name):
    return str(zlib.crc32(gguf.dequantize(rows, Type[name]).astype("<f4").tobytes()))


def ggml_quantize(weights, name):
    length, size = gguf.GGML_QUANT_SIZES[Type[name]]
    out = np.zeros((len(weights), weights.shape[1] // length * size), "u1")
    ggml = ctypes.CDLL(str(Path(llama_cpp.__file__).parent / "lib" / "libggml-base.so"))
    pointers = [ctypes.c_void_p(array.ctypes.data) for array in (weights, out)]
    ggml.ggml_quantize_chunk(int(Type[name]), *pointers, *map(ctypes.c_int64, [0, *weights.shape]), None)
    return out


def finish(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def formats():
    writer = gguf.GGUFWriter(FOLDER / "formats.gguf", "test")
    for name in [*SCALES, "BF16", "F32"]:
        rows = random_rows(name, 19, 512 if "K" in name else 96 if "Q" in name else 7)
        writer.add_tensor(name, rows, raw_dtype=Type[name])
        writer.add_string(f"crc.{name}", checksum(rows, name))
    # Rows like a trained layer's, and then the awkward ones.
    weights = (rng.standard_t(5, size=(16, 256)) * 0.05).astype("f4")
    weights[12], weights[13], weights[14], weights[15, 1:] = 0, 0.75, np.abs(weights[14]) + 1, 0
    writer.add_tensor("weights", weights)
    for name in SCALES:
        if name != "F16":
            writer.add_tensor(f"ggml.{name}", ggml_quantize(weights, name), raw_dtype=Type[name])
    finish(writer)


def small():
    writer = gguf.GGUFWriter(FOLDER / "small.gguf", "test")
    writer.add_custom_alignment(64)
    for kind in ["uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64"]:
        getattr(writer, f"add_{kind}")(kind, int(np.iinfo(kind).max if kind[0] == "u" else np.iinfo(kind).min))
    writer.add_float32("float32", 1e-5)
    writer.add_float64("float64", -np.inf)
    writer.add_bool("bool", True)
    writer.add_string("string", 'naïve "30"\n')
    writer.add_array("strings", ["a", '"', "é\n"])
    writer.add_array("nested", [[1, 2], [3]])
    for code in ["i1", "i2", "i4", "i8", "f8"]:
        writer.add_tensor(code, np.arange(6, dtype=code).reshape(2, 3))
    cube = random_rows("Q5_0", 6, 32).reshape(2, 3, -1)
    writer.add_tensor("cube", cube, raw_dtype=Type.Q5_0)
    writer.add_string("crc.cube", checksum(cube, "Q5_0"))
    writer.add_tensor("Q2_K", np.zeros((1, 84), "u1"), raw_dtype=Type.Q2_K)
    writer.add_array("types", [f"{int(kind)} {kind.name}" for kind in Type])
    writer.add_tensor("last", random_rows("Q8_0", 32, 32), raw_dtype=Type.Q8_0)
    finish(writer)


def flattened(value, path=""):
    if isinstance(value, torch.Tensor):
        return {path: value.detach().contiguous().clone()}
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list | tuple) else []
    return {name: x for key, item in items for name, x in flattened(item, f"{path}.{key}".lstrip(".")).items()}


def checkpoints():
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.BatchNorm1d(2))
    optimizer = torch.optim.Adam(model.parameters())
    model(torch.randn(4, 3)).square().sum().backward()
    optimizer.step()
    base, marked = torch.arange(120.0).reshape(4, 5, 6), torch.ones(2)
    marked.note = "an attribute"
    kinds = ["float64", "float16", "bfloat16", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "bool"]
    saved = {
        "model": model.state_dict(),
        "optimizer": optimizer.state_dict(),
        "views": [base, base[1], base[:, 2], base.permute(2, 0, 1), base[1:, ::2, 1::3], base[2, 3, 4], base[:0]],
        "more": (base[0, 0].expand(3, 6), base.flatten().unfold(0, 4, 2)[:3], base[3:, :1], base[0].bfloat16().T[1:]),
        "types": {kind: torch.arange(6).to(getattr(torch, kind))[1:] for kind in kinds},
        "parameter": model[0].weight,
        "marked": marked,
        "epoch": 12,
        "note": "première",
        "losses": [0.5, float("nan"), None, True],
        "odd": {"size": base.shape, "device": base.device, "dtype": torch.float16, "set": {3}, "seed": 2**64 - 1},
        "counts": collections.Counter([5]),
    }
    torch.save(saved, FOLDER / "nested.pt")
    torch.save(saved, FOLDER / "protocol-5.pt", pickle_protocol=5)
    save_torch(flattened(saved), FOLDER / "nested.safetensors")
    torch.save(base[1, :2, :3], FOLDER / "lone.pt")
    torch.save({"args": argparse.Namespace(rate=0.1), "w": base}, FOLDER / "namespace.pt")
    torch.save(model[0], FOLDER / "module.pt")
    complex_numbers = torch.ones(2, dtype=torch.cfloat)
    torch.save(
        {"complex": complex_numbers, "negated": complex_numbers.clone().conj().imag, "w": marked}, FOLDER / "refused.pt"
    )
    torch.serialization.set_crc32_options(False)
    torch.save({"w": base}, FOLDER / "no-checksums.pt")
    torch.serialization.set_crc32_options(True)


def small_floats():
    every = torch.arange(256).to(torch.uint8)
    kinds = ["e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu"]
    tensors = {kind: every.clone().view(getattr(torch, f"float8_{kind}")) for kind in kinds}
    torch.save(tensors, FOLDER / "float8.pt")
    save_torch(tensors | {f"{kind}.f32": x.float() for kind, x in tensors.items()}, FOLDER / "float8.safetensors")
    grid = np.arange(6).reshape(2, 3)
    kinds = {"bf16": ml_dtypes.bfloat16, "e5m2": ml_dtypes.float8_e5m2, "e4m3": ml_dtypes.float8_e4m3fn}
    np.savez(FOLDER / "ml_dtypes.npz", **{name: grid.astype(kind) for name, kind in kinds.items()})


def format_2():
    rows = random_rows("Q4_0", 3, 64)
    metadata = {"shapewise.format": "2", "shapewise.axes": json.dumps({"weight": ["M", "N"]})}
    metadata |= {"shapewise.quantized": json.dumps({"weight": "Q4_0"}), "crc": checksum(rows, "Q4_0")}
    if not (path := FOLDER / "format-2.safetensors").exists():
        save_file({"weight": rows, "bytes": rows}, path, metadata)


if __name__ == "__main__":
    formats()
    small()
    checkpoints()
    small_floats()
    format_2()
