#!/bin/sh
# Checks and times distkern on this machine's GPU. A stage ends within STAGE_SECONDS, which is 540 unless set.
#
#   run.sh check                the conformance suite and the GPU's own tests, then the two stages that follow
#   run.sh time [ARGUMENTS]     distkern's Grams and training step
#   run.sh sizes [ARGUMENTS]    small calls and large fits, beside the CPU
#   run.sh peers [ARGUMENTS]    timings beside Triton, KeOps and PyTorch
#   run.sh suites               the kernels' tests under compute-sanitizer, then the other suites
#   run.sh profile TEXT         Nsight Compute on the pair kernels of the case that TEXT names, such as step
#   run.sh rehearse             every timing at a tiny size, which needs no GPU but the emulator
#
# --help lists a stage's arguments.
set -u
here=$(cd "$(dirname "$0")" && pwd)
python=${PYTHON:-python3}
version=$("$python" -c 'import sys; print("%d.%d" % sys.version_info[:2])')
export DISTKERN_TEST_DEVICE=cuda
export LD_LIBRARY_PATH="$here/python/distkern/_native${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
export PYTHONPATH="$here/packages/any:$here/packages/$version${PYTHONPATH:+:$PYTHONPATH}"
export PYTHONUNBUFFERED=1 KEOPS_VERBOSE=0 PYKEOPS_VERBOSE=0
deadline=$(($(date +%s) + ${STAGE_SECONDS:-540}))
failures=""

# step SECONDS COMMAND...  A failure is noted and the rest goes on, since time on a GPU is dear.
step() {
    limit=$1 && shift
    start=$(date +%s)
    [ "$limit" -le $((deadline - start)) ] || limit=$((deadline - start))
    echo "== $*"
    if [ "$limit" -gt 0 ]; then timeout --kill-after=5 "$limit" "$@"; else (exit 124); fi
    status=$?
    echo "== $(($(date +%s) - start)) s"
    case $status in
    0) ;;
    124) failures="$failures
  out of time: $*" ;;
    *) failures="$failures
  status $status: $*" ;;
    esac
}

suite() {
    limit=$1 program=$here/tests/$2 && shift 2
    step "$limit" "$program" --quiet "$@"
}

stage_time() { step 120 "$python" "$here/python/gpu_compare.py" "$@" --peers; }
stage_sizes() { step 240 "$python" "$here/python/gpu_sizes.py" "$@"; }
stage_peers() { step 540 "$python" "$here/python/gpu_compare.py" "$@"; }

stage_check() {
    suite 90 conformance
    suite 90 gpu --include-ignored
    suite 30 distkern encoder:: landmarks::
    step 60 "$here/tests/host"
    stage_time
    stage_sizes
}

stage_suites() {
    for tool in memcheck racecheck; do
        step 120 compute-sanitizer --tool $tool --error-exitcode 1 "$here/tests/gpu" --quiet --include-ignored \
            --test-threads 1 --skip many_blocks --skip long_sums
    done
    for name in landmarks counts comparisons model; do suite 90 $name; done
}

stage_profile() {
    step 120 ncu --clock-control none --kernel-name 'regex:^(gaussian|gram|gradient)_' --launch-count 4 \
        --section SpeedOfLight --section ComputeWorkloadAnalysis --section WarpStateStats --section Occupancy \
        "$python" "$here/python/gpu_compare.py" --only "$1" --peers
}

stage_rehearse() {
    stage_sizes --rehearse
    TRITON_INTERPRET=1 stage_peers --rehearse "$@"
}

case ${1:-} in
check | time | sizes | peers | suites | profile | rehearse) stage=$1 && shift && "stage_$stage" "$@" ;;
*) sed -n '2,12s/^# \{0,1\}//p' "$0" >&2; exit 2 ;;
esac
[ -z "$failures" ] || { echo "failed:$failures"; exit 1; }
echo "passed"
