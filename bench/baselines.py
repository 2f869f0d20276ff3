"""The programs of bench/programs/, each in the fastest forms that we know for PyTorch and JAX."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp
import torch
from torch.nn import functional
from torch.nn.attention.flex_attention import create_block_mask, flex_attention

Form = Callable[..., Any]
WINDOW, FLEX_BLOCK, CAUSAL_BLOCK = 128, 32, 256


@dataclass
class Baseline:
    program: str
    eager: list[Form]
    compiled: list[Form]  # for torch.compile
    jax: list[Form]
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)  # else -1 to 1
    sizes: dict[str, int] = field(default_factory=dict)
    is_gradient: bool = False


def baseline(program: str, torch_form: Form, jax_form: Form, **rest: Any) -> Baseline:
    return Baseline(program, [torch_form], [torch_form], [jax_form], **rest)


def torch_attention(q: Any, k: Any, v: Any, is_causal: bool = False) -> Any:
    """The fused kernel takes only four axes."""
    return functional.scaled_dot_product_attention(q[None], k[None], v[None], is_causal=is_causal)


def jax_attention(q: Any, k: Any, v: Any, mask: Any = 0) -> Any:
    weights = jnp.exp((scores := q @ k.mT / 8 + mask) - scores.max(-1, keepdims=True))
    return weights @ v / weights.sum(-1, keepdims=True)


def jax_causal_attention(q: Any, k: Any, v: Any) -> Any:
    """Each block of queries meets only the keys up to its end."""

    def block(end: int) -> Any:
        is_seen = jnp.tri(CAUSAL_BLOCK, end, end - CAUSAL_BLOCK, dtype=bool)
        queries = q[:, end - CAUSAL_BLOCK : end]
        return jax_attention(queries, k[:, :end], v[:, :end], jnp.where(is_seen, 0, -jnp.inf))

    ends = range(CAUSAL_BLOCK, q.shape[1] + 1, CAUSAL_BLOCK)
    return jnp.concat([block(end) for end in ends], axis=1)


def window_mask(library: Any, bias: Any, queries: int, keys: int) -> Any:
    """For a block of queries, and one of keys that ends at the same token."""
    distance = library.arange(keys - queries, keys)[:, None] - library.arange(keys)
    is_seen = (distance >= 0) & (distance < WINDOW)
    return library.where(is_seen, bias[:, None, distance % WINDOW], -jnp.inf)


def copied_windows(library: Any, x: Any, block: int) -> Any:
    blocks, reach = x.reshape(len(x), -1, block, x.shape[2]), WINDOW // block
    count = blocks.shape[1] - reach
    return library.concat([blocks[:, start : start + count] for start in range(reach + 1)], axis=2)


def strided_windows(_: Any, x: Any, block: int) -> Any:
    return x.unfold(1, WINDOW + block, block).mT


def local_attention(library: Any, attend: Form, windows: Form, block: int, *inputs: Any) -> Any:
    """Each block of queries meets only the keys near it. The first ones have fewer before them."""
    q, k, v, bias = inputs
    heads, _, depth = q.shape
    mask = partial(window_mask, library, bias)
    first = attend(*(x[:, None, :WINDOW] for x in (q, k, v)), mask(WINDOW, WINDOW))
    blocks = q[:, WINDOW:].reshape(heads, -1, block, depth)
    rest = attend(
        blocks, *(windows(library, x, block) for x in (k, v)), mask(block, WINDOW + block)
    )
    return library.concat([first[:, 0], rest.reshape(heads, -1, depth)], axis=1)


def local_forms(library: Any, attend: Form, windows: Form) -> list[Form]:
    return [partial(local_attention, library, attend, windows, block) for block in (32, 64, 128)]


TORCH_COPIED = local_forms(torch, functional.scaled_dot_product_attention, copied_windows)
TORCH_STRIDED = local_forms(torch, functional.scaled_dot_product_attention, strided_windows)
TORCH_LOCAL = TORCH_COPIED + TORCH_STRIDED
JAX_LOCAL = local_forms(jnp, jax_attention, copied_windows)


@cache
def window_blocks(tokens: int) -> Any:
    def is_seen(_batch: Any, _head: Any, i: Any, j: Any) -> Any:
        return (j <= i) & (i - j < WINDOW)

    return create_block_mask(is_seen, None, None, tokens, tokens, "cpu", FLEX_BLOCK)


def flex_local_attention(q: Any, k: Any, v: Any, bias: Any) -> Any:
    def biased(score: Any, _batch: Any, head: Any, i: Any, j: Any) -> Any:
        return score + bias[head, (i - j) % WINDOW]

    q, k, v = q[None], k[None], v[None]  # before the graph's break: Inductor fails on views here
    return flex_attention(q, k, v, biased, torch.compiler.disable(window_blocks)(q.shape[2]))


def gradient(vjp: Form, form: Form) -> Form:
    """From the inputs, and the output's gradient, to the inputs' gradients."""
    return lambda *inputs: vjp(form, *inputs[:-1])[1](inputs[-1])


def torch_layer_norm(x: Any, gain: Any, bias: Any) -> Any:
    return functional.layer_norm(x, gain.shape, gain, bias)


def jax_layer_norm(x: Any, gain: Any, bias: Any) -> Any:
    return jax.nn.standardize(x, epsilon=1e-5) * gain + bias


def torch_distances(x: Any, centres: Any) -> Any:
    """With the square expanded, so that the work is a matrix product, and without x's own term."""
    return torch.addmm((centres * centres).sum(1) / 2, x, centres.T, alpha=-1)


