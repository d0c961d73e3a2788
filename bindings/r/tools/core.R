# Rscript tools/core.R [CHECKOUT], in the package's folder: copies the Rust source into tools/core.
# R CMD build sees only this folder, so a package from a git URL may have to fetch the rest of its commit.

is_checkout <- function(folder) {
  all(file.exists(file.path(folder, c("Cargo.toml", "include/distkern.h"))))
}

copy_core <- function(checkout) {
  inside <- function(folder, ...) file.path(folder, list.files(file.path(checkout, folder), ..., recursive = TRUE))
  files <- c("Cargo.lock", "Cargo.toml", inside("include"), inside("kernels", "[.](inc|ptx)$"), inside("src"))
  copies <- file.path("tools/core", files)
  unlink("tools/core", recursive = TRUE)
  for (folder in unique(dirname(copies))) dir.create(folder, showWarnings = FALSE, recursive = TRUE)
  stopifnot(file.copy(file.path(checkout, files), copies))
}

fetch_commit <- function(url, commit) {
  message("Fetching the Rust source of commit ", commit)
  folder <- tempfile()
  dir.create(folder)
  git <- function(...) system2("git", shQuote(c("-C", folder, ...))) == 0L
  if (git("init", "--quiet") && git("fetch", "--quiet", "--depth=1", "--", url, commit)) {
    git("checkout", "--quiet", "FETCH_HEAD")
  }
  folder
}

# remotes records where the package came from.
origin <- function() {
  about <- as.list(read.dcf("DESCRIPTION")[1L, ])
  url <- about$RemoteUrl
  if (identical(about$RemoteType, "local")) {
    return(file.path(paste(c(url, about$RemoteSubdir), collapse = "/"), "../.."))
  }
  if (is.null(url) && !is.null(about$RemoteRepo)) {
    host <- sub("^(https://)?(api[.])?([^/]+).*", "\\3", about$RemoteHost)
    url <- sprintf("https://%s/%s/%s.git", host, about$RemoteUsername, about$RemoteRepo)
  }
  if (!is.null(url) && !is.null(about$RemoteSha)) {
    fetch_commit(if (dir.exists(url)) normalizePath(url) else url, about$RemoteSha)
  }
}

checkout <- Find(is_checkout, c(commandArgs(TRUE), "../.."))
if (is.null(checkout)) {
  checkout <- Find(is_checkout, origin())
}
if (is.null(checkout)) {
  stop("this copy of the package lacks its Rust source. In a checkout, run `R CMD INSTALL bindings/r`, or make a ",
       "tarball with `make r-tarball`. From a git URL, use remotes with git or pkgbuild installed.", call. = FALSE)
}
copy_core(checkout)
