"""The table of texc against OpenVINO on whole networks, from the scripts in networks/."""

import json
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from common import Python, Texc, markdown_table, milliseconds, threads_text

# What networks/race.py found for one model in one math mode, on each number of threads.
Row = list[dict[str, Any]]


def make_models(python: Python, threads: int) -> list[Path]:
    folder = python.build / "peers/networks"
    python("networks/pretrained.py", threads, folder)
    python("networks/vae_encoder.py", threads, folder)
    return [*sorted(folder.glob("*/model.xml")), folder / "vae_encoder.xml"]


def race(texc: Texc, python: Python, model: Path, counts: list[int], seconds: float) -> list[Row]:
    show = ("show", model, "--as=loops")
    maths = ["precise"] if texc(*show) == texc(*show, "--math=fast") else ["precise", "fast"]
    options = ["--layers=0", f"--time={seconds}", "--threads", *counts, "--math", *maths]
    if "FakeQuantize" in model.read_text():  # a last bit can tip a rounding
        options.append("--tolerance=0.1")
    python = replace(python, keeps_freed=False)  # kept memory would count in the peaks
    with tempfile.NamedTemporaryFile("r") as file:
        python("networks/race.py", counts[-1], model, *options, "--json", file.name)
        outcomes = json.load(file)
    return [[each for each in outcomes if each["math"] == math] for math in maths]


def speed_ups(row: Row) -> list[float]:
    return [each["openvino_ms"] / each["texc_ms"] for each in row]


def cells(row: Row) -> list[str]:
    def worst(key: str) -> float:
        return float(max(each[key] for each in row))

    first = row[0]
    return [
        f"`{first['name']}`" if first["math"] == "precise" else "The same, with `--math fast`",
        milliseconds(first["openvino_ms"]),
        milliseconds(first["texc_ms"]),
        *(f"{each:.2f}x" for each in speed_ups(row)),
        f"{worst('compile_seconds'):.1f}",
        f"{worst('openvino_mib'):.0f}",
        f"{worst('texc_mib'):.0f}",
        f"{worst('error'):.0e}",
    ]


def report(rows: list[Row], counts: list[int]) -> str:
    heading = ["Network", "OpenVINO ms", "texc ms", *map(threads_text, counts)]
    heading += ["texc's compile s", "OpenVINO MiB", "texc MiB", "Error"]
    precise = [speed_ups(row) for row in rows if row[0]["math"] == "precise"]
    means = [f"**{geometric_mean(column):.2f}x**" for column in zip(*precise, strict=True)]
    last = ["Geometric mean, without `fast`", "", "", *means, *[""] * 4]
    table = markdown_table(heading, [*map(cells, rows), last])
    return f"{table}\n\nWith OpenVINO {rows[0][0]['version']}."
