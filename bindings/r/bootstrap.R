# pkgbuild runs this before R CMD build, while the rest of the repository is still in reach.
source("tools/core.R")
