"""Calls Rust from NumPy, shows an error, and with PyTorch trains through Rust and times it."""

import argparse
import importlib.util

import numpy

from . import attention_pool


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m shapewise_demo", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="time only the smallest tensor")
    options = parser.parse_args()

    x = numpy.random.default_rng(0).standard_normal((2, 5, 64), dtype=numpy.float32)
    query, keep = x[0, 0], numpy.arange(5) < numpy.array([[5], [3]])
    pooled = attention_pool(x, query, keep)
    print(f"From NumPy: {pooled}, which starts with {numpy.from_dlpack(pooled)[0, :3]}")
    try:
        attention_pool(x.transpose(0, 2, 1), query, keep)
    except ValueError as error:
        print(f"With the last two axes swapped: ValueError: {error}")

    if importlib.util.find_spec("torch"):
        from . import with_pytorch

        with_pytorch.show([x, query, keep], options.quick)
    else:
        print("Install PyTorch to see the rest: a call from it, training and timing.")


if __name__ == "__main__":
    main()
