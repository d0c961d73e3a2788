# A long table with interleaved rows. Cases are shifted in `a`, and `score` follows the shift.
make_cells <- function(bags = 12, size = 15) {
  set.seed(1)
  bag <- sample(rep(seq_len(bags), size))
  case <- bag %% 2 == 0
  data.frame(
    id = sprintf("p%02d", bag), a = rnorm(length(bag), 4 * case), b = rnorm(length(bag)),
    status = ifelse(case, "case", "control"), score = 4 * case + bag / 10
  )
}

cells <- make_cells()
patients <- unique(cells[c("id", "status", "score")])
status <- stats::setNames(factor(patients$status), patients$id)
score <- stats::setNames(patients$score, patients$id)
bags <- as_bags(cells, "id", features = c("a", "b"))
matrices <- lapply(split(cells[c("a", "b")], cells$id)[patients$id], as.matrix)
unit <- gaussian_kernel(1)

naive_gram <- function(x, y = x, bandwidth = 1) {
  pair <- function(a, b) {
    squared <- as.matrix(stats::dist(rbind(a, b)))[seq_len(nrow(a)), nrow(a) + seq_len(nrow(b))]^2
    mean(exp(-squared / (2 * bandwidth^2)))
  }
  sapply(y, function(b) sapply(x, pair, b))
}

expect_same_bags <- function(x, expected = bags) {
  testthat::expect_identical(as.list(x), as.list(expected))
}

# Runs `job` on the other arguments in a new R process, which has not attached the package.
in_new_process <- function(job, ...) {
  files <- tempfile(c("job", "result"))
  on.exit(unlink(files))
  environment(job) <- globalenv()
  saveRDS(list(job, list(...)), files[1])
  script <- "f <- commandArgs(TRUE); job <- readRDS(f[1]); saveRDS(do.call(job[[1]], job[[2]]), f[2])"
  # Windows has no way to set a variable for one command.
  before <- Sys.getenv(c("R_LIBS", "R_TESTS"))
  on.exit(do.call(Sys.setenv, as.list(before)), add = TRUE)
  Sys.setenv(R_LIBS = paste(.libPaths(), collapse = .Platform$path.sep), R_TESTS = "")
  system2(file.path(R.home("bin"), "Rscript"), shQuote(c("-e", script, files)))
  readRDS(files[2])
}

seeded <- function(code, state = 1) {
  set.seed(state)
  code
}

with_progress <- function(progress, code) {
  old <- options(distkern.progress = progress)
  on.exit(options(old))
  code
}

interrupted <- function(code) {
  testthat::skip_on_os("windows")
  # A process that was started in the background may ignore the signal, and `code` would then never end.
  is_deaf <- tryCatch(tools::pskill(Sys.getpid(), tools::SIGINT) && is.null(Sys.sleep(1)),
                      interrupt = function(condition) FALSE)
  testthat::skip_if(is_deaf, "this process ignores interrupts")
  system(paste("(sleep 0.3; kill -INT", Sys.getpid(), ")"), wait = FALSE)
  tryCatch(code, interrupt = function(condition) "interrupted")
}

# Bags that all come from one distribution.
noise <- seeded(as_bags(matrix(rnorm(24 * 20 * 2), ncol = 2), bag = rep(sprintf("n%02d", 1:24), 20)))
people <- data.frame(id = names(noise), age = 20 + 2 * 1:24, site = c("north", "south"), family = rep(1:8, each = 3))

expect_contract <- function(x, bandwidth = 1) {
  expected <- as.matrix(naive_gram(x, bandwidth = bandwidth))
  testthat::expect_lte(max(abs(gram(x, kernel = gaussian_kernel(bandwidth)) - expected)), 2e-6 * max(expected))
}

# For a warning that is beside a test's point. Any other still shows.
ignoring <- function(pattern, code) {
  withCallingHandlers(code, distkern_warning = function(warning) {
    if (grepl(pattern, conditionMessage(warning))) invokeRestart("muffleWarning")
  })
}
