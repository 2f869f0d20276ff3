import io
import pickle

import numpy as np
import pytest
from conftest import MATMUL, ROOT
from numpy.testing import assert_array_equal

import texc


def test_a_pickle_outlives_its_file(tmp_path, a, b):
    path = tmp_path / "matmul.tx"
    path.write_text(MATMUL)
    kernel = texc.compile(path, threads=1)
    path.unlink()
    copy = pickle.loads(pickle.dumps(kernel))
    assert copy.threads == 1
    assert_array_equal(copy(a, b), a @ b)


def test_a_pickle_of_the_first_release_loads():
    """Never write this file again: it stands for those that users have stored."""
    kernel, error, tensor = pickle.loads((ROOT / "tests/python/format1.pickle").read_bytes())
    y, t = kernel([1, 2])
    assert_array_equal(y, np.float64([11, 41]), strict=True)
    assert_array_equal(t, [10, 40])
    assert kernel.threads == 3
    assert (error.kind, str(error)) == ("input", "line 1: no")
    assert tensor == kernel.inputs[0]


def test_a_pickle_names_no_private_module(a):
    modules = set()

    class Watcher(pickle.Unpickler):
        def find_class(self, module, name):
            modules.add(module)
            return super().find_class(module, name)

    kernel = texc.compile(MATMUL, constants={"A": a})
    Watcher(io.BytesIO(pickle.dumps([kernel, kernel.inputs, texc.einsum]))).load()
    assert modules == {"builtins", "numpy", "texc"}


def test_a_later_format_is_refused(matmul):
    load, (data,) = matmul.__reduce__()
    with pytest.raises(texc.Error, match="needs a later texc"):
        load({**data, "format": data["format"] + 1, "unheard_of": True})
