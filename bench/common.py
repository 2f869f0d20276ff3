"""What the benchmarks share: the workloads, the command, timing and Markdown."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
WORKLOADS = {path.stem: path for path in sorted(ROOT.glob("bench/workloads/*.tx"))}
PROGRAMS = {path.stem: path for path in sorted(ROOT.glob("bench/programs/*.tx"))}
TURN_SECONDS = 0.05
RESULT_VARIABLE = "TEXC_BENCH_RESULT"


@dataclass
class Texc:
    path: Path

    def __call__(self, command: str, file: Path, *options: object) -> str:
        words = [str(word) for word in (self.path, command, file, *options)]
        return subprocess.run(words, capture_output=True, text=True, check=True).stdout

    def bench(self, file: Path, *options: object) -> Any:
        return json.loads(self("bench", file, "--json", *options))


@dataclass
class Python:
    """An interpreter that has the peers, and that finds texc's package in `build`."""

    path: Path
    build: Path
    # Whether malloc keeps what is freed, so that nobody's temporaries cost page faults.
    keeps_freed: bool = True

    def __call__(self, script: str, threads: int, *arguments: object) -> str:
        # XLA takes its number of threads from the CPUs that it may use.
        allowed = sorted(os.sched_getaffinity(0))[:threads]
        settings = {
            "PYTHONPATH": str(self.build / "python"),
            "JAX_PLATFORMS": "cpu",
            # The shared one may hold code that was made without vectors.
            "TORCHINDUCTOR_CACHE_DIR": str(self.build / "peers/inductor"),
            **{f"{name}_NUM_THREADS": str(threads) for name in ("HL", "OMP", "OPENBLAS", "MKL")},
        }
        if self.keeps_freed:
            # Only the main arena can keep a large block, and XLA allocates on other threads.
            settings |= {
                "MALLOC_ARENA_MAX": "1",
                "MALLOC_MMAP_MAX_": "0",
                "MALLOC_TRIM_THRESHOLD_": str(1 << 32),
            }
        # conda-forge's PyTorch keeps SLEEF apart, and torch.compile needs it to use vectors.
        if (sleef := self.path.parents[1] / "lib/libsleef.so.3").exists():
            settings["LD_PRELOAD"] = str(sleef.resolve())
        with tempfile.NamedTemporaryFile("r") as result:
            subprocess.check_call(
                [str(word) for word in (self.path, ROOT / "bench" / script, *arguments)],
                env=os.environ | settings | {RESULT_VARIABLE: result.name},
                preexec_fn=lambda: os.sched_setaffinity(0, allowed),
                stdout=sys.stderr,
            )
            return result.read()


def hand_back(result: str) -> None:
    """To the `Python` that ran this script, if any. Peers print their warnings among the output."""
    if path := os.environ.get(RESULT_VARIABLE):
        Path(path).write_text(result)
    else:
        print(result)


def description(file: Path) -> str:
    return file.read_text().splitlines()[0].removeprefix("# ")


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


def threads_text(threads: int) -> str:
    return "1 thread" if threads == 1 else f"{threads} threads"


def markdown_table(heading: list[str], rows: list[list[str]], text_columns: int = 1) -> str:
    rule = ["---" if column < text_columns else "--:" for column in range(len(heading))]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (heading, rule, *rows))
