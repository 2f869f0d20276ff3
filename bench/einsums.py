"""Prints the times of texc and its rivals on a case, as JSON: einsums.py ROUNDS CASE"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from typing import Any

import numpy as np
import pytblis
from cases import CASES, Case
from common import hand_back
from turns import THREADS, Call, aligned, check, take_turns

import texc

POOL = ThreadPoolExecutor(THREADS)


def copy(source: Any, out: Any) -> None:
    """Moves the bytes in their own order, a part on each thread."""
    parts = (np.array_split(array.reshape(-1), THREADS) for array in (out, source))
    list(POOL.map(np.copyto, *parts))


def race(case: Case, rounds: int) -> dict[str, float]:
    kernel, random = texc.compile(case.source, threads=THREADS), np.random.default_rng(0)
    inputs = [aligned(random.random(tensor.shape, np.float32) - 0.5) for tensor in kernel.inputs]
    out = aligned(kernel(*inputs))
    rivals: dict[str, Call]
    if len(inputs) == 1:
        if not np.array_equal(out, np.einsum(case.subscripts, *inputs)):
            sys.exit(f"NumPy and texc differ on {case.name}")
        rivals = {"a copy": lambda: copy(inputs[0], out)}
    else:
        rivals = {
            f"NumPy {version('numpy')}": lambda: np.einsum(
                case.subscripts, *inputs, out=out, optimize=True
            ),
            f"pytblis {version('pytblis')}": lambda: pytblis.contract(
                case.subscripts, *inputs, out=out
            ),
        }
        expected = out.copy()
        for label, call in rivals.items():
            out.fill(0)
            call()
            check(label, out, expected)
    return take_turns({"texc": lambda: kernel(*inputs, out=out), **rivals}, rounds)


if __name__ == "__main__":
    pytblis.set_num_threads(THREADS)
    hand_back(json.dumps(race(CASES[sys.argv[2]], int(sys.argv[1]))))
