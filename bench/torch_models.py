"""Races texc in PyTorch against eager mode and Inductor, and puts the table in docs/pytorch.md.

Run it with a Python that has PyTorch and transformers. It downloads five pretrained models.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import torch
from common import ROOT, Python, hand_back, markdown_table, milliseconds, say, threads_text
from figures import COUNTS, publish
from torch import nn
from torch._inductor import config as inductor_config
from torch._inductor.cpu_vec_isa import pick_vec_isa
from torch.nn import functional
from turns import THREADS, Call, take_turns

ROUNDS = 7
# In training, rounding tips a few ReLUs, and each changes the gradients of all the layers before.
INFERENCE_TOLERANCE, TRAINING_TOLERANCE = 1e-4, 2e-2


@dataclass
class Case:
    function: Callable[[Any], Any]
    input: torch.Tensor
    trained: Sequence[torch.Tensor] = ()  # if there are any, `function` gives a loss
    by_hand: Callable[[Any], Any] | None = None  # texc's form, in place of the back end's
    halves: dict[str, Call] = field(default_factory=dict)  # of that, each on its own

    def step(self, function: Callable[[Any], Any]) -> list[torch.Tensor]:
        result = function(self.input)
        return [result, *(torch.autograd.grad(result, self.trained) if self.trained else ())]


def pretrained(kind: str, name: str) -> Any:
    import transformers

    return getattr(transformers, f"AutoModel{kind}").from_pretrained(name)


def text_model(kind: str, name: str) -> Case:
    model = pretrained(kind, name)
    return Case(lambda ids: model(ids)[0], torch.randint(1000, 20000, (1, 128)))


def image_model(name: str) -> Case:
    model = pretrained("ForImageClassification", name)
    return Case(lambda image: model(image).logits, torch.randn(1, 3, 224, 224))


def transformer_step() -> Case:
    layer = partial(nn.TransformerEncoderLayer, 256, 4, 1024, 0.0, "gelu", batch_first=True)
    model = nn.Sequential(nn.Embedding(1000, 256), layer(), layer(), nn.Linear(256, 1000))
    ids, labels = torch.randint(1000, (4, 128)), torch.randint(1000, (4 * 128,))

    def loss(ids: Any) -> Any:
        return functional.cross_entropy(model(ids).flatten(0, 1), labels)

    return Case(loss, ids, list(model.parameters()))


def resnet_step() -> Case:
    model = pretrained("ForImageClassification", "microsoft/resnet-18").train()
    images, labels = torch.randn(4, 3, 128, 128), torch.randint(1000, (4,))

    def loss(images: Any) -> Any:
        return functional.cross_entropy(model(images).logits, labels)

    return Case(loss, images, list(model.parameters()))


def alternating() -> Case:
    """Operators that take well under a millisecond, so that handing the CPUs over would show."""
    import texc.torch

    layers, rows = [nn.Linear(256, 256) for _ in range(8)], torch.randn(512, 256)
    activate = texc.torch.op("""
        X: f32[N, D]; Scale[n] = rsqrt((sum(d) X[n, d] ** 2) / D)
        Y[n, d] = tanh(X[n, d] * Scale[n])""")

    def plain(x: Any) -> Any:
        return (x * x.square().mean(1, keepdim=True).rsqrt()).tanh()

    def chain(steps: Sequence[Callable[[Any], Any]], x: Any) -> Any:
        for step in steps:
            x = step(x)
        return x

    theirs, ours = ([f for layer in layers for f in (layer, last)] for last in (plain, activate))
    halves: dict[str, Call] = {
        "linear": partial(chain, ours[::2], rows),
        "op": partial(chain, ours[1::2], rows),
    }
    return Case(partial(chain, theirs), rows, by_hand=partial(chain, ours), halves=halves)


CASES: dict[str, tuple[str, Callable[[], Case]]] = {
    "minilm": (
        "MiniLM-L6, 128 tokens",
        partial(text_model, "", "sentence-transformers/all-MiniLM-L6-v2"),
    ),
    "gpt2": ("distilgpt2, 128 tokens", partial(text_model, "ForCausalLM", "distilbert/distilgpt2")),
    "vit": ("ViT-B/16, one 224x224 image", partial(image_model, "google/vit-base-patch16-224")),
    "resnet": ("ResNet-50, one 224x224 image", partial(image_model, "microsoft/resnet-50")),
    "train_transformer": ("Training 2 transformer layers, 4 x 128 tokens", transformer_step),
    "train_resnet": ("Training ResNet-18, four 128x128 images", resnet_step),
    "alternating": ("8 `nn.Linear` layers and 8 of `texc.torch.op`, in turn", alternating),
}


def largest_error(found: list[torch.Tensor], wanted: list[torch.Tensor]) -> float:
    """Relative to each tensor's norm. A gradient that should cancel is judged by the others."""
    least = 1e-3 * max(y.norm().item() for y in wanted)
    errors = [(x - y).norm() / y.norm().clamp(least) for x, y in zip(found, wanted, strict=True)]
    return torch.stack(errors).max().item()


