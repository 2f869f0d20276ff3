from pathlib import Path

import numpy as np
import pytest

import texc

ROUNDS = "avx512_bf16" in Path("/proc/cpuinfo").read_text()

PRODUCTS = [
    "A: f32[37, 33]; B: f32[33, 50]; Y[i, j] = sum(k) A[i, k] * B[k, j]",
    "A: f32[64]; const B: f16[50, 64]; Y[j] = sum(k) A[k] * B[j, k]",
    "A: f32[20, 64]; B: f16[20, 64]; Y[h:2, i, j] = sum(d:32) A[i, 32*h + d] * B[j, 32*h + d]",
    "A: f32[40, 40]; B: f32[40, 24]; Y[i, j] = sum(k) A[i, k] * B[k, j] if j <= i",
    """A: f32[17, 9, 9] pad [0, 1, 1]; const B: f32[20, 17, 3, 3]
    Y[f, h:9, w:9] = sum(c, r, s) A[c, h + r - 1, w + s - 1] * B[f, c, r, s]""",
]


def run(source, a, b, **options):
    if "const" in source:
        return texc.compile(source, constants={"B": b}, **options)(a)
    return texc.compile(source, **options)(a, b)


def operands(source):
    inputs = texc.compile(source.replace("const ", "")).inputs
    return [np.random.default_rng(0).normal(size=t.shape).astype(t.dtype) for t in inputs]


def rounded(x):
    bits = x.astype(np.float32).view(np.uint32)
    return ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32).astype(x.dtype)


@pytest.mark.skipif(not ROUNDS, reason="this CPU has no product of bf16")
@pytest.mark.parametrize("source", PRODUCTS)
def test_a_product_is_that_of_its_rounded_operands(source):
    a, b = operands(source)
    wanted = run(source, rounded(a), rounded(b))
    np.testing.assert_allclose(run(source, a, b, math="bf16"), wanted, atol=1e-4)


@pytest.mark.parametrize(
    "formula", ["sum(k:33) A[i, k] * B[k, j]", "sum(k) A[i, k] * B[k, j] if k <= i"]
)
def test_an_infinity_in_no_term_does_no_harm(formula):
    source = f"A: f32[40, 40]; B: f32[40, 24]; Y[i, j] = {formula}"
    a, b = np.ones((40, 40), np.float32), np.ones((40, 24), np.float32)
    a[:, 33:] = b[33:] = np.inf
    np.testing.assert_array_equal(run(source, a, b, math="bf16"), run(source, a, b))


def test_nothing_is_rounded_where_that_would_save_nothing():
    source = "A: f32[999]; B: f32[999]; Y = sum(k) A[k] * B[k]"
    a, b = operands(source)
    np.testing.assert_allclose(run(source, a, b, math="bf16"), a @ b, rtol=1e-5)


def test_a_cpu_without_the_instruction_gets_fast_math():
    forms = [texc.predict(PRODUCTS[0], cpu="znver3", math=math) for math in ("fast", "bf16")]
    assert forms[0].predicted_ms == forms[1].predicted_ms
