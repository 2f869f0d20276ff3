"""What it costs to call texc from C and from Python. After `./dev test`:

PYTHONPATH=build/python:examples build/venv/bin/python bench/embedding.py
"""

import argparse
import ctypes
import json
import os
import statistics
import subprocess
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from common import ROOT, median_ms
from dilated_attention import Attention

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


def take_turns(first: Callable[[], float], second: Callable[[], float]) -> tuple[float, ...]:
    """The median of each one's times, and of their ratios: clocks drift between rounds."""
    rounds = [(first(), second()) for _ in range(ROUNDS)]
    columns = zip(*((a, b, a / b) for a, b in rounds), strict=True)
    return tuple(map(statistics.median, columns))


def report_calls(build: Path) -> None:
    from_c = subprocess.check_output([build / "call_cost", TINY], text=True)
    print("texc_kernel_run:", from_c.strip())
    x, y = np.ones((2, 4), np.float32)
    names = {"kernel": texc.compile(TINY), "texc": texc, "x": x, "y": y}
    for statement in (
        "kernel(x, out=y)",
        "kernel(X=x, out=y)",
        "kernel(X=x)",
        "texc.einsum('i,i', x, x)",
    ):
        batches = timeit.repeat(statement, number=100_000, repeat=ROUNDS, globals=names)
        print(f"{statement}: {statistics.median(batches) / 100_000 * 1e9:.0f} ns")


def convolution_arrays() -> tuple[Any, ...]:
    """The image and the filters."""
    random = np.random.default_rng(0)
    return tuple(random.random(t.shape, np.float32) for t in texc.compile(CONVOLUTION).inputs)


def report_convolution(build: Path, threads: int) -> None:
    image, filters = convolution_arrays()
    kernel = texc.compile(CONVOLUTION, constants={"K": filters}, threads=threads)
    flags = f"--const K --threads {threads} --time {TURN_SECONDS} --json".split()

    def from_command() -> float:
        report = json.loads(subprocess.check_output([build / "texc", "bench", CONVOLUTION, *flags]))
        return float(report["median_ms"])

    python, command, ratio = take_turns(timer(lambda: kernel(image)), from_command)
    print(f"convolution: {python:.3f} ms from Python, {command:.3f} in texc bench: {ratio:.3f}x")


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


def report_object(build: Path, threads: int) -> None:
    image, filters = convolution_arrays()
    kernel = texc.compile(CONVOLUTION, constants={"K": filters}, threads=threads)
    library = load_object(build, filters, threads)
    wanted = kernel(image)
    out = np.zeros_like(wanted)
    pointers = [ctypes.c_void_p(array.ctypes.data) for array in (image, out)]
    library.run(*pointers)
    np.testing.assert_array_equal(out, wanted)
    ahead, jit, ratio = take_turns(
        timer(lambda: library.run(*pointers)),
        timer(lambda: kernel(image, out=out)),
    )
    print(f"convolution: {ahead:.3f} ms ahead of time, {jit:.3f} from the JIT: {ratio:.3f}x")


def report_one_cpu() -> None:
    image, filters = convolution_arrays()
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    many, one = (texc.compile(CONVOLUTION, constants={"K": filters}, threads=n) for n in (16, 1))
    crowded, alone, ratio = take_turns(timer(lambda: many(image)), timer(lambda: one(image)))
    os.sched_setaffinity(0, allowed)
    print(f"on one CPU: {crowded:.3f} ms with 16 threads, {alone:.3f} with 1: {ratio:.3f}x")


def report_attention(threads: int) -> None:
    attention = Attention()
    inputs, mask, kernel = attention.random_inputs(), attention.mask(), attention.compile(threads)
    np.testing.assert_allclose(kernel(*inputs), attention.with_numpy(*inputs, mask), atol=1e-4)
    numpy, compiled, ratio = take_turns(
        timer(lambda: attention.with_numpy(*inputs, mask)),
        timer(lambda: kernel(*inputs)),
    )
    print(f"attention: {numpy:.1f} ms in NumPy, {compiled:.1f} in texc: {ratio:.1f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    parser.add_argument("--threads", type=int, default=1, help="for texc (default: 1)")
    arguments = parser.parse_args()
    report_one_cpu()  # first, while the pool has no threads on other CPUs
    report_calls(arguments.build)
    report_convolution(arguments.build, arguments.threads)
    report_object(arguments.build.resolve(), arguments.threads)
    report_attention(arguments.threads)
