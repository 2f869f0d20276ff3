"""What it costs to call texc from C and from Python. After `./dev test`:

PYTHONPATH=build/python:examples build/venv/bin/python bench/embedding.py
"""

import argparse
import json
import statistics
import subprocess
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
from dilated_attention import Attention

import texc

ROOT = Path(__file__).resolve().parents[1]
TINY = "X: f32[4]; Y[i] = X[i] + 1"
ROUNDS = 7


def median_ms(call: Callable[[], object], seconds: float = 0.5) -> float:
    times: list[float] = []
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        times.append(timeit.timeit(call, number=1))
    return statistics.median(times) * 1e3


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


def report_convolution(build: Path, threads: int) -> None:
    path = ROOT / "examples/conv_direct.tx"
    random = np.random.default_rng(0)
    arrays = {t.name: random.random(t.shape, np.float32) for t in texc.compile(path).inputs}
    kernel = texc.compile(path, constants={"K": arrays.pop("K")}, threads=threads)
    flags = f"--const K --threads {threads} --time 0.5 --json".split()

    def from_command() -> float:
        report = json.loads(subprocess.check_output([build / "texc", "bench", path, *flags]))
        return float(report["median_ms"])

    python, command, ratio = take_turns(lambda: median_ms(lambda: kernel(**arrays)), from_command)
    print(f"convolution: {python:.3f} ms from Python, {command:.3f} in texc bench: {ratio:.3f}x")


def report_attention(threads: int) -> None:
    attention = Attention()
    inputs, mask, kernel = attention.random_inputs(), attention.mask(), attention.compile(threads)
    np.testing.assert_allclose(kernel(*inputs), attention.with_numpy(*inputs, mask), atol=1e-4)
    numpy, compiled, ratio = take_turns(
        lambda: median_ms(lambda: attention.with_numpy(*inputs, mask)),
        lambda: median_ms(lambda: kernel(*inputs)),
    )
    print(f"attention: {numpy:.1f} ms in NumPy, {compiled:.1f} in texc: {ratio:.1f}x")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    parser.add_argument("--threads", type=int, default=1, help="for texc (default: 1)")
    arguments = parser.parse_args()
    report_calls(arguments.build)
    report_convolution(arguments.build, arguments.threads)
    report_attention(arguments.threads)