def race(name: str, case: Case) -> dict[str, float]:
    """Each contestant's time in ms, and that of its first call in seconds."""
    import texc.torch

    torch.compiler.reset()
    torch.set_grad_enabled(bool(case.trained))
    calls: dict[str, Call] = {"eager": partial(case.step, case.function)}
    wanted, first_calls = calls["eager"](), {}
    for label, function in {
        "texc": case.by_hand or torch.compile(case.function, backend="texc", dynamic=False),
        "Inductor": torch.compile(case.function, dynamic=False),
    }.items():
        calls[label], start = partial(case.step, function), time.perf_counter()
        found = calls[label]()
        first_calls[f"first {label}"] = time.perf_counter() - start
        error = largest_error(found, wanted)
        say(f"{name}: {label} differs from eager mode by {error:.1e}")
        if not error < (TRAINING_TOLERANCE if case.trained else INFERENCE_TOLERANCE):
            sys.exit("that is too much")
    times = take_turns(calls | case.halves, ROUNDS)
    if left := texc.torch.explain(case.function, case.input).in_pytorch:
        sys.exit(f"{name}: {left[0].operator} stayed in PyTorch: {left[0].reason}")
    return times | first_calls


def race_all(names: list[str]) -> dict[str, dict[str, float]]:
    """In a process that has its threads and its CPUs, and with empty caches."""
    import texc.torch

    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(
            TORCHINDUCTOR_CACHE_DIR=f"{folder}/torch", TEXC_CACHE_DIR=f"{folder}/texc"
        )
        if not pick_vec_isa():
            sys.exit("Inductor cannot use vectors here, so the race would not be fair")
        inductor_config.freezing = True
        torch.set_num_threads(THREADS)
        for backend in texc.torch.backend, "inductor":  # so that no model pays for their start
            torch.compile(lambda x: x.sin(), backend=backend)(torch.ones(64))
        rows = {}
        for name in names:
            torch.manual_seed(0)
            rows[name] = race(name, CASES[name][1]())
            say(" | ".join(cells(name, THREADS, rows[name])))
        return rows


def cells(name: str, threads: int, row: dict[str, float]) -> list[str]:
    return [
        CASES[name][0],
        str(threads),
        *(milliseconds(row[who]) for who in ("eager", "Inductor", "texc")),
        f"**{min(row['eager'], row['Inductor']) / row['texc']:.2f}x**",
        *(f"{row[f'first {who}']:.1f} s" for who in ("Inductor", "texc")),
    ]


def report(results: dict[int, dict[str, dict[str, float]]], names: list[str]) -> str:
    heading = ["Model", "Threads", "Eager", "Inductor", "texc", "Speed-up"]
    heading += ["Inductor's first call", "texc's"]
    rows = [cells(name, threads, results[threads][name]) for name in names for threads in results]
    notes = [f"Times are in ms, with PyTorch {torch.__version__}."]
    if row := results[max(results)].get("alternating"):
        ratio = row["texc"] / (row["linear"] + row["op"])
        notes.append(
            f"On {threads_text(max(results))}, alternating takes {ratio:.2f} times as long as its "
            "two halves do apart."
        )
    return f"{markdown_table(heading, rows)}\n\n{' '.join(notes)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    option = parser.add_argument
    option("--threads", type=int, nargs="+", choices=range(1, THREADS + 1), default=COUNTS)
    option("--only", nargs="+", choices=CASES, help="only these cases, and only printed")
    option("--build", type=Path, default=ROOT / "build", help="texc's build folder")
    option("--child", action="store_true", help=argparse.SUPPRESS)  # for one number of threads
    arguments = parser.parse_args()
    names = arguments.only or list(CASES)
    if arguments.child:
        hand_back(json.dumps(race_all(names)))
        return
    python, results = Python(Path(sys.executable), arguments.build.resolve()), {}
    try:
        for threads in arguments.threads:
            found = python(Path(__file__).name, threads, "--child", "--only", *names)
            results[threads] = json.loads(found)
    except subprocess.CalledProcessError as error:
        sys.exit(error.returncode)
    publish(None if arguments.only else ROOT / "docs/pytorch.md", "models", report(results, names))


if __name__ == "__main__":
    main()
