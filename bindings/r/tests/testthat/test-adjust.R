# The label follows the batch, which shifts the first feature. The label itself shifts the second by `effect`.
make_batches <- function(effect, count = 60, seed = 1) {
  set.seed(seed)
  batch <- rep(c("one", "two"), each = count / 2)
  table <- data.frame(id = paste0("b", seq_len(count)), batch = batch, age = rnorm(count),
                      y = runif(count) < ifelse(batch == "two", 0.8, 0.2))
  shift <- function(bag) c(2 * (batch[bag] == "two"), effect * table$y[bag], 0)
  points <- lapply(seq_len(count), function(bag) t(shift(bag) + matrix(rnorm(90), 3)))
  list(x = as_bags(stats::setNames(points, table$id)), table = table, y = stats::setNames(table$y, table$id))
}

test_that("`adjust` takes columns of the labels' table, a table of its own or a vector", {
  cohort <- make_batches(0)
  table <- cohort$table
  expect_lt(test_groups(cohort$x, cohort$y, seed = 1)$p.value, 0.01)
  test <- test_groups(cohort$x, table[c("id", "y", "batch")], bag = "id", adjust = "batch", seed = 1)
  expect_gt(test$p.value, 0.05)
  expect_output(print(test), "adjusted for batch.*omega_squared")
  same <- function(adjust) expect_equal(test_groups(cohort$x, cohort$y, adjust = adjust, seed = 1)$null, test$null)
  same(data.frame(batch = table$batch, row.names = table$id)[60:1, , drop = FALSE])
  same(rev(stats::setNames(table$batch, table$id)))
  expect_error(test_groups(cohort$x, cohort$y, adjust = "batch"), "there is none")
  expect_error(fit_model(cohort$x, table, bag = "id", outcome = "y", adjust = "y"), "cannot be adjusted for")

  batch <- stats::setNames(table$batch == "two", table$id)
  expect_gt(abs(cor(map_bags(cohort$x)$coordinates[, 1], batch)), 0.9)
  expect_lt(max(abs(cor(map_bags(cohort$x, adjust = batch)$coordinates, batch))), 1e-6)
})

test_that("an adjusted model ignores the batch, and predicts without it", {
  cohort <- make_batches(0.7)
  new <- make_batches(0, 200, seed = 2)
  follows_batch <- function(...) {
    model <- fit_model(cohort$x, cohort$table, bag = "id", outcome = "y", seed = 1, ...)
    diff(tapply(predict(model, new$x, type = "prob")[, "TRUE"], new$table$batch, mean))
  }
  expect_lt(abs(follows_batch(adjust = "batch")), 0.08)
  result <- cross_validate(cohort$x, cohort$table, bag = "id", outcome = "y", adjust = c("batch", "age"), seed = 1)
  expect_gt(result$measures["auc", 1], 0.9)
})

test_that("effect sizes and p-values agree with adonis2()", {
  skip_if_not_installed("vegan")
  cohort <- make_batches(0.15, 40)
  table <- transform(cohort$table, sex = c("f", "m", "m", "f"), pair = factor(rep(1:20, 2)), after = batch == "two")
  between <- gram(cohort$x, kernel = gaussian_kernel(2))
  apart <- distances(cohort$x, kernel = gaussian_kernel(2))
  test <- function(...) {
    test_groups(between, table, bag = "id", method = "precomputed", permutations = 1999, seed = 1, ...)
  }
  agree <- function(ours, theirs) {
    expect_equal(as.matrix(ours$terms[c(1:3, 5)]), as.matrix(theirs[1:4]), tolerance = 1e-4, ignore_attr = TRUE)
  }
  ours <- test(outcome = "y", adjust = c("batch", "sex"))
  shuffles <- permute::how(blocks = interaction(table$batch, table$sex), nperm = 1999)
  theirs <- seeded(vegan::adonis2(apart ~ batch + sex + y, table, by = "margin", permutations = shuffles))
  agree(ours, theirs)
  expect_lt(abs(ours$p.value - theirs["y", "Pr(>F)"]), 0.06)
  in_turn <- vegan::adonis2(apart ~ pair + after, table, by = "terms", permutations = 0)
  agree(test(outcome = "after", groups = "pair"), in_turn)
})

