"""A custom operator: each position attends to every `dilation`-th neighbour within a window.

NumPy has no kernel for it. Run this file to compare texc's answer with NumPy's.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

import texc

Array = NDArray[Any]


@dataclass(frozen=True)
class Attention:
    heads: int = 8
    length: int = 4096
    depth: int = 64
    radius: int = 16  # neighbours on each side
    dilation: int = 4

    @property
    def reach(self) -> int:
        return self.radius * self.dilation

    def mask(self) -> Array:
        """Added to the scores: minus infinity for a neighbour beyond either end."""
        offsets = np.arange(-self.reach, self.reach + 1, self.dilation)
        neighbours = np.arange(self.length)[:, None] + offsets
        inside = (neighbours >= 0) & (neighbours < self.length)
        return np.where(inside, 0, -np.inf).astype(np.float32)

    def compile(self, threads: int | None = None) -> texc.Kernel:
        sequence = f"f32[{self.heads}, {self.length}, {self.depth}]"
        window = 2 * self.radius + 1
        neighbour = f"i + {self.dilation}*w - {self.reach}"
        source = f"""
            Q: {sequence}
            K: {sequence} pad [0, {self.reach}, 0]
            V: {sequence} pad [0, {self.reach}, 0]
            Mask: f32[{self.length}, {window}]
            Dot[h, i, w:{window}] = sum(d) Q[h, i, d] * K[h, {neighbour}, d]
            Score[h, i, w] = Dot[h, i, w] * {self.depth**-0.5} + Mask[i, w]
            Top[h, i] = max(w) Score[h, i, w]
            Weight[h, i, w] = exp(Score[h, i, w] - Top[h, i])
            Total[h, i] = sum(w) Weight[h, i, w]
            Mixed[h, i, d] = sum(w) Weight[h, i, w] * V[h, {neighbour}, d]
            Y[h, i, d] = Mixed[h, i, d] / Total[h, i]
        """
        return texc.compile(source, constants={"Mask": self.mask()}, threads=threads)

    def with_numpy(self, q: Array, k: Array, v: Array, mask: Array) -> Array:
        """The same from strided views and batched products, which copies no window."""

        def windows(x: Array) -> Array:
            padded = np.pad(x, [(0, 0), (self.reach, self.reach), (0, 0)])
            return sliding_window_view(padded, 2 * self.reach + 1, axis=1)[..., :: self.dilation]

        scores = (q[:, :, None, :] @ windows(k))[:, :, 0, :] * self.depth**-0.5 + mask
        weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
        weights /= weights.sum(axis=-1, keepdims=True)
        mixed: Array = windows(v) @ weights[..., None]
        return mixed[..., 0]

    def random_inputs(self) -> tuple[Array, Array, Array]:
        shape = (3, self.heads, self.length, self.depth)
        q, k, v = np.random.default_rng(0).standard_normal(shape, np.float32)
        return q, k, v


if __name__ == "__main__":
    attention = Attention()
    q, k, v = attention.random_inputs()
    kernel = attention.compile()
    difference = kernel(Q=q, K=k, V=v) - attention.with_numpy(q, k, v, attention.mask())
    print(kernel)
    print(f"largest difference from NumPy: {np.abs(difference).max():.1e}")
