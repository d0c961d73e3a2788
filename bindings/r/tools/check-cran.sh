#!/bin/sh
# check-cran.sh TARBALL [OPTION...]: R CMD check --as-cran with the R on PATH, building the Rust source in the tarball.
set -eu
tarball=$1
shift
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p home repository/src/contrib
: >repository/src/contrib/PACKAGES
echo "options(repos = c(CRAN = 'file://$work/repository'))" >profile.R

fail() {
    echo "check-cran: $1" >&2
    exit 1
}

# In an empty home folder Cargo has no downloaded crates, and whatever is written shows.
PATH=$(rustc --print sysroot)/bin:$PATH
unset DISTKERN_STATIC_LIBRARY CARGO_HOME CARGO_BUILD_JOBS
HOME=$work/home R_PROFILE_USER=$work/profile.R _R_CHECK_TESTS_NLINES_=0 _R_CHECK_FORCE_SUGGESTS_=false \
    _R_CHECK_CRAN_INCOMING_REMOTE_=false _R_CHECK_SYSTEM_CLOCK_=false \
    R CMD check --as-cran "$@" "$tarball" || { cat distkern.Rcheck/00install.out; exit 1; }

grep -s '^\[ FAIL' distkern.Rcheck/tests/testthat.Rout | tail -n 1
grep '^using rustc' distkern.Rcheck/00install.out || fail "the log of the install lacks rustc's version"
! grep -q '^Status:.*\(WARNING\|ERROR\)' distkern.Rcheck/00check.log || fail "R CMD check gave a warning"
! grep -E 'Download|Updating' distkern.Rcheck/00install.out || fail "Cargo used the network"
[ -z "$(ls -A home)" ] || fail "the check wrote to the home folder: $(find home -mindepth 1)"

# R blames only the object files that are left after the link, so ask it about the whole shared library too.
# Rust's runtime calls abort as its last resort, and _exit only in a child process that failed to start.
Rscript -e 'found <- tools:::check_so_symbols("distkern.Rcheck/distkern/libs/distkern.so")' \
    -e 'others <- setdiff(found[, "ssname"], c("abort", "_exit"))' \
    -e 'if (length(others)) stop("the shared library calls ", toString(others))'
