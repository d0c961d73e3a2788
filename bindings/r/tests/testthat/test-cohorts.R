# Cohorts that invite a confident wrong answer. The library's own tests cover the statistics at length.
around <- function(centres, sizes = 20, width = 2) {
  Map(function(centre, size) matrix(rnorm(size * width, centre), size), centres, sizes)
}
auc_of <- function(result) result$measures["auc", "estimate"]
ill <- rep(c(FALSE, TRUE), 20)

test_that("the points that cause a class rank first in every bag of it", {
  set.seed(1)
  x <- lapply(ill, function(is_ill) matrix(rnorm(120), 60) + 5 * (is_ill & 1:60 <= 6))
  scores <- matrix(explain(fit_model(x, ill), x)[, "TRUE"], 60)[, ill]
  expect_gte(min(apply(scores, 2, function(own) mean(outer(own[1:6], own[-(1:6)], ">")))), 0.9)
})

test_that("a rare class survives landmark bags, and many classes stay apart", {
  set.seed(2)
  rare <- 1:500 <= 5
  model <- fit_model(around(4 * rare, 5), rare, landmark_bags = 50)
  expect_gte(mean(predict(model, around(rep(4, 20), 5))), 0.9)
  classes <- rep(1:50, 3)
  make <- function() lapply(classes, function(class) cbind(rnorm(10, 4 * (class %% 7)), rnorm(10, 4 * (class %/% 7))))
  model <- fit_model(make(), classes, task = "classify")
  expect_gte(mean(ignoring("far outside", predict(model, make())) == classes), 0.95)
})

test_that("one tiny bag does not spoil a regression", {
  set.seed(3)
  y <- runif(100, -1, 1)
  x <- around(y, c(2, rep(150, 99)))
  error <- function(train) sqrt(mean((predict(fit_model(x[train], y[train]), x[41:100]) - y[41:100])^2))
  expect_lt(error(1:40), 1.15 * error(2:40))
})

test_that("without signal, probabilities are the classes' shares", {
  set.seed(4)
  shares <- c(a = 0.09, b = 0.28, c = 0.63)
  model <- fit_model(around(numeric(200), 5), rep(names(shares), 200 * shares))
  expect_lt(max(abs(colMeans(predict(model, around(numeric(100), 5), type = "prob")) - shares)), 0.02)
})

test_that("depth does not leak through counts, proportions or counts per million", {
  set.seed(5)
  deep <- rep(c(FALSE, TRUE), 30)
  tables <- replicate(4, t(sapply(ifelse(deep, 3000, 300), stats::rmultinom, n = 1, prob = 1 / 1:200)), FALSE)
  for (scaled in list(identity, function(n) n / rowSums(n), function(n) 1e6 * n / rowSums(n))) {
    auc <- function(counts) auc_of(cross_validate(count_bags(scaled(counts)), deep, baselines = FALSE, seed = 1))
    expect_lt(mean(vapply(tables, auc, 0)), 0.65)
  }
})

test_that("identical bags stay together, and are named", {
  twice <- stats::setNames(rep(as.list(noise), 2), c(people$id, paste0("copy", 1:24)))
  named <- function(code) expect_warning(code, "identical.*\"n01\" = \"copy1\"", class = "distkern_warning")
  named(found <- cross_validate(twice, rep(people$site, 2), baselines = FALSE, seed = 1))
  expect_identical(unname(found$fold[1:24, ]), unname(found$fold[25:48, ]))
  named(test <- test_groups(twice, rep(people$site, 2), seed = 1))
  expect_gt(test$p.value, 0.05)
})

test_that("without signal, leaving one out gives an AUC of one half", {
  set.seed(6)
  auc <- function() auc_of(cross_validate(around(numeric(20), 5), ill[1:20], folds = 20, baselines = FALSE))
  expect_lt(abs(mean(replicate(30, auc())) - 0.5), 0.08)
})

test_that("a test keeps its level when the smaller group has smaller bags", {
  set.seed(7)
  few <- 1:30 <= 6
  p_values <- replicate(200, test_groups(around(numeric(30), ifelse(few, 5, 40)), few, permutations = 99)$p.value)
  # A rate of 8% gives more than 25 rejections in 200 just one time in a hundred.
  expect_lte(sum(p_values <= 0.05), 25)
})

