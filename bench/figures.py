"""Races texc against its peers, and puts the figures in docs/performance.md."""

import argparse
import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import libraries
import models
import peers
import suites
from cases import CASES
from chart import draw_chart
from common import PROGRAMS, ROOT, TURN_SECONDS, WORKLOADS, Python, Texc

COUNTS = [1, 2][: len(os.sched_getaffinity(0))]  # of threads


@dataclass
class Run:
    """The options, and the contestants, which are built when they are first needed."""

    arguments: argparse.Namespace
    page: Path | None
    rounds: int

    @cached_property
    def texc(self) -> Texc:
        build = self.arguments.build
        peers.build_rivals(self.arguments.libraries or build / "peers/libraries", build)
        return Texc(build / "texc")

    @cached_property
    def python(self) -> Python:
        return peers.build_python(self.arguments.venv, self.arguments.build)


def race_programs(run: Run, names: list[str]) -> str:
    return run.python("frameworks.py", COUNTS[-1], run.rounds, *names)


def race_suites(run: Run, names: list[str]) -> str:
    scores = suites.race(run.texc, run.python, names, COUNTS, run.rounds)
    if not run.page:
        return suites.report(scores)
    chart = run.page.with_suffix(".svg")
    write_atomically(chart, draw_chart(scores, COUNTS))
    return f"![texc's speed on each case of the suites]({chart.name})\n\n{suites.report(scores)}"


def race_libraries(run: Run, names: list[str]) -> str:
    return libraries.report(
        libraries.race(run.texc, names, COUNTS, run.rounds * TURN_SECONDS), COUNTS
    )


def race_networks(run: Run, _: list[str]) -> str:
    texc = Texc(run.arguments.build / "texc")
    rows = [
        row
        for model in models.make_models(run.python, COUNTS[-1])
        for row in models.race(texc, run.python, model, COUNTS, seconds=1.5 * run.rounds)
    ]
    return models.report(rows, COUNTS)


def race_compilers(run: Run, names: list[str]) -> str:
    texc, beam = run.arguments.build / "texc", 1 if run.arguments.quick else run.arguments.beam
    return run.python("compilers.py", COUNTS[-1], texc, run.rounds, beam, *names)


def time_calls(run: Run, _: list[str]) -> str:
    return run.python(
        "embedding.py", COUNTS[-1], "--build", run.arguments.build, "--threads", COUNTS[-1]
    )


# Each section of the page, with the names of its cases.
SECTIONS = {
    "programs": (race_programs, list(PROGRAMS)),
    "suites": (race_suites, list(CASES)),
    "libraries": (race_libraries, list(WORKLOADS)),
    "networks": (race_networks, ["networks"]),
    "compilers": (race_compilers, list(WORKLOADS)),
    "calls": (time_calls, ["calls"]),
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    option = parser.add_argument
    option("--only", nargs="+", choices=SECTIONS, default=SECTIONS, help="make these sections")
    option("--quick", action="store_true", help="short, rough runs that are only printed")
    option("--workloads", nargs="+", metavar="NAME", help="only these cases, and only printed")
    option("--beam", type=int, default=4, help="the width of Halide's Adams2019 search")
    option("--page", type=Path, help="the page to rewrite, even after a quick or partial run")
    option("--build", type=Path, default=ROOT / "build", help="texc's build folder")
    option("--libraries", type=Path, metavar="PREFIX", help="where oneDNN and OpenBLAS are, or go")
    option("--venv", type=Path, help="an environment that has the Python peers")
    return parser.parse_args()


def hardware_line() -> str:
    described = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    cpu = described[1] if described else os.uname().machine
    cpus = len(os.sched_getaffinity(0))
    return f"Measured on {time.strftime('%Y-%m-%d')} on {cpu}, with {cpus} CPUs."


def write_atomically(path: Path, text: str) -> None:
    temporary = path.with_name(f".{path.name}.new")
    try:
        temporary.write_text(text)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def publish(page: Path | None, section: str, body: str) -> None:
    """Prints a section, and puts it between its markers on the page."""
    body = f"{body}\n\n{hardware_line()}\n"
    print(body)
    if page:
        begin, end = f"<!-- begin {section} -->\n", f"<!-- end {section} -->"
        text = page.read_text() if page.exists() else ""
        if begin not in text or end not in text:
            text += f"\n{begin}{end}\n"
        write_atomically(page, text[: text.index(begin)] + begin + body + text[text.index(end) :])


def main() -> None:
    arguments = parse_arguments()
    if not (arguments.build / "texc").exists():
        sys.exit(f"{arguments.build / 'texc'} is not built; ./dev bench builds it first")
    known = dict.fromkeys(name for section in arguments.only for name in SECTIONS[section][1])
    chosen = arguments.workloads or known
    if unknown := [name for name in chosen if name not in known]:
        sys.exit(f"there is no workload {unknown[0]}; there are {', '.join(known)}")
    os.environ["TEXC_NO_CACHE"] = "1"  # so that a compile time is a compile's
    is_whole = not arguments.quick and not arguments.workloads
    page = arguments.page or (ROOT / "docs/performance.md" if is_whole else None)
    run = Run(arguments, page, rounds=1 if arguments.quick else 4)
    try:
        for section in arguments.only:
            measure, cases = SECTIONS[section]
            if names := [name for name in cases if name in chosen]:
                publish(page, section, measure(run, names))
    except subprocess.CalledProcessError as error:
        sys.exit(f"{error.stderr or ''}failed: {' '.join(map(str, error.cmd))}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
