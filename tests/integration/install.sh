#!/usr/bin/env bash
# Installs into a new folder, and builds and runs the example with pkg-config and with CMake.
# Usage: install.sh SOURCE_FOLDER BUILD_FOLDER
set -euo pipefail
source=$1
work=$(mktemp -d)
export HOME=$work XDG_RUNTIME_DIR=$work XDG_CACHE_HOME=$work XDG_CONFIG_HOME=$work
unset JITD_SOCKET
own_socket=$work/jitd/jitd.sock
trap '"$2/jitctl" --socket "$own_socket" stop || true; rm -rf "$work"' EXIT
cd "$work"

meson install -C "$2" --no-rebuild --quiet --destdir "$work/root"
library=$(find "$work/root" -name libjitd.so -printf '%h')
prefix=$(dirname "$(find "$work/root" -name include)")

# systemd has nothing to say against the units.
mkdir units user-units
sed "s|ExecStart=|&$work/root|" "$prefix/lib/systemd/system/jitd.service" >units/jitd.service
sed "s|ExecStart=|&$work/root|" "$prefix/lib/systemd/user/jitd.service" >user-units/jitd.service
cp "$prefix/lib/systemd/system/jitd.socket" units
cp "$prefix/lib/systemd/user/jitd.socket" user-units
for page in jitctl.1:--require-hit libjitd.3:jitd_run_job jitd.conf.5:farm.url jitd-protocol.7:JSON-RPC jitd.8:Landlock; do
	name=${page%:*}
	MANWIDTH=200 man -l "$prefix/share/man/man${name##*.}/$name" >shown
	grep -qe "${page#*:}" shown
done
systemd-analyze verify --man=no units/* 2>&1 | awk '/jitd/ { print; bad = 1 } END { exit bad }'
systemd-analyze verify --man=no --user user-units/* 2>&1 | awk '/jitd/ { print; bad = 1 } END { exit bad }'
systemd-analyze security --offline=yes --threshold=25 units/jitd.service | tail -1
systemd-sysusers --root "$work/root" --dry-run "$prefix/lib/sysusers.d/jitd.conf" 2>&1 | grep "user 'jitd'"

# The library exports what its header declares, and needs nothing heavy.
diff <(nm -D --defined-only "$library/libjitd.so" | awk '$2 == "T" { sub(/@.*/, "", $3); print $3 }' | sort) \
	<(sed '/^typedef/d' "$prefix"/include/jitd*.h | grep -oP '^[a-zC].*\b\Kjitd_\w+(?=\()' | sort)
diff <(objdump -p "$library/libjitd.so" | awk '$1 == "NEEDED" { sub(/\.so.*/, "", $2); print $2 }' | sort) \
	<(printf '%s\n' libc libjansson libnettle)
echo 'jitd_request request = JITD_REQUEST_INIT;' |
	c++ -fsyntax-only -Wall -Wextra -Werror -include "$prefix/include/jitd.h" -x c++ -
# A caller's own code may be older C.
echo 'struct jitd_request request = JITD_REQUEST_INIT;' |
	cc -std=c99 -pedantic -fsyntax-only -Wall -Wextra -Werror -include "$prefix/include/jitd.h" -x c -

read -ra flags < <(PKG_CONFIG_PATH=$library/pkgconfig PKG_CONFIG_SYSROOT_DIR=$work/root \
	PKG_CONFIG_ALLOW_SYSTEM_CFLAGS=1 PKG_CONFIG_ALLOW_SYSTEM_LIBS=1 pkg-config --cflags --libs jitd)
cc -Wall -Wextra -Werror "$source/docs/examples/compile.c" "${flags[@]}" -o example
LD_LIBRARY_PATH=$library ./example | grep 'answer: .* registers'

# Each build system puts a fatbin into a program, and builds it again when a header changes.
cp -r "$source/docs/examples" "my examples"
cmake -S "my examples" -B with-cmake -DCMAKE_PREFIX_PATH="$prefix" >/dev/null
PATH=$prefix/bin:$PATH PKG_CONFIG_PATH=$library/pkgconfig PKG_CONFIG_SYSROOT_DIR=$work/root \
	meson setup with-meson "my examples" >/dev/null
for factor in 3 77; do
	echo "#define FACTOR $factor" >"my examples/kernels/factor.h"
	cmake --build with-cmake >/dev/null
	ninja -C with-meson >/dev/null
	for system in cmake meson; do
		"with-$system/embedded" >scale.fatbin
		cuobjdump -ptx scale.fatbin | grep "mul.*, $factor;"
	done
done
with-cmake/compile | grep 'from the cache'

for expected in miss hit; do
	python3 "my examples/client.py" "$own_socket" "$source/tests/data/saxpy.cu" sm_86 out.cubin | grep "$expected"
done
cuobjdump -sass out.cubin | grep 'Function : saxpy'
"$prefix/bin/jitctl" compile "$source/tests/data/saxpy.ptx" | grep 'saxpy: 10 registers'
echo "1 passed, 0 failed, 0 skipped"
