#!/bin/sh
# Wraps rustc, and has only distkern itself report its coverage: its dependencies would slow and distract the fuzzer.
[ "$CARGO_CRATE_NAME" = distkern ] || exec "$@"
exec "$@" -Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=3 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters -Cllvm-args=-sanitizer-coverage-pc-table
