"""Prints the table of texc against Halide and JAX: compilers.py TEXC ROUNDS BEAM WORKLOAD...

BEAM is the width of Adams2019's search.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import halide as hl
import jax
import numpy as np
from common import TURN_SECONDS, WORKLOADS, Texc, hand_back, markdown_table, say
from formulations import FORMULATIONS, Formulation
from turns import THREADS, aligned, check, fastest, turn_ms

AUTOSCHEDULERS = ["Adams2019", "Mullapudi2016", "Li2018"]


@dataclass
class CompiledRival:
    label: str
    compile_ms: float
    call: Callable[[], Any]


def fix_shape(buffer: Any, shape: tuple[int, ...]) -> None:
    """Tells Halide all that texc knows about a buffer, and its alignment too."""
    stride = 1
    for axis, extent in enumerate(reversed(shape)):
        buffer.dim(axis).set_bounds(0, extent).set_stride(stride).set_estimate(0, extent)
        stride *= extent
    buffer.set_host_alignment(64)


def compile_halide(define: Any, inputs: list[Any], like: Any, scheduler: Any) -> CompiledRival:
    start = time.perf_counter()
    parameters = [hl.ImageParam(hl.Float(32), array.ndim) for array in inputs]
    for parameter, array in zip(parameters, inputs, strict=True):
        fix_shape(parameter, array.shape)
    axes, result = [hl.Var() for _ in like.shape], hl.Func("result")
    result[axes] = define(*parameters)[axes]
    fix_shape(result.output_buffer(), like.shape)
    for axis, extent in zip(axes, reversed(like.shape), strict=True):
        result.bound(axis, 0, extent).set_estimate(axis, 0, extent)
    pipeline = hl.Pipeline(result)
    target = hl.get_host_target().with_feature(hl.TargetFeature.NoAsserts)
    pipeline.apply_autoscheduler(target, scheduler)
    function = pipeline.compile_to_callable(parameters, target)
    compile_ms = (time.perf_counter() - start) * 1e3
    output = aligned(np.full_like(like, np.nan))
    buffers = [hl.Buffer(array) for array in (*inputs, output)]

    def call() -> Any:
        function(*buffers)
        return output

    return CompiledRival(scheduler.name, compile_ms, call)


def halide_candidates(
    form: Formulation, inputs: list[Any], like: Any, beam: str
) -> Iterator[CompiledRival]:
    for name in AUTOSCHEDULERS:
        settings = {"parallelism": str(THREADS)} | (
            {"beam_size": beam} if name == "Adams2019" else {}
        )
        scheduler = hl.AutoschedulerParams(name, settings)
        try:
            yield compile_halide(form.halide, inputs, like, scheduler)
        except hl.HalideError as error:
            say(f"  {name} gave up: {str(error).strip()[:200]}")


def compile_jax(function: Callable[..., Any], inputs: list[Any]) -> CompiledRival:
    arguments = [jax.device_put(array) for array in inputs]
    start = time.perf_counter()
    compiled = jax.jit(function).lower(*arguments).compile()
    compile_ms = (time.perf_counter() - start) * 1e3
    return CompiledRival("XLA", compile_ms, lambda: compiled(*arguments).block_until_ready())


def jax_candidates(form: Formulation, inputs: list[Any]) -> Iterator[CompiledRival]:
    yield compile_jax(form.jax, inputs)
    if form.constant_axes:
        yield compile_jax(lambda first: form.jax(first, inputs[1]), inputs[:1])


def best(candidates: Iterator[CompiledRival], expected: Any) -> CompiledRival:
    by_call = {candidate.call: candidate for candidate in candidates}
    for call, candidate in by_call.items():
        check(candidate.label, call(), expected)
    return by_call[fastest(list(by_call))]


def make_data(texc: Texc, file: Path) -> tuple[list[Any], Any]:
    """Random inputs, and what texc makes of them."""
    random, arrays, options = np.random.default_rng(0), [], []
    with tempfile.TemporaryDirectory() as folder:
        for number, tensor in enumerate(json.loads(texc("run", file, "--json"))["inputs"]):
            arrays.append(random.uniform(-1, 1, tensor["shape"]).astype(np.float32))
            np.save(f"{folder}/{number}.npy", arrays[-1])
            options.append(f"--input={tensor['name']}={folder}/{number}.npy")
        texc("run", file, *options, f"--output={folder}/out.npy")
        return arrays, np.load(f"{folder}/out.npy")


def race(texc: Texc, name: str, rounds: int, beam: str) -> list[str]:
    say(f"{name}, against Halide and JAX")
    form, file = FORMULATIONS[name], WORKLOADS[name]
    (first, second), expected = make_data(texc, file)
    inputs = [aligned(first), aligned(second.transpose(form.constant_axes or range(second.ndim)))]
    halide = best(halide_candidates(form, inputs, expected, beam), expected)
    xla = best(jax_candidates(form, inputs), expected)
    turns = []
    for _ in range(rounds):
        ours = texc.bench(file, f"--threads={THREADS}", f"--time={TURN_SECONDS}")
        turns.append(
            (ours["median_ms"], turn_ms(halide.call), turn_ms(xla.call), ours["compile_ms"])
        )
    texc_ms, halide_ms, xla_ms, compile_ms = (min(column) for column in zip(*turns, strict=True))
    return [
        f"`{name}`",
        halide.label,
        *(f"{ms / texc_ms:.2f}x" for ms in (halide_ms, xla_ms)),
        *(f"{ms / compile_ms:.1f}x" for ms in (halide.compile_ms, xla.compile_ms)),
    ]


def main() -> None:
    path, rounds, beam, *chosen = sys.argv[1:]
    texc = Texc(Path(path))
    for scheduler in AUTOSCHEDULERS:
        plugins = Path(hl.install_dir()).glob(f"lib*/libautoschedule_{scheduler.lower()}.*")
        hl.load_plugin(str(next(plugins)))
    compile_jax(lambda x: x + 1, [np.zeros(1)])  # so that no workload pays for XLA's start
    rows = [race(texc, name, int(rounds), beam) for name in FORMULATIONS if name in chosen]
    heading = ["Workload", "Best autoscheduler", "Halide's time", "JAX's time"]
    heading += ["Halide's compile time", "JAX's compile time"]
    hand_back(
        f"{markdown_table(heading, rows, text_columns=2)}\n\n"
        f"Each is over texc's, on {THREADS} threads. "
        f"Halide {version('halide')} gets the best of three autoschedulers "
        f"(Adams2019 with a beam of {beam}), "
        "and its compile time is that one's search and code generation. "
        f"JAX {version('jax')} gets the faster of constant and changing weights."
    )


if __name__ == "__main__":
    main()
