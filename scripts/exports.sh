#!/bin/sh
# exports.sh LIBRARY: prints the symbols that a shared library exports.
nm --dynamic --defined-only --format=just-symbols "$1" | LC_ALL=C sort
