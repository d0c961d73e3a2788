# Times the steps of a cohort study from R, each beside what an analyst would otherwise run there. Prints Markdown.
# The peers work on each bag's summaries, or on fixed clusters, so they do far less. Both sides start from matrices.
library(distkern)

cohort <- function(bags, size, width) {
  set.seed(1)
  centres <- matrix(rnorm(10 * width, sd = 2), 10)
  ill <- seq_len(bags) %% 2 == 0
  make <- function(is_ill) {
    centres[sample.int(10, size, TRUE, rgamma(10, 5 + c(5 * is_ill, numeric(9)))), ] + rnorm(size * width)
  }
  time <- rexp(bags, 1 + ill)
  list(cells = lapply(ill, make), ill = ill, batch = factor(runif(bags) < 0.3 + 0.4 * ill),
       survival = survival::Surv(pmin(time, 1), time < 1))
}

summaries <- function(cells) {
  t(sapply(cells, function(own) c(colMeans(own), apply(own, 2L, quantile, c(0.01, 0.25, 0.5, 0.75, 0.99)))))
}

cluster_tests <- function(it) {
  pooled <- do.call(rbind, it$cells)
  centres <- suppressWarnings(kmeans(pooled[sample.int(nrow(pooled), min(nrow(pooled), 10000L)), ], 100L))$centers
  nearest <- function(own) max.col(tcrossprod(cbind(own, 1), cbind(centres, -rowSums(centres^2) / 2)), "first")
  shares <- sapply(it$cells, function(own) tabulate(nearest(own), 100L) / nrow(own))
  p.adjust(apply(shares, 1L, function(own) wilcox.test(own ~ it$ill, exact = FALSE)$p.value))
}

# Each has its peer's name, distkern's call and the peer's.
steps <- list(
  `Cox model` = list(
    "summaries and `cv.glmnet`",
    function(it) fit_model(as_bags(it$cells), it$survival),
    function(it) glmnet::cv.glmnet(summaries(it$cells), it$survival, family = "cox", alpha = 0, nfolds = 5L)
  ),
  `adjusted test` = list(
    "summaries and `adonis2`",
    function(it) test_groups(as_bags(it$cells), it$ill, adjust = data.frame(batch = it$batch)),
    function(it) vegan::adonis2(dist(scale(summaries(it$cells))) ~ it$batch + it$ill, permutations = 999L)
  ),
  populations = list(
    "100 k-means clusters and Wilcoxon's test",
    function(it) find_populations(as_bags(it$cells), it$ill),
    cluster_tests
  ),
  outliers = list(
    "summaries and robust z-scores",
    function(it) outliers(as_bags(it$cells)),
    function(it) apply(summaries(it$cells), 2L, function(own) abs(own - median(own)) / mad(own))
  )
)

# The first run loads packages, so a quick step runs again.
seconds <- function(run, it) {
  first <- system.time(run(it))[["elapsed"]]
  if (first > 3) first else min(first, system.time(run(it))[["elapsed"]])
}

shapes <- list(c(40, 500, 8), c(400, 500, 12), c(50, 20000, 20))
cohorts <- lapply(shapes, function(shape) do.call(cohort, as.list(shape)))
row <- function(...) cat("|", paste(c(...), collapse = " | "), "|\n")
row("step", sapply(shapes, paste, collapse = " \u00d7 "), "peer")
row("---", rep("---:", length(shapes)), "---")
for (name in names(steps)) {
  cell <- function(it) {
    times <- vapply(steps[[name]][-1L], seconds, 0, it)
    sprintf("%.3g (%.1f\u00d7)", times[1L], times[2L] / times[1L])
  }
  row(name, sapply(cohorts, cell), steps[[name]][[1L]])
}
