"""Prints the table of texc against PyTorch and JAX: frameworks.py ROUNDS PROGRAM..."""

import sys
import time
from dataclasses import dataclass
from functools import partial
from statistics import geometric_mean
from typing import Any

import jax
import numpy as np
import torch
from baselines import BASELINES, Baseline, Form
from common import PROGRAMS, description, hand_back, markdown_table, milliseconds, say
from torch._dynamo import config as dynamo_config
from torch._inductor.cpu_vec_isa import pick_vec_isa
from turns import THREADS, Call, aligned, check, fastest, take_turns

import texc

RIVALS = ["PyTorch", "torch.compile", "JAX"]


@dataclass
class Row:
    baseline: Baseline
    compile_ms: float
    times: dict[str, float]

    @property
    def speed_up(self) -> float:
        return min(self.times[name] for name in RIVALS if name in self.times) / self.times["texc"]


def random_inputs(kernel: texc.Kernel, baseline: Baseline) -> list[Any]:
    """Floats take 256 values, so that distances are exact and no rounding changes an argmin."""
    random, arrays = np.random.default_rng(0), []
    for tensor in kernel.inputs:
        low, high = baseline.ranges.get(tensor.name, (-1, 1))
        steps = 256 if tensor.dtype.kind == "f" else int(high - low)
        values = low + random.integers(steps, size=tensor.shape) * (high - low) / steps
        arrays.append(aligned(values.astype(tensor.dtype)))
    return arrays


def rival_calls(baseline: Baseline, inputs: list[Any]) -> dict[str, list[Call]]:
    tensors, arrays = list(map(torch.from_numpy, inputs)), jax.device_put(inputs)

    def jitted(form: Form) -> Call:
        function = jax.jit(form)
        return lambda: jax.block_until_ready(function(*arrays))

    return {
        "PyTorch": [partial(form, *tensors) for form in baseline.eager],
        "torch.compile": [
            partial(torch.compile(form, dynamic=False), *tensors) for form in baseline.compiled
        ],
        "JAX": [jitted(form) for form in baseline.jax],
    }


def race(baseline: Baseline, rounds: int) -> Row:
    say(f"{baseline.program}, against PyTorch and JAX")
    torch.compiler.reset()
    start = time.perf_counter()
    kernel = texc.compile(PROGRAMS[baseline.program], sizes=baseline.sizes, threads=THREADS)
    if baseline.is_gradient:
        start = time.perf_counter()
        kernel = kernel.grad()
    compile_ms = (time.perf_counter() - start) * 1e3
    inputs = random_inputs(kernel, baseline)
    calls: dict[str, Call] = {"texc": partial(kernel, *inputs)}
    expected = calls["texc"]()
    for label, forms in rival_calls(baseline, inputs).items():
        for call in forms:
            check(label, call(), expected)
        if forms:
            calls[label] = fastest(forms)
    return Row(baseline, compile_ms, take_turns(calls, rounds))


def cells(row: Row) -> list[str]:
    name, sizes = row.baseline.program, row.baseline.sizes
    what = [description(PROGRAMS[name]), *(f"{size.lower()} {sizes[size]}" for size in sizes)]
    return [
        f"`{name}`",
        "the gradients of all its inputs" if row.baseline.is_gradient else ", ".join(what),
        *(milliseconds(row.times[who]) if who in row.times else "" for who in [*RIVALS, "texc"]),
        f"{row.speed_up:.2f}x",
        f"{row.compile_ms:.0f}",
    ]


def main() -> None:
    rounds, *chosen = sys.argv[1:]
    if not pick_vec_isa():
        sys.exit("torch.compile cannot use vectors here, so the race would not be fair")
    torch.set_num_threads(THREADS)
    dynamo_config.fail_on_recompile_limit_hit = True  # else it would quietly run eagerly
    texc.compile("X: f32[1]; Y[i] = X[i] + 1")  # so that no program pays for LLVM's start
    rows = [race(baseline, int(rounds)) for baseline in BASELINES if baseline.program in chosen]
    heading = ["Program", "Shape", *RIVALS, "texc", "Speed-up", "texc's compile"]
    mean = geometric_mean(row.speed_up for row in rows)
    last = ["Geometric mean", "", "", "", "", "", f"**{mean:.2f}x**", ""]
    hand_back(
        f"{markdown_table(heading, [*map(cells, rows), last], text_columns=2)}\n\n"
        f"Times are in ms, on {THREADS} threads, "
        f"with PyTorch {torch.__version__} and JAX {jax.__version__}."
    )


if __name__ == "__main__":
    main()
