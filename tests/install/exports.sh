#!/usr/bin/env bash
# exports.sh BUILD_FOLDER: the library exports the listed symbols and no others.
source "$(dirname "$0")/common.sh"

if ! "$root/scripts/exports.sh" "$subject/libtexc.so" | diff -u "$root/api/exports.txt" -; then
    echo "A released symbol may never go. To list new ones, run ./dev symbols" >&2
    exit 1
fi
