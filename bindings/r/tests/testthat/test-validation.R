result <- seeded(cross_validate(bags, status, folds = 3, repeats = 2, permutations = 19))

test_that("cross-validation reports measures, intervals and a baseline", {
  expect_identical(rownames(result$measures), c("accuracy", "balanced_accuracy", "auc"))
  expect_equal(result$measures$estimate, c(1, 1, 1))
  expect_true(all(result$measures$lower < 1 & result$measures$baseline_lower < result$measures$baseline))
  expect_lte(result$p_value, 0.1)
  expect_identical(result$observed, status)
  expect_identical(dimnames(result$predictions), list(names(bags), levels(status), NULL))
  expect_identical(result$predictions[, "case", 2] > 0.5, stats::setNames(status == "case", names(status)))
  expect_output(print(summary(result)),
                "2 rounds of 3 folds.*auc +1.000 +0.\\d+ to 1.000.*means only +1.000.*p-value.*case +12.*differences")
  expect_equal(result$baselines["means", , "lower"], result$measures$baseline_lower, ignore_attr = TRUE)
  expect_identical(dimnames(result$ranks), dimnames(result$predictions))
  alone <- cross_validate(bags, status, folds = 3, baselines = FALSE)
  expect_identical(alone$measures$baseline, rep(NA_real_, 3))
  expect_no_match(capture_output(print(summary(alone))), "Simpler")
})

test_that("given folds give the predictions of ordinary fits, in every form", {
  half <- stats::setNames(rep(c("first", "second"), each = 6), names(bags))
  outcomes <- cbind(score, square = score^2)
  found <- cross_validate(bags, outcomes, folds = rev(half), seed = 0)
  expect_equal(found$predictions[7:12, , 1], predict(fit_model(bags[1:6], outcomes, seed = 0), bags[7:12]))
  expect_equal(found$measures[c("rmse score", "rmse square"), "estimate"],
               unname(sqrt(colMeans((found$predictions[, , 1] - outcomes)^2))))
  expect_output(print(summary(found)), "rmse square.*below 0.*rmse score.*means only.*Held-out errors")
  same <- function(other) expect_equal(other$predictions[, , 1], found$predictions[, , 1])
  same(cross_validate(bags, data.frame(id = patients$id, outcomes, half)[12:1, ], outcome = colnames(outcomes),
                      folds = "half", seed = 0))
  long <- data.frame(cells[c("id", "a", "b", "score")], half = unname(half[cells$id]))
  same(cross_validate(cbind(score, square = score^2) ~ ., long, "id", folds = "half", seed = 0))

  rounds <- cbind(as.integer(factor(half)), 1:3)
  rownames(rounds) <- names(bags)
  expect_equal(cross_validate(bags, score, folds = rounds[12:1, ])$fold, rounds)
  split <- cross_validate(bags, status, folds = half == "second")
  expect_identical(is.na(split$predictions[, 1, 1]), half == "first")
  expect_output(print(summary(split)), "which tests 6")
  expect_error(cross_validate(bags, status, folds = unname(half)), "fold needs its bag's id")
  expect_error(cross_validate(bags, status, folds = list(1:6, 7:12)), "not a list")
})

test_that("no fold separates a group, and classes keep the caller's order", {
  table <- transform(people, site = factor(site, c("south", "north")))
  found <- cross_validate(noise, table, bag = "id", outcome = "site", groups = "family", folds = 4, repeats = 2)
  for (round in 1:2) {
    expect_true(all(tapply(found$fold[, round], people$family, stats::var) == 0))
  }
  expect_identical(colnames(found$predictions), c("south", "north"))
  expect_identical(colnames(found$ranks), c("south", "north"))
  within_fold <- function(north) mean(sign(outer(north$p[north$is], north$p[!north$is], "-")) + 1) / 2
  auc <- sapply(1:2, function(round) {
    north <- data.frame(p = found$predictions[, "north", round], is = table$site == "north")
    by(north, found$fold[, round], within_fold)
  })
  expect_equal(found$measures["auc", "estimate"], mean(auc))
})

