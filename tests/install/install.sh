#!/usr/bin/env bash
# install.sh BUILD_FOLDER: C and C++ programs build against the installed files, wherever those are.
source "$(dirname "$0")/common.sh"

# With a component named, the list of files from a real installation, which root may own, is kept.
cmake --install "$subject" --component Unspecified --prefix "$scratch/elsewhere"
mv elsewhere prefix
prefix/bin/texc run "$root/examples/matmul.tx" --check
[[ $(prefix/bin/texc bench "$root/examples/matmul.tx" --vs naive --time 0.01 --csv) == *,naive,ok,* ]]
manual=prefix/share/man/man1/texc.1
[[ $(grep -c '^.SH TEXC ' $manual) == $(prefix/bin/texc --help | grep -c '^  texc ') ]]
[[ $(grep '^[.]' $manual | grep -cvE '^[.](TH|SH|SS|PP|TP|B|EX|EE)\b') == 0 ]]

cp -r "$root/tests/install/consumer" .
cp consumer/main.c consumer/main.cpp
cmake -S consumer -B by_cmake -DCMAKE_PREFIX_PATH="$scratch/prefix"
cmake --build by_cmake

PKG_CONFIG_PATH=$(dirname "$(find "$scratch/prefix" -name texc.pc)")
export PKG_CONFIG_PATH
read -ra flags <<<"$(pkg-config --cflags --libs texc) -Wl,-rpath,$(pkg-config --variable=libdir texc)"
mkdir by_pkg_config
cc -std=c11 -Wall -Wextra -Wpedantic -Werror consumer/main.c "${flags[@]}" -o by_pkg_config/from_c
c++ -std=c++11 -Wall -Wextra -Wpedantic -Werror consumer/main.cpp "${flags[@]}" -o by_pkg_config/from_cpp

for program in by_{cmake,pkg_config}/from_{c,cpp}; do
    [[ $("$program") == "texc $(pkg-config --modversion texc): 2 4 6" ]]
    [[ $(ldd "$program") == *"libtexc.so.0 => $scratch/prefix/"* ]]
done
