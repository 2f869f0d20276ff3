"""What it costs to call texc from C and from Python. After `./dev test`:

PYTHONPATH=build/python build/venv/bin/python bench/embedding.py
"""

import argparse
import ctypes
import json
import os
import statistics
import subprocess
import tempfile
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from common import ROOT, hand_back, markdown_table, median_ms

import texc

TINY = "X: f32[4]; Y[i] = X[i] + 1"
CONVOLUTION = ROOT / "examples/conv_direct.tx"
OBJECT_CALLER = """#include "conv.h"
int run(const float *input, float *output) { return conv_run(input, output, 0); }
"""
ROUNDS = 7
TURN_SECONDS = 0.25


def timer(call: Callable[[], object]) -> Callable[[], float]:
    return lambda: median_ms(call, TURN_SECONDS)


def time_ratio(first: Callable[[], float], second: Callable[[], float]) -> str:
    """The median over rounds, since clocks drift between them."""
    return f"{statistics.median(first() / second() for _ in range(ROUNDS)):.2f}x"


def call_costs(build: Path) -> Iterator[list[str]]:
    from_c = subprocess.check_output([build / "call_cost", TINY], text=True)
    yield ["A tiny kernel from C", from_c.strip()]
    x, y = np.ones((2, 4), np.float32)
    names = {"kernel": texc.compile(TINY), "texc": texc, "x": x, "y": y}
    for statement in "kernel(x, out=y)", "kernel(X=x)", "texc.einsum('i,i', x, x)":
        batches = timeit.repeat(statement, number=100_000, repeat=ROUNDS, globals=names)
        yield [f"`{statement}`", f"{statistics.median(batches) / 100_000 * 1e9:.0f} ns"]


def convolution_arrays() -> tuple[Any, ...]:
    """The image and the filters."""
    random = np.random.default_rng(0)
    return tuple(random.random(t.shape, np.float32) for t in texc.compile(CONVOLUTION).inputs)


def from_python(build: Path, threads: int) -> list[str]:
    image, filters = convolution_arrays()
    kernel = texc.compile(CONVOLUTION, constants={"K": filters}, threads=threads)
    flags = f"--const K --threads {threads} --time {TURN_SECONDS} --json".split()

    def from_command() -> float:
        report = json.loads(subprocess.check_output([build / "texc", "bench", CONVOLUTION, *flags]))
        return float(report["median_ms"])

    ratio = time_ratio(timer(lambda: kernel(image)), from_command)
    return ["The 3x3 convolution from Python, over `texc bench`", ratio]


def load_object(build: Path, filters: Any, threads: int) -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "k.npy", filters)
        (folder / "caller.c").write_text(OBJECT_CALLER)
        flags = f"--const K --input K=k.npy --threads {threads} -o conv.o".split()
        subprocess.check_call([build / "texc", "compile", CONVOLUTION, *flags], cwd=folder)
        link = ["-O2", "-shared", "-fPIC", "-pthread", "caller.c", "conv.o", "-o", "conv.so"]
        subprocess.check_call(["cc", *link], cwd=folder)
        return ctypes.CDLL(str(folder / "conv.so"))


def ahead_of_time(build: Path, threads: int) -> list[str]:
    image, filters = convolution_arrays()
    kernel = texc.compile(CONVOLUTION, constants={"K": filters}, threads=threads)
    library = load_object(build, filters, threads)
    wanted = kernel(image)
    out = np.zeros_like(wanted)
    pointers = [ctypes.c_void_p(array.ctypes.data) for array in (image, out)]
    library.run(*pointers)
    np.testing.assert_array_equal(out, wanted)
    ratio = time_ratio(timer(lambda: library.run(*pointers)), timer(lambda: kernel(image, out=out)))
    return ["The same as an ahead-of-time object, over the JIT", ratio]


def on_one_cpu() -> list[str]:
    image, filters = convolution_arrays()
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    many, one = (texc.compile(CONVOLUTION, constants={"K": filters}, threads=n) for n in (16, 1))
    ratio = time_ratio(timer(lambda: many(image)), timer(lambda: one(image)))
    os.sched_setaffinity(0, allowed)
    return ["The same with 16 threads on one CPU, over one thread", ratio]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    parser.add_argument("--threads", type=int, default=1, help="for texc (default: 1)")
    arguments = parser.parse_args()
    build, threads = arguments.build.resolve(), arguments.threads
    crowded = on_one_cpu()  # first, while the pool has no threads on other CPUs
    rows = [*call_costs(build), from_python(build, threads), ahead_of_time(build, threads), crowded]
    hand_back(markdown_table(["Call", "Time"], rows))
