#!/usr/bin/env bash
# dist.sh GLIBC_ROOT R_TARBALL JULIA_REGISTRY: uses the archives and wheels of target/dist as a user with no Rust would.
set -euo pipefail
checkout=$PWD old_glibc=$1 r_tarball=$2 julia_registry=$3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
for archive in target/dist/*.tar.gz; do tar -xzf "$archive" -C "$work"; done
linux=$work/x86_64-unknown-linux-gnu

# link TARGET ZIG_TARGET LIBRARY...: the demo, for another machine.
link() {
    python -m ziglang cc -target "$2" -I"$work/$1/include" examples/c/demo.c -o "$work/$1/demo" -L"$work/$1" "${@:3}" -lm
    echo "linked the demo for $1 with ${*:3}"
}

link x86_64-unknown-linux-gnu x86_64-linux-gnu.2.17 -ldistkern
"$old_glibc/lib64/ld-linux-x86-64.so.2" --library-path "$old_glibc/lib64:$linux" "$linux/demo" "$work/model"
link aarch64-unknown-linux-gnu aarch64-linux-gnu.2.17 -ldistkern
qemu-aarch64 -L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH="$work/aarch64-unknown-linux-gnu" \
    "$work/aarch64-unknown-linux-gnu/demo" "$work/model"
for processor in aarch64 x86_64; do
    link $processor-apple-darwin $processor-macos -ldistkern
    link $processor-apple-darwin $processor-macos "$work/$processor-apple-darwin/libdistkern.a"
done

# The packages also look for cargo in the home folder.
mkdir "$work/home"
export HOME=$work/home PATH=/usr/bin:/bin
unset CARGO_HOME DISTKERN_LIBRARY
! command -v cargo || { echo "This test needs a PATH without cargo." >&2; exit 1; }

"$TEST_PYTHON" -m pip install --quiet --root-user-action=ignore --no-index --no-deps --target "$work/site" \
    target/dist/distkern-*manylinux*_x86_64.whl
(cd "$work" && PYTHONPATH=site "$TEST_PYTHON" "$checkout/bindings/python/tests/main_job.py" site)
DISTKERN_STATIC_LIBRARY=$linux/libdistkern.a sh bindings/r/tools/check-installs.sh "$r_tarball" "$checkout"
bindings/julia/test/install.sh prebuilt "$julia_registry" "$linux/libdistkern.so"
