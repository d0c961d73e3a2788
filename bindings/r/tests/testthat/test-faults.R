shifted <- function(shifts) seeded(as_bags(lapply(shifts, function(shift) matrix(rnorm(40, shift), ncol = 2))))

test_that("probabilities rise with the score and agree with the class, however few a class has", {
  for (sizes in list(c(3, 3), c(47, 3))) {
    y <- factor(rep(c("common", "rare"), sizes))
    x <- shifted(3 * (y == "rare"))
    model <- fit_model(x, y)
    between <- shifted(seq(0, 3, 0.1))
    across <- function(type) ignoring("far outside", predict(model, between, type = type))
    chances <- across("prob")[, "rare"]
    expect_false(is.unsorted(chances[order(across("score")[, "rare"])]))
    expect_identical(across("class") == "rare", chances > 0.5)
    expect_identical(predict(model, x), y)
  }
  expect_error(fit_model(shifted(1:6), c("a", "a", "a", "a", "a", "b")), "\"b\"", class = "distkern_data_error")
  expect_error(fit_model(shifted(1:6), rep("a", 6)), "class", class = "distkern_data_error")
})

test_that("repeated rows and constant columns leave a usable bandwidth", {
  mostly_same <- lapply(matrices, function(points) cbind(rbind(points, matrix(0, 60, 2)), constant = 1))
  expect_gt(fit_kernel(mostly_same)$bandwidth, 0.5)
  expect_identical(fitted(fit_model(mostly_same, status)), status)
  expect_error(fit_model(rep(list(matrix(1, 5, 2)), 6), rep(0:1, 3)), "identical|the same")
})

test_that("bag size does not leak", {
  large <- rep(c(TRUE, FALSE), 20)
  auc <- function(state) {
    x <- seeded(lapply(ifelse(large, 60, 15), function(size) matrix(rnorm(size * 3), size)), state)
    cross_validate(x, large, share = TRUE)$measures["auc", "estimate"]
  }
  expect_lt(mean(vapply(1:10, auc, 0)), 0.62)
})

kernel <- gram(bags, kernel = unit)
precomputed <- function(x, y = score, ...) fit_model(x, y, method = "precomputed", seed = 0, ...)

test_that("a kernel matrix is matched by its dimnames", {
  model <- precomputed(kernel[1:8, 1:8], penalty = 0.01, outer = "linear")
  expected <- predict(model, kernel[9:12, 1:8])
  direct <- fit_model(bags[1:8], score, kernel = unit, debiased = FALSE, outer = "linear", penalty = 0.01)
  expect_equal(expected, predict(direct, bags[9:12]), tolerance = 0.05)
  expect_equal(predict(model, kernel[9:12, 12:1]), expected)
  expect_equal(predict(model, as.data.frame(kernel[9:12, ])), expected)
  expect_equal(predict(model, kernel[9, ]), unname(expected[1]))
  expect_equal(fitted(precomputed(kernel[1:8, 12:1], penalty = 0.01, outer = "linear")), fitted(model))
  bare <- precomputed(unname(kernel[1:8, 1:8]), unname(score[1:8]), penalty = 0.01, outer = "linear")
  expect_equal(predict(bare, unname(kernel[9:12, 1:8])), unname(expected))
  expect_output(print(summary(model)), "8 bags with a precomputed kernel")
  expect_output(print(cross_validate(kernel, status, method = "precomputed", folds = 3)), "auc +1.000")
  expect_identical(rownames(map_bags(kernel, method = "precomputed")$coordinates), names(bags))

  skip_if_not_installed("kernlab")
  wrapped <- fit_model(kernlab::as.kernelMatrix(kernel[1:8, 1:8]), score, penalty = 0.01, outer = "linear")
  expect_equal(predict(wrapped, kernlab::as.kernelMatrix(kernel[9:12, 1:8])), expected)
})

test_that("a kernel matrix that is transposed, cut short or indefinite is refused or repaired", {
  model <- precomputed(kernel[1:8, 1:8])
  expect_error(predict(model, unname(kernel[1:8, 9:12])), "transposed")
  expect_error(predict(model, kernel[1:8, 9:12]), names(bags)[1])
  expect_error(predict(model, kernel[9:12, 1:7]), names(bags)[8])
  expect_error(precomputed(unname(kernel[, -1]), unname(score)), "12 x 11")
  expect_error(precomputed(replace(kernel, 2, 5)), "not symmetric")
  expect_error(precomputed(distances(bags)), "distances, not a kernel")
  expect_error(fit_model(kernel, score), "method = \"precomputed\"")
  expect_warning(repaired <- precomputed(kernel - diag(0.1, 12)), "indefinite")
  expect_gt(summary(repaired)$repaired, 0)
  twice <- unname(kernel[c(1:12, 1), c(1:12, 1)])
  expect_warning(doubled <- ignoring("identical", precomputed(twice, unname(score[c(1:12, 1)]), penalty = 0)),
                 "penalty was raised")
  expect_equal(fitted(doubled)[1:12], unname(score), tolerance = 1e-3)
})

test_that("a clock is no feature unless it is named", {
  timed <- data.frame(cells[c("id", "b", "status")], Time = seq_len(180) / 7)
  points <- as.matrix(timed[c("b", "Time")])
  frames <- split(timed[c("b", "Time")], timed$id)
  listed <- lapply(frames, as.matrix)
  forms <- list(
    function(...) as_bags(timed[-3], "id", ...), function(...) as_bags(frames, ...), function(...) as_bags(listed, ...),
    function(...) as_bags(points, bag = timed$id, ...), function(...) as_bags(points, sizes = c(100, 80), ...)
  )
  for (make in forms) {
    expect_warning(x <- make(), "clock.*\"Time\"", class = "distkern_warning")
    expect_identical(colnames(x[[1]]), "b")
    expect_identical(colnames(expect_silent(make(features = c("b", "Time")))[[1]]), c("b", "Time"))
    expect_identical(colnames(make(bag_level_features = "keep")[[1]]), c("b", "Time"))
  }
  expect_identical(colnames(as_bags(timed[180:1, -3], "id")[[1]]), c("b", "Time"))
  expect_warning(alone <- as_bags(cbind(timed[-(2:3)], score = cells$score), "id"), "\"score\"")
  expect_identical(colnames(alone[[1]]), "Time")

  expect_warning(without <- fit_model(status ~ ., timed, "id"), "clock")
  expect_identical(expect_silent(predict(without, timed[180:1, ]))[names(bags)], fitted(without))
  expect_warning(without <- fit_model(listed, status), "clock")
  expect_identical(expect_silent(predict(without, listed)), fitted(without))
  for (named in list(fit_model(status ~ b + Time, timed, "id"), fit_model(as_bags(listed, c("b", "Time")), status))) {
    expect_identical(expect_silent(predict(named, listed))[names(bags)], fitted(named)[names(bags)])
  }
})