test_that("one group with both labels costs a test little, and few shuffles are said", {
  set.seed(8)
  labels <- c(rep(ill[1:16], each = 2), FALSE, TRUE)
  expect_lte(test_groups(around(labels), labels, groups = rep(1:17, each = 2))$p.value, 0.01)
  expect_warning(few <- test_groups(around(ill[1:6]), ill[1:6]), "only 20 distinct", class = "distkern_warning")
  expect_identical(few$distinct_shuffles, 20)
})

test_that("tests adjust for covariates, and validation shows the gain over them", {
  set.seed(9)
  table <- data.frame(id = paste0("s", 1:60), batch = rep(c("a", "b"), each = 30), ill = 1:60 %in% c(1:5, 31:55))
  x <- as_bags(stats::setNames(around(table$batch == "b"), table$id))
  expect_lt(test_groups(x, table, bag = "id", outcome = "ill")$p.value, 0.01)
  adjusted <- test_groups(x, table[60:1, ], bag = "id", covariates = "batch", seed = 1)
  expect_gt(adjusted$p.value, 0.05)
  expect_output(print(adjusted), "adjusted for batch")
  x <- with_covariates(x, table, "batch", "id")
  expect_identical(test_groups(x, table, bag = "id", outcome = "ill", seed = 1)$null, adjusted$null)

  found <- cross_validate(x, table, bag = "id", outcome = "ill")
  expect_gt(found$baselines["covariates", "auc", "estimate"], 0.7)
  expect_lt(found$differences["covariates", "auc", "lower"], 0)
  expect_output(print(found), "above 0.*covariates only +0.\\d+ +0.\\d+ to [01].\\d+ +-?0.\\d+ +-0.\\d+ to 0.\\d+")
})

test_that("importance goes to the signal, and not to features that only follow each other", {
  set.seed(10)
  x <- lapply(ill, function(is_ill) cbind(signal = rnorm(40, is_ill), rnorm(40) + matrix(rnorm(120, sd = 0.2), 40)))
  x <- lapply(x, `colnames<-`, c("signal", "u", "v", "w"))
  found <- feature_importance(fit_model(x, ill), x)
  expect_identical(found$name[1], "signal")
  expect_lt(found$importance[2], 0.2 * found$importance[1])
})

test_that("features and covariates far outside training are named, and novel", {
  model <- fit_model(noise, people, bag = "id", outcome = "site", covariates = "age", seed = 1)
  ancient <- transform(people, age = replace(age, 2, 999))
  expect_warning(predict(model, noise[1:3], covariates = ancient), ": \"n02\";.*\"age\"", class = "distkern_warning")
  expect_identical(predict(model, noise[1:2], covariates = ancient, type = "novelty") > 1, c(n01 = FALSE, n02 = TRUE))
  rescaled <- transform(cells, b = ifelse(id == "p03", 1000 * b + 1000, b))
  expect_warning(predict(fit_model(bags, status, seed = 1), rescaled), "far outside.*: \"p03\";.*\"b\"")
})

test_that("a file holds no ids or labels, and serialize holds them all", {
  file <- tempfile()
  on.exit(unlink(file))
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off(), add = TRUE)
  for (y in list(status, score)) {
    model <- fit_model(bags, y, seed = 1)
    save_model(model, file)
    expect_length(grepRaw("p03", readBin(file, "raw", file.size(file)), fixed = TRUE), 0)
    loaded <- load_model(file)
    expect_identical(predict(loaded, bags), predict(model, bags))
    expect_null(summary(loaded)$training)
    expect_output(print(summary(loaded)), "fitted to 12 bags.*Each view's weight.*Chosen.*outer")
    for (method in list(fitted, residuals, plot, predict)) {
      expect_error(method(loaded), "holds no labels", class = "distkern_argument_error")
    }
    expect_identical(residuals(unserialize(serialize(model, NULL))), residuals(model))
  }
})

test_that("a new bag may be far larger than those in training", {
  model <- fit_model(bags, status, seed = 1)
  large <- lapply(matrices[c("p01", "p02")], function(points) points[rep(1:15, 4000), ])
  expect_identical(predict(model, large), status[c("p01", "p02")])
})

test_that("a million long names survive saveRDS", {
  file <- tempfile()
  on.exit(unlink(file))
  ids <- sprintf("%0100d", 1:1e6)
  saveRDS(as_bags(matrix(0.5, 1e6), sizes = stats::setNames(rep(1L, 1e6), ids)), file, compress = FALSE)
  expect_identical(names(readRDS(file)[c(1, 1e6)]), ids[c(1, 1e6)])
})
