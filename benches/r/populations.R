# Plants a population in a real cohort and gates it, then counts findings under shuffled labels.
# Rscript benches/r/populations.R FOLDER COFACTOR [RUNS], for a folder as in docs/evaluating.md.
library(distkern)

arguments <- commandArgs(TRUE)
cells <- read.csv(file.path(arguments[1L], "points.csv"), check.names = FALSE)
labels <- with(read.csv(file.path(arguments[1L], "labels.csv")), setNames(label, bag))
cofactor <- as.numeric(arguments[2L])
runs <- if (length(arguments) > 2L) as.integer(arguments[3L]) else 200L
shuffled <- function() setNames(sample(labels), names(labels))

# Each takes a marker's asinh values and the rows to change, and gives their new values.
plantings <- list(
  `raised by 3 SD` = function(values, rows) values[rows] + 3 * sd(values),
  `at the 99th percentile` = function(values, rows) rnorm(length(rows), quantile(values, 0.99), sd(values) / 4)
)

# One cell in 100 of each bag of one class is changed. The labels are shuffled first, so nothing else differs.
planted_f1 <- function(planting, markers) {
  y <- shuffled()
  cases <- split(seq_len(nrow(cells)), cells$bag)[names(y)[y == min(y)]]
  rows <- unlist(lapply(cases, function(own) own[sample.int(length(own), round(length(own) / 100))]))
  for (marker in sample(setdiff(names(cells), "bag"), markers)) {
    cells[rows, marker] <- cofactor * sinh(planting(asinh(cells[[marker]] / cofactor), rows))
  }
  x <- as_bags(cells, bag = "bag")
  gated <- which(as.integer(predict(find_populations(x, y, permutations = 39), x)) == 1L)
  2 * sum(gated %in% rows) / (length(gated) + length(rows))
}

set.seed(1)
for (name in names(plantings)) {
  for (markers in 2:4) {
    f1 <- replicate(10L, planted_f1(plantings[[name]], markers))
    cat(sprintf("%d markers %s: median F1 %.2f, least %.2f, %d of 10 reach 0.8\n", markers, name, median(f1), min(f1),
                sum(f1 >= 0.8)))
  }
}
x <- as_bags(cells, bag = "bag")
finds <- replicate(runs, nrow(as.data.frame(find_populations(x, shuffled(), permutations = 39))) > 0L)
cat(sprintf("Shuffled labels: %d of %d runs find anything\n", sum(finds), runs))
