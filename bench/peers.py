"""Installs what texc races against. `./dev rivals` runs this file."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from common import ROOT, Python, say

# conda-forge's default oneDNN runs on one thread unless it is handed a pool.
LIBRARIES = ["onednn=3.*=omp*", "libopenblas"]
# For those without micromamba. This oneDNN is only 3.2, and only for x86-64.
WHEELS = ["onednn-devel-cpu-gomp; platform_machine == 'x86_64'", "scipy-openblas32"]
# PyPI's PyTorch brings gigabytes of CUDA.
CONDA_PYTHON = ["python=3.12", "pip", "pytorch-cpu"]
PACKAGES = ["halide", "jax", "nncf", "numpy", "openvino", "pytblis", "transformers"]


def run(*words: object) -> None:
    subprocess.run([str(word) for word in words], capture_output=True, text=True, check=True)


def install_from_conda(prefix: Path, packages: list[str], other_way: str) -> None:
    if not shutil.which("micromamba"):
        sys.exit(f"The peers come from conda-forge. Install micromamba, or give {other_way}.")
    say(f"installing {', '.join(packages)} in {prefix}")
    action = "install" if (prefix / "conda-meta").exists() else "create"
    run("micromamba", action, "--yes", "--prefix", prefix, "-c", "conda-forge", *packages)


def make(build: Path, options: list[str], *targets: str) -> None:
    run("cmake", "-S", ROOT, "-B", build, *options)
    run("cmake", "--build", build, "--target", *targets, "--parallel", len(os.sched_getaffinity(0)))


def build_rivals(prefix: Path, build: Path) -> None:
    """Builds the plug-ins of `texc bench --vs` on the libraries in `prefix`."""
    prefix = prefix.resolve()
    onednn, openblas = prefix / "lib/libdnnl.so", prefix / "lib/libopenblas.so.0"
    if not onednn.exists() or not openblas.exists():
        wanted = "lib/libdnnl.so (3, with OpenMP) and lib/libopenblas.so.0"
        install_from_conda(prefix, LIBRARIES, f"--libraries a prefix that has {wanted}")
    build_plugins(build, prefix / "include", onednn, openblas)


def build_plugins(build: Path, headers: Path, onednn: Path, openblas: Path) -> None:
    say(f"building the plug-ins in {build}")
    found = {"DNNL_INCLUDE_DIR": headers, "DNNL_LIBRARY": onednn, "OPENBLAS_LIBRARY": openblas}
    options = [f"-D{name}={path}" for name, path in found.items() if path.exists()]
    make(build, options, "texc")


def build_rivals_from_wheels(venv: Path, build: Path) -> None:
    say(f"installing oneDNN 3.2 and OpenBLAS in {venv}; micromamba would get a current oneDNN")
    run(sys.executable, "-m", "venv", venv)
    run(venv / "bin/python", "-m", "pip", "install", *WHEELS)
    openblas = next(venv.glob("lib/*/site-packages/scipy_openblas32/lib/libscipy_openblas.so"))
    build_plugins(build, venv / "include", venv / "lib/libdnnl.so", openblas)


def build_python(venv: Path | None, build: Path) -> Python:
    """Builds texc's package. Without `venv`, it also installs a Python that has the peers."""
    if not venv:
        venv = build.resolve() / "peers/python"
        if not all(any(venv.glob(f"lib/*/site-packages/{name}")) for name in PACKAGES):
            wanted = f"torch, {', '.join(PACKAGES)}"
            install_from_conda(venv, CONDA_PYTHON, f"--venv an environment that has {wanted}")
            run(venv / "bin/python", "-m", "pip", "install", *PACKAGES)
        # OpenVINO brings this, which would report its use over the network.
        run(venv / "bin/python", "-m", "pip", "uninstall", "--yes", "openvino-telemetry")
    elif not (venv / "bin/python").exists():
        sys.exit(f"there is no Python in {venv}")
    make(build, ["-DTEXC_PYTHON=ON"], "texc_python", "call_cost")
    return Python(venv / "bin/python", build.resolve())


def main(build: Path) -> None:
    try:
        if shutil.which("micromamba"):
            build_rivals(build / "peers/libraries", build)
        else:
            build_rivals_from_wheels(build / "peers/wheels", build)
    except subprocess.CalledProcessError as error:
        sys.exit(f"{error.stdout}{error.stderr}{error}")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
