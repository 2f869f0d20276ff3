import re

import dask_cluster
import numpy as np
from conftest import MATMUL, ROOT, run_python, whole_numbers
from dilated_attention import Attention
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal


def test_dilated_attention_is_dense_attention_under_a_mask():
    attention = Attention(heads=2, length=37, depth=20, radius=3, dilation=2)
    q, k, v = attention.random_inputs()
    distance = np.abs(np.subtract.outer(range(37), range(37)))
    weights = np.exp(q @ k.swapaxes(1, 2) / np.sqrt(20)) * (distance <= 6) * (distance % 2 == 0)
    wanted = weights @ v / weights.sum(axis=-1, keepdims=True)
    assert_allclose(attention.compile()(q, k, v), wanted, atol=1e-5)
    assert_allclose(attention.with_numpy(q, k, v, attention.mask()), wanted, atol=1e-5)


def test_a_dask_cluster_convolves_and_scores(tmp_path):
    images, filters = whole_numbers(6, 5, 4, 3), whole_numbers(3, 3, 8, 3)
    (tmp_path / "good.tx").write_text(MATMUL)
    (tmp_path / "bad.tx").write_text("Y[i:3] = Missing[i]")
    with dask_cluster.local_client() as client:
        convolved = dask_cluster.convolve(client, images, filters, block=2)
        scores = dask_cluster.score(client, tmp_path)
    padded = np.pad(images, [(0, 0), (1, 1), (1, 1), (0, 0)])
    windows = sliding_window_view(padded, (3, 3), axis=(1, 2))
    assert_array_equal(convolved, np.einsum("nhwcrs,rsfc->nhwf", windows, filters))
    assert scores["good.tx"] > 0
    assert "Missing" in scores["bad.tx"]


def test_the_manual_runs():
    for page in "README.md", "docs/python.md":
        blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
        assert blocks
        run_python("\n".join(blocks))