test_that("set.seed drives every call that draws", {
  site <- stats::setNames(people$site, people$id)
  model <- fit_model(bags, status)
  calls <- list(
    function() cross_validate(bags, status, folds = 3)$fold,
    function() fitted(fit_model(noise, stats::setNames(people$age, people$id), method = "sliced_wasserstein1")),
    function() feature_importance(model, bags),
    function() map_bags(bags, method = "sliced_wasserstein2")$coordinates,
    function() test_bags(bags[1:2], permutations = 9)$null,
    function() test_groups(noise, site, permutations = 9)$null,
    function() c(distances(bags, method = "sliced_wasserstein1")),
    function() embed_bags(fit_landmarks(bags, landmarks = 8), bags)
  )
  for (call in calls) {
    expect_identical(seeded(call()), seeded(call()))
    expect_false(identical(seeded(call()), seeded(call(), 2)))
  }
})

test_that("covariates are joined by id, and used", {
  table <- transform(people, y = age / 10 + 3 * (site == "south"), site = factor(site, c("south", "west", "north")))
  fit <- function(...) fit_model(..., seed = 0)
  model <- fit(noise[1:20], table[24:1, ], bag = "id", outcome = "y", covariates = c("age", "site"))
  expected <- predict(model, noise[21:24], covariates = table)
  expect_equal(unname(expected), table$y[21:24], tolerance = 0.1)
  expect_output(print(summary(model)), "Covariates: \"age\", \"site\".*covariate_weight")
  x <- with_covariates(noise, transform(table, site = as.character(site)), c("site", "age"), bag = "id")
  expect_equal(predict(model, x[21:24]), expected)
  expect_equal(predict(fit(x[1:20], table[c("id", "y")], bag = "id"), x[21:24]), expected)
  long <- data.frame(as.matrix(noise), table[c("id", "age", "site", "y")][rep(1:24, 20), ])
  known <- long$id %in% people$id[1:20]
  by_formula <- fit(y ~ ., long[known, ], "id", covariates = c("age", "site"))
  expect_equal(predict(by_formula, long[!known, ]), expected)
  expect_setequal(feature_importance(by_formula, long)$name[1:2], c("age", "site"))
  expect_lt(cross_validate(x, table[c("id", "y")], bag = "id")$measures$estimate, 0.5)

  expect_error(predict(model, noise), "age")
  expect_error(with_covariates(noise, table, bag = "id"), "`columns = `")
  expect_error(with_covariates(noise, table[-3, ], "age", "id"), "\"n03\"")
  expect_error(with_covariates(noise, data.frame(people, day = 1i), "day", "id"), "\"day\" must be")
  expect_error(fit(noise, table, bag = "id", outcome = "y", covariates = "y"), "outcome cannot be a covariate")
})

test_that("class weights go by name, and equal the same bag weights", {
  classes <- list(c("a", "B"), factor(c("z", "y"), c("z", "unused", "y")), c(10, 9), c(TRUE, FALSE))
  for (pair in classes) {
    y <- stats::setNames(rep(pair, 12), people$id)
    fit <- function(y, ...) {
      fitted(fit_model(noise, y, task = "classify", learner = "ridge", seed = 0, ...), type = "prob")
    }
    heavy <- fit(y, class_weights = stats::setNames(c(20, 1), pair))
    expect_equal(heavy, fit(y, bag_weights = stats::setNames(rep(c(20, 1), 12), people$id)))
    expect_equal(heavy, fit(y, class_weights = stats::setNames(c(1, 20), rev(pair))))
    expect_true(all(heavy[, as.character(pair[1])] > 0.5))
  }
  table <- rbind(people[c("id", "site")], c("elsewhere", "east"))
  weighted <- function(weights) fit_model(noise, table, bag = "id", class_weights = weights)
  expect_true(all(fitted(weighted(c(east = 1, south = 100, north = 1))) == "south"))
  expect_error(weighted(c(1, 2)), "named by class")
  expect_error(weighted(c(north = 1, suoth = 2)), "weight for \"suoth\", but the classes are")
  expect_true(all(fitted(weighted(c(south = 100))) == "south"))
  expect_error(fit_model(score ~ a, transform(cells, w = -1), "id", bag_weights = "w"), "weight of bag")
})

