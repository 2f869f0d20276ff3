"""What the benchmarks share: the workloads, the command, timing and Markdown."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
WORKLOADS = {path.stem: path for path in sorted(ROOT.glob("bench/workloads/*.tx"))}


@dataclass
class Texc:
    path: Path

    def __call__(self, command: str, workload: str, *options: object) -> str:
        if workload not in WORKLOADS:
            sys.exit(f"there is no workload {workload}; there are {', '.join(WORKLOADS)}")
        words = [str(word) for word in (self.path, command, WORKLOADS[workload], *options)]
        return subprocess.run(words, capture_output=True, text=True, check=True).stdout

    def bench(self, workload: str, *options: object) -> Any:
        return json.loads(self("bench", workload, "--json", *options))


def median_ms(call: Callable[[], object], seconds: float) -> float:
    """The time of a call, from as many as fit in `seconds`."""
    times: list[float] = []
    end = time.perf_counter() + seconds
    while (start := time.perf_counter()) < end or not times:
        call()
        times.append(time.perf_counter() - start)
    return median(times) * 1e3


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def milliseconds(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:#.3g}"


def markdown_table(heading: list[str], rows: list[list[str]], text_columns: int = 1) -> str:
    rule = ["---" if column < text_columns else "--:" for column in range(len(heading))]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (heading, rule, *rows))