test_that("the outcome and `adjust` may be columns of an experiment's own table", {
  skip_if_not_installed("SingleCellExperiment")
  cohort <- make_batches(0)
  cells <- cohort$table[rep(1:60, each = 30), ]
  sce <- SingleCellExperiment::SingleCellExperiment(list(logcounts = t(as.matrix(cohort$x))), colData = cells)
  x <- as_bags(sce, bag = "id")
  expected <- test_groups(cohort$x, cohort$table, bag = "id", outcome = "y", adjust = "batch", seed = 1)
  expect_equal(test_groups(x, "y", adjust = "batch", seed = 1)$terms, expected$terms)
  expect_output(print(map_bags(x, adjust = "batch")), "Adjusted for: \"batch\"")
})

test_that("values without ids follow the rows of the labels' table", {
  cohort <- make_batches(0, 24)
  table <- `rownames<-`(cohort$table[24:1, ], cohort$table$id)
  terms <- function(y, ...) test_groups(cohort$x, y, ..., permutations = 9)$terms$r_squared
  expected <- terms(table, bag = "id", outcome = "y", adjust = "batch")
  for (adjust in list(table$batch, factor(table$batch), table["batch"], data.frame(batch = table$batch))) {
    expect_equal(terms(table, bag = "id", outcome = "y", adjust = adjust), expected)
  }
  expect_equal(terms(cohort$y, adjust = cohort$table$batch), expected)
  expect_error(terms(table, bag = "id", outcome = "y", adjust = table$batch[-1]), "`adjust` has 23 values for 24 rows")
  expect_error(terms(cohort$y, adjust = cohort$table[c("id", "batch")]), "\"id\" of `adjust` has the bags' ids")

  fit <- function(...) fitted(fit_model(score ~ a, cells, "id", seed = 1, ...))
  cells$site <- ifelse(cells$id > "p06", "north", "south")
  expect_equal(fit(adjust = cells$site), fit(adjust = "site"))
})

test_that("values without ids are refused beside named labels in another order than the bags", {
  cohort <- make_batches(0, 24)
  for (bare in list(list(adjust = cohort$table$batch), list(adjust = cohort$table["age"]), list(groups = 1:24),
                    list(bag_weights = 1:24), list(folds = rep(1:2, 12)))) {
    expect_error(do.call(cross_validate, c(list(cohort$x, rev(cohort$y)), bare)),
                 paste0("`", names(bare), "` has no ids"))
  }
  expect_equal(unname(cross_validate(cohort$x[1:20], cohort$y, folds = rep(1:2, 10))$fold[, 1]), rep(1:2, 10))
})

test_that("any column that is named may be in the bags' own table, wherever the labels are", {
  cohort <- make_batches(0, 24)
  table <- transform(cohort$table, pair = rep(1:12, 2), weight = 1:24, odd = 1:2, third = rep(1:3, 8))
  cells <- table[rep(1:24, each = 30), ]
  x <- as_bags(SummarizedExperiment::SummarizedExperiment(t(as.matrix(cohort$x)), colData = cells), bag = "id")
  predictions <- function(...) {
    cross_validate(..., groups = "pair", bag_weights = "weight", folds = c("odd", "third"), covariates = "age",
                   adjust = "batch", baselines = FALSE, views = "quantiles", seed = 1)$predictions
  }
  expected <- predictions(cohort$x, table, bag = "id", outcome = "y")
  expect_equal(predictions(x, rev(cohort$y)), expected)
  expect_equal(predictions(x, table[24:1, c("id", "y", "age")]), expected)
})
