"""texc on a Dask cluster: one kernel over the blocks of a batch, and a race between expressions.

    python dask_cluster.py FOLDER_OF_EXPRESSIONS

The cluster here is local. For a real one, give `Client` its scheduler's address: kernels are
compiled again on the workers, each for its own CPU.
"""

import sys
import timeit
from pathlib import Path
from typing import Any

import numpy as np
from distributed import Client
from numpy.typing import NDArray

import texc

Array = NDArray[Any]


def convolve(client: Client, images: Array, filters: Array, block: int) -> Array:
    """A 3x3 convolution of NHWC images, `block` of them a task. `block` must divide the batch."""
    _, height, width, channels = images.shape
    source = f"""
        A: f32[{block}, {height}, {width}, {channels}] pad [0, 1, 1, 0]
        K: f32{list(filters.shape)}
        Y[n, h:{height}, w:{width}, f] = sum(r, s, c) A[n, h+r-1, w+s-1, c] * K[r, s, f, c]
    """
    kernel = texc.compile(source, constants={"K": filters}, threads=1)
    # Sent to each worker once, and so compiled there once, not with every task.
    on_workers = client.scatter(kernel, broadcast=True, hash=False)
    blocks = client.scatter(np.split(images, len(images) // block))
    results = [client.submit(texc.Kernel.__call__, on_workers, images) for images in blocks]
    return np.concatenate(client.gather(results))


def seconds_for(source: bytes) -> float | str:
    """The best time of an expression on this worker, or why it has none."""
    try:
        kernel = texc.compile(source, threads=1)
    except texc.Error as error:
        return str(error)
    inputs = [np.ones(tensor.shape, tensor.dtype) for tensor in kernel.inputs]
    out = kernel(*inputs)
    return min(timeit.repeat(lambda: kernel(*inputs, out=out), number=1, repeat=5))


def score(client: Client, folder: Path) -> dict[str, float | str]:
    """Sends the files' contents, so the workers need no shared file system."""
    paths = sorted(path for path in folder.iterdir() if path.suffix in (".tx", ".json"))
    scores = client.gather(client.map(seconds_for, [path.read_bytes() for path in paths]))
    return {path.name: result for path, result in zip(paths, scores, strict=True)}


def local_client() -> Client:
    return Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent
    random = np.random.default_rng(0)
    images = random.standard_normal((32, 28, 28, 64), np.float32)
    filters = random.standard_normal((3, 3, 64, 64), np.float32)
    with local_client() as client:
        print("convolved:", convolve(client, images, filters, block=4).shape)
        for name, result in score(client, folder).items():
            print(f"{name}: {result}" if isinstance(result, str) else f"{name}: {result:.2e} s")
