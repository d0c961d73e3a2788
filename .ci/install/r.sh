# shellcheck shell=bash
# R, and what R CMD check and lintr need. pandoc renders the vignette.
apt_install r-base-core r-cran-bit64 r-cran-data.table r-cran-kernlab r-cran-knitr r-cran-lintr r-cran-nlme \
    r-cran-matrix r-cran-rmarkdown r-cran-testthat r-cran-tibble r-cran-dplyr r-cran-codetools r-cran-survival pandoc
apt_install r-bioc-singlecellexperiment r-cran-seuratobject r-bioc-phyloseq
apt_install r-cran-generics r-cran-ggplot2 r-cran-vegan
export LANG=C.UTF-8
