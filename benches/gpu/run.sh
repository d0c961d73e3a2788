#!/bin/sh
# Checks and times distkern on this machine's GPU.
#
#   run.sh                      every stage
#   run.sh tests                the test suites, on the GPU
#   run.sh sanitize             the kernels' tests under compute-sanitizer
#   run.sh bench [ARGUMENTS]    timings beside PyTorch, KeOps and Triton; --help lists the arguments
set -u
here=$(cd "$(dirname "$0")" && pwd)
export DISTKERN_TEST_DEVICE=cuda
export LD_LIBRARY_PATH="$here/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
export PYTHONPATH="$here/keops${PYTHONPATH:+:$PYTHONPATH}"
export KEOPS_VERBOSE=0 PYKEOPS_VERBOSE=0
failures=""
programs=$(mktemp -d) && trap 'rm -rf "$programs"' EXIT && tar -xzf "$here/tests.tar.gz" -C "$programs" || exit 2

# A failure is noted and the rest goes on, since time on a GPU is dear.
step() {
    echo "== $*"
    "$@" || failures="$failures
  $*"
}

tests() {
    step "$programs/conformance"
    step "$programs/gpu" --include-ignored
    step "$programs/distkern" encoder::
    step "$programs/host"
    for suite in counts comparisons landmarks model; do step "$programs/$suite"; done
}

sanitize() {
    for tool in memcheck racecheck; do
        set -- compute-sanitizer --tool $tool --error-exitcode 1
        step "$@" "$programs/conformance" --test-threads 1
        step "$@" "$programs/gpu" --include-ignored --test-threads 1 --skip many_blocks --skip long_sums
    done
}

bench() {
    step "${PYTHON:-python3}" "$here/python/gpu_compare.py" "$here/lib/libdistkern.so" "$@"
}

case ${1:-all} in
all) tests; sanitize; bench ;;
tests | sanitize | bench) "$@" ;;
*) sed -n '2,7s/^# \{0,1\}//p' "$0" >&2; exit 2 ;;
esac
[ -z "$failures" ] || { echo "failed:$failures"; exit 1; }
echo "passed"
