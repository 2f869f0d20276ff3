"""Five of the workloads, written for Halide and for JAX.

Halide lists a tensor's axes from the innermost. Constant weights may be rearranged for free, so
both compilers get them with the filters innermost, which suits them best.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import halide as hl
import jax


@dataclass
class Formulation:
    halide: Callable[[Any, Any], Any]
    jax: Callable[[Any, Any], Any]
    constant_axes: tuple[int, ...] | None = None  # the order for a constant second input


def halide_padded(image: Any) -> Any:
    """One stage, where constant_exterior makes three and so a far longer search."""
    c, x, y, n = (hl.Var(name) for name in "cxyn")
    right, bottom = image.dim(1).max(), image.dim(2).max()
    inside = image[c, hl.clamp(hl.likely(x), 0, right), hl.clamp(hl.likely(y), 0, bottom), n]
    is_outside = (x < 0) | (x > right) | (y < 0) | (y > bottom)
    padded = hl.Func("padded")
    padded[c, x, y, n] = hl.select(is_outside, hl.f32(0), hl.likely(inside))
    return padded


def halide_convolution(size: int, stride: int, channels: int | None) -> Callable[[Any, Any], Any]:
    """Without `channels` it is depthwise."""

    def define(image: Any, weights: Any) -> Any:
        f, w, h, n = (hl.Var(name) for name in "fwhn")
        padded = halide_padded(image)
        r = hl.RDom(([(0, channels)] if channels else []) + [(0, size)] * 2)
        across, down = (r.y, r.z) if channels else (r.x, r.y)
        x, y = stride * w + across - size // 2, stride * h + down - size // 2
        total = hl.Func("total")
        if channels:
            total[f, w, h, n] += padded[r.x, x, y, n] * weights[f, r.x, across, down]
        else:
            total[f, w, h, n] += padded[f, x, y, n] * weights[f, across, down]
        return total

    return define


def halide_matmul(a: Any, b: Any) -> Any:
    n, m, k, total = hl.Var("n"), hl.Var("m"), hl.RDom([(0, 1024)]), hl.Func("total")
    total[n, m] += a[k.x, m] * b[n, k.x]
    return total


def halide_scores(a: Any, b: Any) -> Any:
    n, m, head, k = hl.Var("n"), hl.Var("m"), hl.Var("head"), hl.RDom([(0, 64)])
    turned, depth, total = hl.Func("turned"), hl.Var("depth"), hl.Func("total")
    turned[n, depth, head] = b[depth, n, head]  # a stage that the scheduler may keep or inline
    total[n, m, head] += a[k.x, m, head] * turned[n, k.x, head]
    return total


def jax_convolution(image: Any, weights: Any, stride: int = 1) -> Any:
    padding = [(weights.shape[0] // 2,) * 2] * 2
    layouts = ("NHWC", "HWIO", "NHWC")
    return jax.lax.conv_general_dilated(image, weights, (stride,) * 2, padding, None, None, layouts)


def jax_depthwise(image: Any, weights: Any) -> Any:
    """As shifted products, which XLA fuses; its grouped convolution is far slower."""
    _, height, width, _ = image.shape
    padded = jax.numpy.pad(image, [(0, 0), (1, 1), (1, 1), (0, 0)])
    return sum(
        padded[:, r : r + height, s : s + width] * weights[r, s] for r in range(3) for s in range(3)
    )


FORMULATIONS = {
    "conv3x3_512": Formulation(halide_convolution(3, 1, 512), jax_convolution, (0, 1, 3, 2)),
    "conv7x7_stem": Formulation(
        halide_convolution(7, 2, 3), lambda a, k: jax_convolution(a, k, stride=2), (0, 1, 2, 3)
    ),
    "conv_depthwise": Formulation(halide_convolution(3, 1, None), jax_depthwise, (0, 1, 2)),
    "gemm_1024": Formulation(halide_matmul, lambda a, b: a @ b),
    "gemm_batched": Formulation(halide_scores, lambda a, b: a @ b.swapaxes(1, 2)),
}
