#!/usr/bin/env bash
# man_page.sh TEXC OUTPUT: writes the man page from the command's help, so the two cannot differ.
set -euo pipefail
texc=$1

# A help text in roff: an indented line is a list item or an example, and "word:" is a heading.
# A wrapped line begins with \&, since roff would take one such as ".so" for a request.
roff() {
    "$texc" "$@" --help | sed -E '
        s/\\/\\e/g; s/-/\\-/g
        s/^usage: (.*)/.B \1/
        s/^$/.PP/
        s/^([a-z])([a-z]+):$/.SS \u\1\2/
        s/^  (texc .*)/.EX\n\1\n.EE/
        s/^  (\\-[^ ]+ [^ ]+)$/.TP\n.B \1/
        s/^  ([a-z]+) +([A-Z])/.TP\n.B \1\n\2/
        s/^  ([^ ]+( [^ ]+)?) +/.TP\n.B \1\n/
        s/^ +/\\\&/'
}

{
    echo ".TH TEXC 1 \"\" \"$("$texc" --version)\""
    printf '%s\n' '.SH NAME' 'texc \- a tensor-expression compiler' '.SH DESCRIPTION'
    roff
    for command in $("$texc" --help | sed -nE 's/^  ([a-z]+) +[A-Z].*/\1/p'); do
        echo ".SH TEXC ${command^^}"
        roff "$command"
    done
} >"$2.new"
mv "$2.new" "$2"
