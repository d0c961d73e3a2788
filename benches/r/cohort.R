# Times a whole analysis from R on 50 bags of 100,000 clustered cells: Rscript cohort.R FEATURES [STEP...]
# Half the bags hold a rare population, 0.1% of their cells. The shares of the ten clusters vary between bags.
library(distkern)

arguments <- commandArgs(TRUE)
width <- as.integer(arguments[1])
steps <- if (length(arguments) > 1) arguments[-1] else c("fit", "cross_validate", "share", "explain")
count <- 50
size <- 1e5
rare <- seq_len(size / 1000)

set.seed(1)
centres <- matrix(rnorm(10 * width, sd = 2), 10)
case <- seq_len(count) %% 2 == 0
make_bag <- function(is_case) {
  cells <- centres[sample.int(10, size, TRUE, rgamma(10, 5)), ] + rnorm(size * width)
  if (is_case) {
    cells[rare, ] <- rnorm(length(rare) * width, sd = 0.3)
    cells[rare, 1:3] <- cells[rare, 1:3] + 3
  }
  cells
}
matrices <- lapply(case, make_bag)

timed <- function(step, code, note = function(value) "") {
  set.seed(1)
  seconds <- system.time(value <- code)
  cat(sprintf("%-32s %6.1f s (%5.1f s of CPU)  %s\n", step, seconds[["elapsed"]], sum(seconds[1:2]), note(value)))
  invisible(value)
}
validation_note <- function(result) {
  sprintf("AUC %.3f; bag means %.3f", result$measures["auc", "estimate"], result$measures["auc", "baseline"])
}
ranking_note <- function(scores) {
  ranks <- rank(scores[size + seq_len(size), "TRUE"])[rare]
  sprintf("AUC of the rare cells in one training bag %.3f", mean(ranks - rank(ranks)) / (size - length(rare)))
}

info <- distkern_info()
cat(sprintf("%d bags x %d cells x %d features; %s, %d threads\n", count, size, width, info$instruction_set,
            info$threads))
x <- timed("as_bags", as_bags(matrices))
rm(matrices)
if (any(c("fit", "explain") %in% steps)) {
  model <- timed("fit_model", fit_model(x, case), function(model) {
    sprintf("%d landmarks, %.2f MB saved", summary(model)$landmarks, length(serialize(model, NULL)) / 1e6)
  })
}
if ("cross_validate" %in% steps) {
  timed("cross_validate", cross_validate(x, case), validation_note)
}
if ("share" %in% steps) {
  timed("cross_validate, share = TRUE", cross_validate(x, case, share = TRUE), validation_note)
}
if ("explain" %in% steps) {
  timed("explain, all cells", explain(model, x), ranking_note)
}
