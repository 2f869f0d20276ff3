#!/usr/bin/env bash
# deb.sh BUILD_FOLDER: CPack makes a .deb that names its dependencies and whose command runs.
source "$(dirname "$0")/common.sh"

cpack --config "$subject/CPackConfig.cmake" -B "$scratch" -D CPACK_DEBIAN_COMPRESSION_TYPE=zstd # quicker
[[ $(dpkg-deb --field texc_*.deb Depends) == *libcjson* ]]
dpkg-deb --extract texc_*.deb unpacked
unpacked/usr/bin/texc run "$root/examples/matmul.tx" --check
test -s unpacked/usr/include/texc.h
test -s unpacked/usr/share/doc/texc/LICENSE
[[ $(dpkg-deb --field texc_*.deb Depends) == *libllvm* ]] || test -s unpacked/usr/share/doc/texc/LICENSE.LLVM
