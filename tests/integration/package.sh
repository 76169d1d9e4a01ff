#!/usr/bin/env bash
# Installs from the Debian packages, a `meson dist` archive and a clone, and compiles with each.
# Usage: package.sh SOURCE_FOLDER CUDA_FOLDERS, after ./dev package
set -euo pipefail
source=$1
PATH=$PATH:${2%%,*}/bin # for a host whose only nvcc is the fetched one
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

compile_with() ( # PREFIX
	export HOME=$work/home-$RANDOM PATH=$1/bin:$PATH
	export XDG_RUNTIME_DIR=$HOME XDG_CACHE_HOME=$HOME JITD_SOCKET=$HOME/jitd/jitd.sock JITD_STRICT=1
	jitd --on-demand
	trap 'jitctl stop' EXIT
	cp "$source/tests/data/saxpy.cu" .
	for expected in miss hit; do
		jitctl compile saxpy.cu --arch sm_90 -o saxpy.cubin | grep "($expected"
		jitctl run sh -c 'nvcc -cubin saxpy.cu'
	done
	jitctl stats --json | jq -e '.hits == 2'
)

for package in "$source"/build/packages/*.deb; do
	dpkg-deb -x "$package" packages
done
compile_with "$work/packages/usr"

git clone -q "file://$source" clone
meson setup clone/build clone -Dcuda="$2" -Dtests=disabled --prefix "$work/from clone" >/dev/null
meson dist -C clone/build --no-tests >/dev/null
tar -xf clone/build/meson-dist/jitd-*.tar.xz
meson setup archive-build jitd-[0-9]* -Dcuda="$2" -Dtests=disabled --prefix "$work/from-archive" >/dev/null
meson install -C archive-build --quiet >/dev/null
meson install -C clone/build --quiet >/dev/null
rm -rf clone jitd-[0-9]* archive-build
mv "from clone" moved
compile_with "$work/from-archive"
compile_with "$work/moved"
echo "all three installations work"
