#!/usr/bin/env bash
# Packs the built programs, their libraries and the test data into one file that runs itself.
# Usage: pack.sh BUILD_FOLDER [PTX_FOLDER]
set -euo pipefail
build=$1
pack=$build/jitd-pack.run
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

mkdir -p "$work/tests" "$work/lib"
cp "$build"/{jitd,jitctl,jitd-worker,jitd-loader,jitd-nvcc,jitd-ptxas} "$build"/libjitd-{preload,nvrtc,trace}.so "$work"
cp -L "$build/libjitd.so.0" "$work"
cp "$build"/tests/{gpu-load,gpu-driver,gpu-frameworks,example-launch,jitd-bench,plain-nvrtc,plain-link} "$(command -v ccache)" "$(command -v sccache)" "$(command -v redis-server)" "$(command -v redis-cli)" "$work/tests"
programs=("$work"/jit* "$work"/libjitd* "$work"/tests/*)
strip "${programs[@]}"
cp -rL "$build/tests/data" "$work/tests"
if (($# > 1)); then
	cp "$2"/*.ptx "$work/tests/data"
	chmod -R u+w "$work/tests/data"
fi

# The C library is the machine's own, and so is CUDA.
ldd "${programs[@]}" | awk '$3 ~ /^\// && $1 !~ /^lib(c|m|dl|pthread|rt|jitd|cuda|nvrtc|nvJitLink|stdc\+\+|gcc_s)\.so/ { print $3 }' |
	sort -u | xargs cp -L -t "$work/lib"

cat >"$pack" <<'END'
#!/bin/sh
# Usage: sh jitd-pack.run [test | bench [ARG...] | exec COMMAND...]    (default: test, then bench)
set -eu
pack=$(mktemp -d)
trap 'rm -rf "$pack"' EXIT
sed '1,/^exit # archive/d' "$0" | tar -xJ -C "$pack"
export LD_LIBRARY_PATH="$pack/lib:$pack:${CUDA_HOME:-/usr/local/cuda}/lib64${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
export PATH="$pack:$pack/tests:$PATH:${CUDA_HOME:-/usr/local/cuda}/bin"
run_tests() {
	status=0
	for each in gpu-load gpu-driver gpu-frameworks; do $each || status=$?; done
	return $status
}
case ${1:-all} in
test) run_tests ;;
bench) shift && jitd-bench "$@" ;;
exec) shift && "$@" ;;
*) run_tests && jitd-bench ;;
esac
exit # archive
END
tar -C "$work" -c . | xz -T0 -3 >>"$pack"
echo "Copy $pack ($(du -h "$pack" | cut -f1)) to the GPU machine, and there run: sh jitd-pack.run"
