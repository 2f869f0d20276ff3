"""The table of texc against oneDNN and OpenBLAS, from `texc bench --vs`."""

import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean

from common import WORKLOADS, Texc, description, markdown_table, milliseconds, say, threads_text

RIVALS = {"onednn": "oneDNN", "openblas": "OpenBLAS"}


@dataclass
class RaceResult:
    texc_ms: float
    compile_ms: float
    peak_share: float
    peak_gflops: float | None  # as measured in this race, if arithmetic binds
    winner: str  # the faster rival
    speed_up: float
    versions: list[str]  # of the rivals that ran


@dataclass
class Row:
    name: str
    precise: dict[int, RaceResult]  # by the number of threads
    fast: dict[int, RaceResult]  # only where --math fast makes other code


def library_version(remark: str) -> str:
    words = remark.split()
    # OpenBLAS's third word is the CPU whose kernels it chose.
    return " ".join(words[: 3 if words[0] == "OpenBLAS" else 2])


def race_once(texc: Texc, file: Path, rivals: list[str], *options: object) -> RaceResult:
    """Compares the fastest calls, since another process can take a CPU for most of them.

    The first rival has a kernel for every case, so without it the race would flatter texc.
    """
    result = texc.bench(file, *options, *(f"--vs={rival}" for rival in rivals))
    ours, *others = result["contestants"]
    if others[0]["status"] != "ok":
        sys.exit(f"{file}: {rivals[0]} did not run: {others[0]['remark']}")
    timed = [rival for rival in others if rival["status"] == "ok"]
    for rival in timed:
        if rival["unfair"]:
            sys.exit(f"{file}: the race with {rival['name']} is not fair: {rival['unfair']}")
    best = min(timed, key=lambda rival: rival["min_ms"])
    return RaceResult(
        ours["min_ms"],
        result["compile_ms"],
        result["peak_share"] * ours["median_ms"] / ours["min_ms"],
        result["peak_gflops"] if result["bound"] == "arithmetic" else None,
        best["name"],
        best["min_ms"] / ours["min_ms"],
        [library_version(rival["remark"]) for rival in timed],
    )


def peak_shares(results: list[RaceResult]) -> list[float]:
    """Of the best multiply-add rate in any of these races, since a slow spell can last for one.

    They must have one type and one number of threads.
    """
    best = max(result.peak_gflops or 0 for result in results)
    return [
        result.peak_share * (result.peak_gflops / best if result.peak_gflops else 1)
        for result in results
    ]


def race(texc: Texc, names: list[str], counts: list[int], seconds: float) -> list[Row]:
    rows = [Row(name, {}, {}) for name in names]
    for number, row in enumerate(rows, 1):
        say(f"[{number}/{len(rows)}] {row.name}")
        file = WORKLOADS[row.name]
        for threads in counts:
            common, fast = f"--threads={threads}", "--math=fast"
            precise = race_once(texc, file, list(RIVALS), common, f"--time={seconds}")
            row.precise[threads] = precise
            show = ("show", file, "--as=loops", common)
            if texc(*show) != texc(*show, fast):
                row.fast[threads] = race_once(
                    texc, file, [precise.winner], common, f"--time={seconds}", fast
                )
    return rows


def speed_ups(row: Row, threads: int) -> list[str]:
    fast = row.fast.get(threads)
    return [f"{row.precise[threads].speed_up:.2f}x", f"{fast.speed_up:.2f}x" if fast else ""]


def means(rows: list[Row], threads: int) -> list[str]:
    precise = geometric_mean(row.precise[threads].speed_up for row in rows)
    fast = geometric_mean((row.precise | row.fast)[threads].speed_up for row in rows)
    return [f"**{precise:.2f}x**", f"{fast:.2f}x"]


def report(rows: list[Row], counts: list[int]) -> str:
    heading = ["Workload", "Shape", "texc ms", "Of peak", "Compile ms"]
    heading += [title for threads in counts for title in (threads_text(threads), "`fast`")]
    cells = [
        [
            f"`{row.name}`",
            description(WORKLOADS[row.name]),
            milliseconds(row.precise[1].texc_ms),
            f"{share:.0%}",
            f"{row.precise[1].compile_ms:.0f}",
            *(cell for threads in counts for cell in speed_ups(row, threads)),
        ]
        for row, share in zip(rows, peak_shares([row.precise[1] for row in rows]), strict=True)
    ]
    last = [cell for threads in counts for cell in means(rows, threads)]
    table = markdown_table(heading, [*cells, ["Geometric mean", *[""] * 4, *last]], text_columns=2)
    versions = sorted({version for row in rows for version in row.precise[1].versions})
    return f"{table}\n\nThe speed-ups are over the faster of {' and '.join(versions)}."
