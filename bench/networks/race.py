"""Checks texc against OpenVINO on whole models, races the two, and prints a Markdown table.

    race.py MODEL.xml... [--threads 1 2] [--math precise fast]

An input's values are those of inputs/NAME.npy beside the model, or else random floats.

Both compute in f32, or in int8 where the model is quantised. Each contestant lives in a process of
its own, so that its peak memory is its own; that includes Python and NumPy on both sides. They take
turns, and a time is the median of its best turn, since a slow spell can last for several. The error
is the largest over the outputs and some inner layers, each relative to its largest element. The
exit status is 1 if one is above the tolerance.
"""

import argparse
import json
import multiprocessing
import re
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = list[NDArray[Any]]

TURN_SECONDS = 0.1
REST_SECONDS = 0.03  # lets the threads of the last contestant stop spinning
LEAST_TURNS = 3
HEADINGS = (
    "Model | Threads | Math | OpenVINO ms | texc ms | Speed-up | texc compile s"
    " | OpenVINO peak MiB | texc peak MiB | Error"
)


@dataclass(frozen=True)
class Entry:
    model: Path
    threads: int
    math: str | None  # None for OpenVINO
    largest_input: float
    exposed: tuple[str, ...] = ()


@dataclass(frozen=True)
class Outcome:
    name: str
    threads: int
    math: str
    openvino_ms: float
    texc_ms: float
    compile_seconds: float
    openvino_mib: float
    texc_mib: float
    error: float
    version: str = field(default_factory=partial(metadata.version, "openvino"))

    def row(self) -> str:
        return (
            f"| {self.name} | {self.threads} | {self.math} | {self.openvino_ms:.2f}"
            f" | {self.texc_ms:.2f} | {self.openvino_ms / self.texc_ms:.2f}x"
            f" | {self.compile_seconds:.2f} | {self.openvino_mib:.0f} | {self.texc_mib:.0f}"
            f" | {self.error:.1e} |"
        )


class CompiledModel:
    """A compiled model with its inputs. Each library is imported only where it is measured."""

    current: "CompiledModel"  # of this process

    def __init__(self, entry: Entry) -> None:
        self.entry = entry
        self.compile_seconds = 0.0
        self.run = self.compile_texc() if entry.math else self.compile_openvino()

    def input(self, name: str, shape: tuple[int, ...]) -> NDArray[Any]:
        path = self.entry.model.parent / "inputs" / f"{name}.npy"
        if path.exists():
            return np.asarray(np.load(path))
        random = np.random.default_rng(0)
        return random.uniform(0, self.entry.largest_input, shape).astype(np.float32)

    def compile_texc(self) -> Callable[[], Arrays]:
        import texc

        entry = self.entry
        options: dict[str, Any] = {"threads": entry.threads, "math": entry.math, "cache": False}
        start = time.perf_counter()
        kernel = texc.compile(entry.model, dtype="f32", expose=entry.exposed, **options)
        self.compile_seconds = time.perf_counter() - start
        inputs = [self.input(tensor.name, tensor.shape) for tensor in kernel.inputs]
        outputs = [np.empty(tensor.shape, tensor.dtype) for tensor in kernel.outputs]

        def run() -> Arrays:
            kernel(*inputs, out=tuple(outputs) if len(outputs) > 1 else outputs[0])
            return outputs

        return run

    def compile_openvino(self) -> Callable[[], Arrays]:
        import openvino as ov

        core = ov.Core()
        model = core.read_model(self.entry.model)
        layers = {layer.get_friendly_name(): layer for layer in model.get_ordered_ops()}
        model.add_outputs([layers[name].output(0) for name in self.entry.exposed])
        settings = {
            "INFERENCE_PRECISION_HINT": "f32",
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": self.entry.threads,
            "ENABLE_HYPER_THREADING": True,  # else it may use fewer threads than it is given
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,  # else it rounds what meets compressed weights
            "KV_CACHE_PRECISION": "f32",
        }
        request = core.compile_model(model, "CPU", settings).create_infer_request()
        inputs = [self.input(port.node.friendly_name, tuple(port.shape)) for port in model.inputs]
        return lambda: list(request.infer(inputs, share_inputs=True, share_outputs=True).values())


def enter(entry: Entry) -> tuple[Arrays, float]:
    CompiledModel.current = CompiledModel(entry)
    return CompiledModel.current.run(), CompiledModel.current.compile_seconds


