"""Rewrites the outputs in layers.txt, or the file given, with what OpenVINO computes."""

import re
import sys
import textwrap
from pathlib import Path

import numpy as np
import openvino as ov

SETTINGS = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
# Layers whose ports must be declared even where a case has no use for the later ones.
TWO_PORTS = {"MaxPool-8", "MaxPool-14", "AdaptiveMaxPool-8"}


def operand(text, position):
    type_name, dims, values = re.fullmatch(r"(\w*)\[(.*)\](.*)", text.strip()).groups()
    shape = [int(dim) for dim in dims.split(",") if dim]
    pattern = ((np.arange(np.prod(shape)) * 7 + position * 3) % 13 - 6) / 4
    array = np.array(values.split(), float) if values else pattern
    return (
        type_name,
        dims,
        array.reshape(shape).astype(getattr(ov.Type, type_name or "f32").to_dtype()),
    )


def layer(number, head, inputs, outputs):
    kind, *attributes = head.split()
    name, opset = kind.split("-")
    data = " ".join('{}="{}"'.format(*attribute.split("=")) for attribute in attributes)
    ports = [f'<port id="{port}" precision="FP32"/>' for port in range(inputs + outputs)]
    return (
        f'<layer id="{number}" name="n{number}" type="{name}" version="opset{opset}"><data {data}/>'
        f"<input>{''.join(ports[:inputs])}</input><output>{''.join(ports[inputs:])}</output></layer>"
    )


def edge(*ends):
    return '<edge from-layer="{}" from-port="{}" to-layer="{}" to-port="{}"/>'.format(*ends)


def compute(case, outputs):
    head, *operands = case.split("|")
    count = len(operands)
    layers, edges, inputs, weights = [], [], [], b""
    for i, text in enumerate(operands):
        type_name, dims, array = operand(text, i)
        if type_name:
            place = f"offset={len(weights)} size={array.nbytes}"
            layers.append(layer(i, f"Const-1 element_type={type_name} shape={dims} {place}", 0, 1))
            weights += array.tobytes()
        else:
            layers.append(layer(i, f"Parameter-1 element_type=f32 shape={dims}", 0, 1))
            inputs.append(array)
        edges.append(edge(i, 0, count, i))
    layers.append(layer(count, head, count, 2 if head.split()[0] in TWO_PORTS else outputs))
    for i in range(outputs):
        layers.append(layer(count + 1 + i, "Result-1", 1, 0))
        edges.append(edge(count, count + i, count + 1 + i, 0))
    xml = (
        f'<net version="11"><layers>{"".join(layers)}</layers><edges>{"".join(edges)}</edges></net>'
    )
    core = ov.Core()
    model = core.read_model(xml.encode(), weights + b"\0")
    return core.compile_model(model, "CPU", SETTINGS)(inputs).to_tuple()


def rewrite(match):
    case = match[1]
    lines = [case]
    for array in compute(case, max(match[2].count("->"), 1)):
        shape = ",".join(map(str, array.shape))
        values = " ".join(f"{value:.6g}" for value in array.astype(float).flat)
        lines += textwrap.wrap(
            f"-> [{shape}] {values}", 100, initial_indent="  ", subsequent_indent="     "
        )
    return "\n".join(lines)


if __name__ == "__main__":
    path = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).with_name("layers.txt")
    path.write_text(re.sub(r"^(\w.*)((?:\n .*)*)", rewrite, path.read_text(), flags=re.MULTILINE))