def jax_distances(x: Any, centres: Any) -> Any:
    return (centres * centres).sum(1) / 2 - x @ centres.T


def nearest_centre(library: Any, distances: Form) -> list[Form]:
    def by_argmin(x: Any, centres: Any) -> Any:
        return distances(x, centres).argmin(1)

    def by_minima(x: Any, centres: Any) -> Any:
        """Two plain minima can be faster than one argmin."""
        found, count = distances(x, centres), len(centres)
        is_least = found == library.amin(found, 1, keepdims=True)
        return library.amin(library.where(is_least, library.arange(float(count)), count), 1)

    return [by_argmin, by_minima]


TORCH_NEAREST = nearest_centre(torch, torch_distances)


def harris(image: Any) -> Any:
    def box(x: Any) -> Any:
        rows = x[:-2] + x[1:-1] + x[2:]
        return rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:]

    across, down = image[:, 2:] - image[:, :-2], image[2:] - image[:-2]
    dx = across[:-2] + 2 * across[1:-1] + across[2:]
    dy = down[:, :-2] + 2 * down[:, 1:-1] + down[:, 2:]
    xx, xy, yy = box(dx * dx), box(dx * dy), box(dy * dy)
    return xx * yy - xy**2 - 0.04 * (xx + yy) ** 2


def torch_recurrence(a: Any, x: Any) -> Any:
    states = x.clone()
    rows = states.unbind()
    for row, decay, before in zip(rows[1:], a[1:], rows, strict=False):
        row.addcmul_(decay, before)
    return states


def jax_recurrence(a: Any, x: Any) -> Any:
    def step(state: Any, row: Any) -> Any:
        return (row[0] * state + row[1],) * 2

    return jax.lax.scan(step, jnp.zeros_like(x[0]), (a, x))[1]


def torch_lstm(x: Any, w: Any, u: Any, bias: Any) -> Any:
    """What nn.LSTM calls: oneDNN's kernel."""
    weights = [w.flatten(0, 1), u.flatten(0, 1), bias.flatten(), torch.zeros(bias.numel())]
    start = [torch.zeros_like(x[:1])] * 2
    return torch.lstm(x, start, weights, True, 1, 0.0, False, False, False)[0]


def jax_lstm(x: Any, w: Any, u: Any, bias: Any) -> Any:
    w, u = (weights.reshape(bias.size, -1).T for weights in (w, u))

    def step(state: Any, from_input: Any) -> Any:
        admit, forget, new, emit = jnp.split(from_input + state[0] @ u, 4, axis=1)
        cell = jax.nn.sigmoid(forget) * state[1] + jax.nn.sigmoid(admit) * jnp.tanh(new)
        hidden = jax.nn.sigmoid(emit) * jnp.tanh(cell)
        return (hidden, cell), hidden

    return jax.lax.scan(step, (jnp.zeros_like(x[0]),) * 2, x @ w + bias.ravel())[1]


def lstm(batch: int) -> Baseline:
    ranges = dict.fromkeys("WU", (-1 / 16, 1 / 16))
    return Baseline("lstm", [torch_lstm], [], [jax_lstm], ranges, {"Batch": batch})


BASELINES = [
    baseline("attention", torch_attention, jax_attention),
    baseline("causal_attention", partial(torch_attention, is_causal=True), jax_causal_attention),
    Baseline("local_attention", TORCH_LOCAL, [*TORCH_LOCAL, flex_local_attention], JAX_LOCAL),
    Baseline(
        "local_attention",
        [gradient(torch.func.vjp, form) for form in TORCH_LOCAL],
        [gradient(torch.func.vjp, form) for form in TORCH_COPIED],  # it gets the strided ones wrong
        [gradient(jax.vjp, form) for form in JAX_LOCAL],
        is_gradient=True,
    ),
    baseline("softmax", lambda x: x.softmax(1), jax.nn.softmax),
    baseline("layer_norm", torch_layer_norm, jax_layer_norm),
    Baseline("nearest_centre", TORCH_NEAREST, TORCH_NEAREST, nearest_centre(jnp, jax_distances)),
    baseline("harris", harris, harris),
    baseline(
        "embedding_bag",
        lambda table, ids: functional.embedding_bag(ids, table, mode="sum"),
        lambda table, ids: table[ids].sum(1),
        ranges={"Ids": (0, 100_000)},
    ),
    baseline(
        "int8_product",
        lambda a, b: torch._int_mm(a, b),
        partial(jnp.matmul, preferred_element_type=jnp.int32),
        ranges=dict.fromkeys("AB", (-128, 128)),
    ),
    baseline("running_sum", lambda x: x.cumsum(1), lambda x: x.cumsum(1)),
    # torch.compile would unroll the loop, and it leaves an LSTM to eager PyTorch.
    Baseline("linear_recurrence", [torch_recurrence], [], [jax_recurrence]),
    lstm(1),
    lstm(16),
]
