test_that("other distances equal their definitions", {
  hausdorff <- function(a, b) {
    between <- as.matrix(stats::dist(rbind(a, b)))[1:15, 16:30]
    max(apply(between, 1, min), apply(between, 2, min))
  }
  expect_equal(as.matrix(distances(bags, method = "hausdorff")),
               sapply(matrices, function(b) sapply(matrices, hausdorff, b)), tolerance = 1e-5)
  lines <- lapply(matrices, function(points) sort(points[, "a"]))
  expect_equal(c(distances(lines, method = "sliced_wasserstein2", directions = 4, squared = TRUE)),
               c(stats::dist(do.call(rbind, lines)))^2 / 15, tolerance = 1e-5)
})

test_that("a fitted comparison serves new bags, and every method feeds a model", {
  for (method in c("sliced_wasserstein1", "sliced_wasserstein2", "fisher", "density", "hausdorff")) {
    all <- distances(bags, method = method)
    comparison <- unserialize(serialize(attr(all, "comparison"), NULL))
    expect_equal(distances(bags[9:12], bags[1:8], method = comparison), as.matrix(all)[9:12, 1:8], tolerance = 1e-4)
    expect_output(print(summary(comparison)), method)
    model <- fit_model(bags[1:8], status, method = method, seed = 0)
    expect_identical(predict(model, bags[9:12]), status[9:12])
    expect_output(print(summary(model)), method)
  }
  expect_error(distances(bags, bags, method = "fisher"), "fit_comparison")
  expect_error(distances(bags, method = "sliced"), "sliced_wasserstein1")
  expect_error(fit_model(bags, status, method = comparison), "by name")
})

test_that("kernel objects and lists of them are settings", {
  fit <- function(...) fit_model(bags, score, ..., seed = 0)
  expect_identical(fitted(fit(kernel = list(unit, "cauchy(2)"), outer = list(as_kernel("linear"), "laplacian"))),
                   fitted(fit(kernel = "gaussian(1) + cauchy(2)", outer = c("linear", "laplacian"))))
  expect_identical(summary(fit(outer = gaussian_kernel(2)))$outer, format(gaussian_kernel(2)))
  expect_error(fit(outer = list(1)), "`outer` must be a kernel")
})

test_that("operator kernels are lists of matrices", {
  outcomes <- cbind(u = score, v = score^2)
  # The map, which gives the expected distances, sums every candidate kernel.
  fit <- function(...) fitted(fit_model(bags, outcomes, penalty = 0.1, select = FALSE, ...))
  rows <- rbind(c(1, 2), c(0, 1))
  expect_equal(fit(operator = diag(2), outer = unit), fit(outer = unit))

  # Ridge on the stacked outcomes, with an intercept for each.
  between <- as.matrix(map_bags(bags, distances = TRUE, debiased = FALSE)$distances)^2
  stacked <- crossprod(rows) %x% exp(-between / 2) + diag(0:1) %x% exp(-between / 18)
  ones <- diag(2) %x% rep(1, 12)
  system <- rbind(cbind(stacked + diag(12 * 0.1, 24), ones), cbind(t(ones), diag(0, 2)))
  expected <- c(cbind(stacked, ones) %*% solve(system, c(outcomes, 0, 0)))
  wide <- gaussian_kernel(3)
  combined <- function(first, outer) c(fit(operator = list(first, rbind(0:1)), outer = outer, debiased = FALSE))
  expect_equal(combined(rows, list(unit, wide)), expected, tolerance = 1e-5)
  expect_equal(combined(cbind(v = rows[, 2], u = rows[, 1]), list(unit, unit, wide)), expected, tolerance = 1e-5)
  expect_error(fit(operator = list(diag(3))), "each of the 2 outcomes")
  expect_error(fit(operator = list(diag(2)), outer = list(unit, wide, wide)), "3 outer kernels")
})

encoded <- function(encoder) as.matrix(encode(encoder, bags))

test_that("an interrupt keeps the training so far, and resuming equals one run", {
  expect_message(outcome <- interrupted(fit_encoder(bags, steps = 1e7, seed = 1)), "stopped_encoder")
  expect_identical(outcome, "interrupted")
  stopped <- unserialize(serialize(stopped_encoder(), NULL))
  expect_output(print(stopped), "steps? of 10,000,000")
  steps <- nrow(training_history(stopped)$steps) + 5
  expect_identical(encoded(resume_encoder(stopped, cells, steps = steps)),
                   encoded(fit_encoder(bags, steps = steps, seed = 1)))
})

test_that("training records diagnostics, and has the paper's settings", {
  encoder <- fit_encoder(bags, steps = 7, diagnostics_every = 3, preset = "paper", kernel = as_kernel("cauchy"))
  history <- training_history(encoder)
  expect_identical(history$diagnostics$step, c(0, 3, 6))
  expect_equal(unname(-log(rowSums(history$spectrum^2))), history$steps$entropy[c(1, 4, 7)], tolerance = 1e-4)
  expect_identical(summary(encoder)$learning_rate, 0.0005)
  expect_identical(encoder_kernel(encoder)$family, "cauchy")
  expect_identical(nrow(training_history(fit_encoder(bags, steps = 0))$steps), 0L)
})

test_that("a table encoder learns a kernel between items, and explains by item", {
  topic <- rep(c("pets", "trees"), 8)
  rates <- rbind(pets = c(cat = 5, dog = 5, oak = 0.1, elm = 0.1), trees = c(0.1, 0.1, 5, 5))[topic, ]
  counts <- seeded(matrix(stats::rpois(64, rates), 16, dimnames = list(NULL, colnames(rates))))
  x <- count_bags(counts)
  encoder <- fit_encoder(x, steps = 30, outputs = 3, seed = 1)
  expect_output(print(summary(encoder)), "table of 4 items")
  vectors <- item_vectors(encoder)
  learned <- exp(-as.matrix(stats::dist(vectors))^2 / (2 * encoder_kernel(encoder)$bandwidth^2))
  expect_equal(item_kernel(encoder, c("oak", "cat")), learned[c("oak", "cat"), c("oak", "cat")], tolerance = 1e-5)
  expect_error(item_kernel(encoder, "fir"), "items are missing from the encoder: \"fir\"")

  entries <- count_entries(x)
  expect_equal(entries$weight, proportions(counts, 1)[cbind(entries$bag, match(entries$item, colnames(counts)))])
  for (model in ignoring("identical", list(fit_model(x, topic), fit_model(x, topic, encoder)))) {
    scores <- explain(model, x)[, "pets"]
    expect_equal(c(rowsum(scores * entries$weight, entries$bag)), predict(model, x, type = "score")[, "pets"],
                 tolerance = 1e-4)
    expect_setequal(with(feature_importance(model, x), paste(kind, name)), paste("item", colnames(counts)))
    expect_output(print(summary(model)), "Chosen")
  }
})
