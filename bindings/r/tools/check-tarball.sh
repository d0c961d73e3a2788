#!/bin/sh
# check-tarball.sh TARBALL DEPFILE: R CMD check, offline and outside the checkout. A warning fails it.
set -eu
tarball=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The check links a library that is already built, so ask cargo's record which files a cold build reads.
tar -tzf "$tarball" >"$work/contents"
for source in $(cut -d: -f2- "$2" | sed "s|$(pwd -P)/||g"); do
    source=$(echo "$source" | sed -e ':up' -e 's|[^/.][^/]*/\.\./||' -e 'tup')
    if ! grep -qxF "distkern/tools/core/$source" "$work/contents"; then
        echo "The R tarball lacks $source. Add it in bindings/r/tools/core.R." >&2
        exit 1
    fi
done

cd "$work"
mkdir -p repository/src/contrib
: >repository/src/contrib/PACKAGES
echo "options(repos = c(CRAN = 'file://$work/repository'))" >profile.R
R_PROFILE_USER=$work/profile.R _R_CHECK_TESTS_NLINES_=0 _R_CHECK_SYSTEM_CLOCK_=false \
    R CMD check --no-manual "$tarball"
grep '^\[ FAIL' distkern.Rcheck/tests/testthat.Rout | tail -n 1
! grep -q '^Status:.*\(WARNING\|ERROR\)' distkern.Rcheck/00check.log
