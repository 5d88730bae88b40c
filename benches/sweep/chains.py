"""Seeded random chains of element-wise steps, written once for `tensor!` and once for PyTorch."""

import random
from dataclasses import dataclass

import torch
from torch.nn import functional

from .operations import Function, Operation

SHAPES = [(32, 128, 768), (32, 128, 768), (8, 128, 256), (31, 127, 257), (200, 1000, 6)]
OPERANDS = {"x": "abc", "y": "abc", "z": "abc", "row": "c", "column": "ab"}

# Each step in Rust and in PyTorch. `{0}` is the value so far, `{1}` another tensor, and `{2}` a positive number.
STEPS = [
    *[(f"({{0}} {sign} {{1}})",) * 2 for sign in "++--**"],
    *[(f"({{0}} {sign} {{2}})",) * 2 for sign in "+-*/"],
    ("({2} - {0})",) * 2,
    ("(-{0})",) * 2,
    ("({0} / ({1}.abs() + {2}))",) * 2,
    *[(f"{{0}}.{name}()",) * 2 for name in ("abs", "square", "relu", "tanh", "sigmoid", "sin", "erf")],
    *[(f"{{0}}.{name}({{1}})",) * 2 for name in ("maximum", "minimum")],
    *[(f"{{0}}.{name}()", f"F.{name}({{0}})") for name in ("gelu", "silu", "softplus")],
    ("{0}.clamp(-{2}, {2})",) * 2,
    ("{0}.abs().sqrt()",) * 2,
    ("(-{0}.abs()).exp()",) * 2,
    ("({0}.abs() + {2}).ln()", "({0}.abs() + {2}).log()"),
    ("({1} > {2}).if_else({0}, {1})", "torch.where({1} > {2}, {0}, {1})"),
]
AXES = {"C": (2,), "B": (1,), "A": (0,), "[A, B, C]": (0, 1, 2)}


@dataclass
class Chain:
    operation: Operation
    record: str
    """Its record in Rust."""


def chain(seed: int) -> Chain:
    """Odd seeds end in a reduction. Each step counts as one, though a few are two or three operations."""
    rng = random.Random(seed)
    shape, used, rust, python = rng.choice(SHAPES), ["x"], "x", "x"
    for _ in range(rng.randint(2, 12)):
        (in_rust, in_python), other = rng.choice(STEPS), rng.choice(list(OPERANDS))
        number = rng.choice([0.25, 0.5, 1.5, 3.0])
        used += [other] if "{1}" in in_rust and other not in used else []
        rust = in_rust.format(rust, other, number)
        python = in_python.format(python, "column[..., None]" if other == "column" else other, number)
    if seed % 2:
        fold, over = rng.choice(["sum", "mean", "max"]), rng.choice(list(AXES))
        rust, python = f"{rust}.{fold}({over})", f"{python}.{fold.replace('max', 'amax')}({AXES[over]})"
    name, sizes = f"chain/{seed}", dict(zip("abc", shape, strict=True))
    function: Function = eval(f"lambda {', '.join(used)}: {python}", {"torch": torch, "F": functional})
    shapes = [tuple(sizes[letter] for letter in OPERANDS[operand]) for operand in used]
    inputs = ", ".join(f"{operand}: [{', '.join(OPERANDS[operand].upper())}]" for operand in used)
    compiled = torch.compile(function, dynamic=False)
    operation = Operation(name, [OPERANDS[operand] for operand in used], compiled, {"x".join(map(str, shape)): shapes})
    return Chain(operation, f'"{name}" f32 ({inputs}) => tensor!({rust});')


def source(chains: list[Chain]) -> str:
    return "\n".join(["records! {", "    CHAINS:", *(f"    {chain.record}" for chain in chains), "}\n"])