test_that("point scores come in the caller's rows, and average to the bag's score", {
  model <- fit_model(bags, factor(status, c("control", "case")))
  scores <- explain(model, cells)
  expect_equal((rowsum(scores, cells$id) / 15)[names(bags), ], predict(model, bags, type = "score"), tolerance = 1e-4)
  expect_gt(stats::cor(scores[, "case"], cells$a), 0.7)
  expect_equal(explain(model, cells[180:1, ]), scores[180:1, ], tolerance = 1e-4)
  expect_equal(explain(model, bags["p03"]), scores[cells$id == "p03", ], tolerance = 1e-4)
  regression <- fit_model(score ~ a + b, cells, "id")
  expect_equal(c(tapply(explain(regression, cells), cells$id, mean))[names(bags)], fitted(regression), tolerance = 1e-4)
  expect_identical(feature_importance(regression, cells)$name, c("a", "b"))
  expect_error(explain(bags, bags), "`model` must be")
})

test_that("held-out fits leave each bag out", {
  model <- fit_model(noise, stats::setNames(seeded(rnorm(24)), people$id), penalty = 1e-6, outer = "gaussian")
  expect_gt(stats::sd(residuals(model, held_out = TRUE)), 2 * stats::sd(residuals(model)))
  classifier <- fit_model(bags, status)
  expect_equal(residuals(classifier, held_out = TRUE)[, "case"],
               (status == "case") - fitted(classifier, type = "prob", held_out = TRUE)[, "case"])
})

test_that("the map is the classical scaling of its distances", {
  map <- map_bags(bags, distances = TRUE, debiased = FALSE)
  expect_equal(abs(map$coordinates), abs(stats::cmdscale(map$distances)), tolerance = 1e-5, ignore_attr = TRUE)
  expect_identical(labels(map$distances), names(bags))
  expect_output(print(map), "12 bags.*%")
})

test_that("tests find differences, and are htests", {
  different <- test_bags(bags[c("p01", "p02")], seed = 1)
  expect_s3_class(different, "htest")
  expect_identical(different$p.value, 0.001)
  expect_identical(test_bags(matrices$p01, matrices$p02, seed = 1)$statistic, different$statistic)
  expect_gt(test_bags(noise[1:2], seed = 1)$p.value, 0.05)
  expect_output(print(test_groups(bags, patients, outcome = "status", seed = 1)), "bags by status.*p-value = 0.00")
  expect_gt(test_groups(noise, people, bag = "id", outcome = "site", groups = "family", seed = 1)$p.value, 0.05)
  expect_error(test_bags(bags), "exactly two")
  expect_error(test_bags(bags[1], bags[2]), "one subset")
})

test_that("a report's arrays come with their axes, and new ones need no code", {
  expect_identical(names(dimnames(result$info$predictions)), c("round", "bag", "class"))
  expect_identical(result$info$predictions[2, , "case"], result$predictions[, "case", 2])
  expect_identical(result$confusion["case", ], c(case = 12, control = 0))
  expect_identical(dimnames(result$fold), list(names(bags), NULL))
  expect_identical(dimnames(map_bags(bags)$coordinates), list(names(bags), c("axis1", "axis2")))
  expect_identical(colnames(summary(fit_comparison(bags, "fisher", components = 3))$component_means), c("a", "b"))

  grown <- result
  grown$info$other <- c(estimate = 0.6, lower = 0.5, upper = 0.7)
  grown$info$rivals <- array(1:6, c(2, 1, 3), list(rival = c("u", "v"), measure = "auc", statistic = names(result$auc)))
  expect_equal(unlist(measures_in(grown$info)["other", ], use.names = FALSE), c(0.6, 0.5, 0.7, NA, NA, NA))
  expect_output(print(summary(grown)), "rivals:.*v +auc +2 +4 +6")
})

test_that("the confusion table is in the caller's order, and counts only tested bags", {
  site <- stats::setNames(factor(people$site, c("south", "north")), people$id)
  found <- cross_validate(noise, site, folds = stats::setNames(1:24 > 15, people$id))
  predicted <- factor(levels(site)[max.col(found$predictions[16:24, , 1])], levels(site))
  expect_identical(summary(found)$held_out, table(observed = site[16:24], predicted))
})
