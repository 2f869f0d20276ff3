#!/usr/bin/env bash
# wheel.sh WHEEL: a repaired wheel works away from the checkout, and loads no LLVM, cJSON or other
# library that a bare system lacks.
source "$(dirname "$0")/common.sh"
unset PYTHONPATH

python3 -m venv venv
venv/bin/pip install --quiet --disable-pip-version-check "$subject"

for library in LLVM CJSON ZSTD; do
    test -s venv/lib/*/site-packages/texc-*.dist-info/licenses/LICENSE.$library
done

# Not watched like the rest, as it runs the C compiler.
[[ $(venv/bin/texc bench "$root/examples/matmul.tx" --vs naive --time 0.01 --csv) == *,naive,ok,* ]]

export LD_DEBUG=files LD_DEBUG_OUTPUT=$scratch/loaded
venv/bin/texc run "$root/examples/matmul.tx" --check
venv/bin/python - <<'END'
import importlib.resources
import numpy as np
import texc

a = np.arange(12, dtype=np.float32).reshape(3, 4)
np.testing.assert_array_equal(texc.einsum("ik,jk->ij", a, a), a @ a.T)
for name in ("py.typed", "_native.pyi"):
    assert importlib.resources.files(texc).joinpath(name).is_file(), name
END
unset LD_DEBUG LD_DEBUG_OUTPUT

sed -n 's/.*calling init: //p' loaded.* | sort -u >libraries
grep "^$scratch/venv/.*/libtexc.so" libraries
if grep -v "^$scratch/venv/" libraries | grep -iE 'llvm|cjson|zstd'; then
    echo "The wheel loaded these from outside itself." >&2
    exit 1
fi
echo "The wheel works."
