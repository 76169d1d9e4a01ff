#!/usr/bin/env bash
# Makes a library that is called libcuda.so.1 and has the driver's functions that a source uses.
# Usage: stub.sh OUTPUT COMPILER FLAG... SOURCE
set -euo pipefail
output=$1
"${@:2}" -c -o "$output.o"
nm -u "$output.o" | awk '$2 ~ /^cu[A-Z]/ { print "void " $2 "(void) {}" }' |
	"$2" -shared -fPIC -Wl,-soname,libcuda.so.1 -x c - -o "$output"
rm "$output.o"
