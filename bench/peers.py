"""Installs what texc races against."""

import shutil
import subprocess
import sys
from pathlib import Path

from common import ROOT, say

# conda-forge's default oneDNN runs on one thread unless it is handed a pool.
LIBRARIES = ["onednn=3.*=omp*", "libopenblas"]
COMPILERS = ["halide", "jax", "numpy"]


def run(*words: object) -> None:
    subprocess.run([str(word) for word in words], capture_output=True, text=True, check=True)


def build_rivals(prefix: Path, build: Path) -> None:
    """Builds the plug-ins of `texc bench --vs` on the libraries in `prefix`."""
    prefix = prefix.resolve()
    onednn, openblas = prefix / "lib/libdnnl.so", prefix / "lib/libopenblas.so.0"
    if not onednn.exists() or not openblas.exists():
        if not shutil.which("micromamba"):
            sys.exit(
                "A current oneDNN and OpenBLAS come from conda-forge. Install micromamba, or give "
                "--libraries a prefix that has lib/libdnnl.so (3, with OpenMP) and "
                "lib/libopenblas.so.0."
            )
        say(f"installing oneDNN and OpenBLAS in {prefix}")
        action = "install" if (prefix / "conda-meta").exists() else "create"
        run("micromamba", action, "--yes", "--prefix", prefix, "-c", "conda-forge", *LIBRARIES)
    found = {
        "DNNL_INCLUDE_DIR": prefix / "include",
        "DNNL_LIBRARY": onednn,
        "OPENBLAS_LIBRARY": openblas,
    }
    run("cmake", "-S", ROOT, "-B", build, *(f"-D{name}={path}" for name, path in found.items()))
    run("cmake", "--build", build, "--target", "texc")


def compilers_python(venv: Path) -> Path:
    """A Python that has Halide and JAX."""
    python = venv / "bin/python"
    if not all(any(venv.glob(f"lib/*/site-packages/{name}")) for name in COMPILERS):
        say(f"installing Halide and JAX in {venv}")
        run(sys.executable, "-m", "venv", venv)
        run(python, "-m", "pip", "install", *COMPILERS)
    return python
