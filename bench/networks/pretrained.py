"""Downloads pretrained models from the Hugging Face Hub, and converts those that FOLDER lacks.

    pretrained.py FOLDER

Each is NAME/model.xml, with its inputs in NAME/inputs/. Those are random, and so are the images
that the quantised network is calibrated on.
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import nncf
import numpy as np
import openvino as ov
import openvino.opset13 as ops
import torch
import transformers

# A model, and the values of its inputs.
Network = tuple[Any, list[torch.Tensor]]

GPT = "distilbert/distilgpt2"


class Applied(torch.nn.Module):  # type: ignore[misc]
    """A function of a model and some tensors, as a module that can be traced."""

    def __init__(self, model: Any, function: Callable[..., Any]) -> None:
        super().__init__()
        self.model, self.function = model, function

    def forward(self, *inputs: torch.Tensor) -> Any:
        return self.function(self.model, *inputs)


def load(kind: str, name: str) -> Any:
    return getattr(transformers, f"AutoModel{kind}").from_pretrained(name, dtype=torch.float32)


def first_output(model: Any, *inputs: torch.Tensor) -> Any:
    return model(*inputs)[0]


def converted(
    model: Any, inputs: list[torch.Tensor], function: Callable[..., Any] = first_output
) -> Network:
    module, shapes = Applied(model, function).eval(), [each.shape for each in inputs]
    with torch.no_grad():
        return ov.convert_model(module, example_input=tuple(inputs), input=shapes), inputs


def tokens(count: int) -> torch.Tensor:
    return torch.randint(1000, 20000, (1, count))


def image() -> torch.Tensor:
    return torch.randn(1, 3, 224, 224)


def text_encoder(name: str, length: int) -> Network:
    """The last few tokens are padding."""
    return converted(
        load("", name), [tokens(length), (torch.arange(length) < length - 8)[None].long()]
    )


def prompt(name: str, length: int) -> Network:
    def last_logits(model: Any, ids: torch.Tensor) -> Any:
        return model(ids, use_cache=False, logits_to_keep=1).logits

    return converted(load("ForCausalLM", name), [tokens(length)], last_logits)


def next_token(name: str, length: int) -> Network:
    """Each layer's keys and values for a prompt go in, and come out with one more token's."""

    def step(model: Any, ids: torch.Tensor, *past: torch.Tensor) -> tuple[torch.Tensor, ...]:
        cache = transformers.DynamicCache()
        for at in range(0, len(past), 2):
            cache.update(past[at], past[at + 1], at // 2)
        logits = model(ids, past_key_values=cache).logits
        return logits, *(each for layer in cache.layers for each in (layer.keys, layer.values))

    model = load("ForCausalLM", name)
    with torch.no_grad():
        _, *past = step(model, tokens(length))
    return converted(model, [tokens(1), *past], step)


def speech_encoder(name: str) -> Network:
    model = load("", name)
    frames = 2 * model.config.max_source_positions
    return converted(model.encoder, [torch.randn(1, model.config.num_mel_bins, frames)])


def classifier(name: str) -> Network:
    return converted(load("ForImageClassification", name), [image()])


def compressed(network: Network, mode: str) -> Network:
    model, inputs = network
    for layer in model.get_ops():
        if layer.get_type_name() == "ShapeOf":  # of a weight, OpenVINO would store it in f32
            shape = ops.constant(list(layer.input_value(0).shape), layer.get_element_type())
            layer.output(0).replace(shape.output(0))
    return nncf.compress_weights(model, mode=nncf.CompressWeightsMode(mode)), inputs


def quantised(network: Network) -> Network:
    model, inputs = network
    images = [image().numpy() for _ in range(32)]
    return nncf.quantize(model, nncf.Dataset(images), subset_size=len(images)), inputs


NETWORKS: dict[str, Callable[[], Network]] = {
    "distilgpt2_prompt": lambda: prompt(GPT, 128),
    "distilgpt2_step": lambda: next_token(GPT, 255),
    "distilgpt2_step_int4": lambda: compressed(next_token(GPT, 255), "int4_asym"),
    "distilgpt2_step_int8": lambda: compressed(next_token(GPT, 255), "int8_asym"),
    "minilm_l6": lambda: text_encoder("sentence-transformers/all-MiniLM-L6-v2", 128),
    "resnet18_quantised": lambda: quantised(classifier("microsoft/resnet-18")),
    "resnet50": lambda: classifier("microsoft/resnet-50"),
    "vit_base": lambda: classifier("google/vit-base-patch16-224"),
    "whisper_tiny_encoder": lambda: speech_encoder("openai/whisper-tiny"),
}


def save(network: Network, folder: Path) -> None:
    """The folder appears whole or not at all."""
    model, inputs = network
    with tempfile.TemporaryDirectory(dir=folder.parent) as temporary:
        new = Path(temporary, folder.name)
        (new / "inputs").mkdir(parents=True)
        ov.save_model(model, new / "model.xml", compress_to_fp16=False)
        for parameter, values in zip(model.get_parameters(), inputs, strict=True):
            np.save(new / f"inputs/{parameter.friendly_name}.npy", values.numpy())
        new.rename(folder)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for name, make in NETWORKS.items():
        if not (folder / name).exists():
            torch.manual_seed(0)
            save(make(), folder / name)


if __name__ == "__main__":
    main()
