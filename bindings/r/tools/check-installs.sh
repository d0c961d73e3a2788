#!/bin/sh
# check-installs.sh TARBALL REPOSITORY: installs from each as a user would, and runs the main job.
set -eu
job=$(cd "$(dirname "$0")" && pwd)/check-job.R
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p from-tarball from-git repository/src/contrib
: >repository/src/contrib/PACKAGES

R CMD INSTALL --library=from-tarball "$1"
Rscript "$job" from-tarball

R_LIBS=$work/from-git Rscript -e 'where <- paste0("file://", commandArgs(TRUE))' \
    -e 'remotes::install_git(where[1], subdir = "bindings/r", repos = where[2], force = TRUE)' \
    "$2" "$work/repository"
Rscript "$job" from-git