def take_turn() -> float:
    time.sleep(REST_SECONDS)
    times: list[float] = []
    while sum(times) < TURN_SECONDS:
        start = time.perf_counter()
        CompiledModel.current.run()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def peak_mebibytes() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def choose_layers(path: Path, count: int) -> tuple[str, ...]:
    """Evenly spaced layers that depend on an input, give floats and are not outputs already."""
    import openvino as ov

    model = ov.Core().read_model(path)
    outputs = {result.input_value(0).get_node().get_friendly_name() for result in model.results}
    varying = {parameter.get_friendly_name() for parameter in model.get_parameters()}
    names = []
    for layer in model.get_ordered_ops():
        name = layer.get_friendly_name()
        sources = {port.get_node().get_friendly_name() for port in layer.input_values()}
        if sources & varying and layer.get_output_element_type(0).is_real():
            varying.add(name)
            if name not in outputs and layer.get_type_name() != "Result":
                names.append(name)
    return tuple(dict.fromkeys(names[i * len(names) // count] for i in range(count) if names))


def new_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def in_new_process(function: Callable[..., Any], *arguments: object) -> Any:
    with new_process() as process:
        return process.submit(function, *arguments).result()


def largest_error(found: Arrays, wanted: Arrays) -> float:
    errors = [
        np.abs(a - b).max() / max(np.abs(b).max(), 1e-30) if a.shape == b.shape else np.inf
        for a, b in zip(found, wanted, strict=True)
    ]
    return float(np.max(errors))  # NaN if any is


def layer_errors(rival: Entry, maths: list[str], count: int) -> dict[str, float]:
    """Exposing layers changes what is fused, so they are checked in a separate compilation."""
    if count == 0:
        return dict.fromkeys(maths, 0.0)
    rival = replace(rival, exposed=in_new_process(choose_layers, rival.model, count))
    wanted, _ = in_new_process(enter, rival)
    return {
        m: largest_error(in_new_process(enter, replace(rival, math=m))[0], wanted) for m in maths
    }


def race(rival: Entry, errors: dict[str, float], seconds: float) -> Iterator[Outcome]:
    """One for each math mode in `errors`."""
    entries = [rival, *(replace(rival, math=math) for math in errors)]
    with ExitStack() as stack:
        processes = [stack.enter_context(new_process()) for _ in entries]
        starts = [p.submit(enter, e).result() for p, e in zip(processes, entries, strict=True)]
        times: list[list[float]] = [[] for _ in entries]
        turns, end = 0, time.perf_counter() + seconds
        while turns < LEAST_TURNS or time.perf_counter() < end:
            for process, record in zip(processes, times, strict=True):
                record.append(process.submit(take_turn).result())
            turns += 1
        peaks = [process.submit(peak_mebibytes).result() for process in processes]

    name = rival.model.parent.name if rival.model.stem == "model" else rival.model.stem
    best = [min(record) * 1e3 for record in times]
    for i, math in enumerate(errors, 1):
        outputs, compile_seconds = starts[i]
        error = float(np.max([errors[math], largest_error(outputs, starts[0][0])]))
        yield Outcome(
            name,
            rival.threads,
            math,
            best[0],
            best[i],
            compile_seconds,
            peaks[0],
            peaks[i],
            error,
        )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("models", type=Path, nargs="+", metavar="MODEL.xml")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--math", nargs="+", default=["precise", "fast"])
    parser.add_argument("--time", type=float, default=4, help="seconds for each race")
    parser.add_argument("--layers", type=int, default=16, help="how many layers to compare")
    parser.add_argument("--largest-input", type=float, default=255, help="inputs run from 0 to it")
    parser.add_argument("--tolerance", type=float, default=1e-3, help="int8 needs about 0.1")
    parser.add_argument("--json", type=Path, metavar="PATH", help="also write the rows there")
    arguments = parser.parse_args()

    print(f"| {HEADINGS} |\n|{'---|' * (HEADINGS.count('|') + 1)}")
    outcomes = []
    for model in arguments.models:
        rival = Entry(model, max(arguments.threads), None, arguments.largest_input)
        errors = layer_errors(rival, arguments.math, arguments.layers)
        for threads in arguments.threads:
            for outcome in race(replace(rival, threads=threads), errors, arguments.time):
                print(outcome.row(), flush=True)
                outcomes.append(outcome)
    if arguments.json:
        arguments.json.write_text(json.dumps(list(map(asdict, outcomes))))
    agrees = all(outcome.error <= arguments.tolerance for outcome in outcomes)
    if not agrees:
        print(f"an error is above {arguments.tolerance}", file=sys.stderr)
    return 0 if agrees else 1


if __name__ == "__main__":
    sys.exit(main())
