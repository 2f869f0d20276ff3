"""Races between calls in this process, on as many threads as the CPUs that it may run on."""

import os
import sys
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from common import TURN_SECONDS, median_ms

THREADS = len(os.sched_getaffinity(0))

Call = Callable[[], Any]


def aligned(array: Any) -> Any:
    raw = np.empty(array.nbytes + 64, np.uint8)
    copy = raw[-raw.ctypes.data % 64 :][: array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def check(label: str, found: Any, expected: Any) -> None:
    """Exits unless they agree: integers exactly, and floats to 1e-4 of the largest."""
    if isinstance(expected, tuple):
        for pair in zip(found, expected, strict=True):
            check(label, *pair)
        return
    tolerance = 1e-4 * np.abs(expected).max() if expected.dtype.kind == "f" else 0
    error = np.abs(np.asarray(found).reshape(expected.shape) - expected).max()
    if not error <= tolerance:
        sys.exit(f"{label} and texc differ by {error}")


def wait_for_workers() -> None:
    """A library's idle threads spin for a while, and would slow the next contestant."""
    for _ in range(50):
        before = time.process_time()
        time.sleep(0.01)
        if time.process_time() - before < 0.002:
            return


def turn_ms(call: Call) -> float:
    call()
    found = median_ms(call, TURN_SECONDS)
    wait_for_workers()
    return found


def take_turns(calls: Mapping[str, Call], rounds: int) -> dict[str, float]:
    """Each one's best turn, since another process can take a CPU for the whole of one."""
    times = [[turn_ms(call) for call in calls.values()] for _ in range(rounds)]
    return dict(zip(calls, map(min, zip(*times, strict=True)), strict=True))


def fastest(calls: list[Call]) -> Call:
    """Of one contestant's forms. They take several turns, so that a slow spell rules none out."""
    times = [(turn_ms(call), number) for _ in range(3) for number, call in enumerate(calls)]
    return calls[min(times)[1]]
