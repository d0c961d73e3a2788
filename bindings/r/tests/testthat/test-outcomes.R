# Bags whose mean in `a` raises the hazard. The times are rounded, so many are tied.
make_followed <- function(count = 60, seed = 1) {
  set.seed(seed)
  centres <- matrix(rnorm(2 * count), count, dimnames = list(sprintf("s%02d", seq_len(count)), c("a", "b")))
  points <- lapply(asplit(centres, 1L), function(centre) {
    t(c(centre) + matrix(rnorm(40), 2, dimnames = list(c("a", "b"))))
  })
  time <- ceiling(4 * rexp(count, exp(1.5 * centres[, "a"])))
  end <- sample(2:15, count, replace = TRUE)
  table <- data.frame(id = names(points), time = pmin(time, end), event = time <= end, site = c("x", "y", "z"),
                      t(sapply(points, colMeans)))
  table$y <- survival::Surv(table$time, table$event)
  list(x = as_bags(points), points = points, table = table, y = `rownames<-`(table$y, table$id))
}

plain_cox <- function(cohort, ...) {
  fit_model(cohort$x, cohort$y, kernel = "linear", outer = "linear", transform = "none", penalty = 1e-9, ...)
}

test_that("Cox's model agrees with coxph() on a linear kernel, with ties, weights and a penalty", {
  skip_if_not_installed("survival")
  cohort <- make_followed()
  table <- cohort$table
  expect_gt(sum(duplicated(table$time[table$event])), 20)
  model <- plain_cox(cohort)
  expected <- survival::coxph(y ~ a + b, table)
  expect_equal(predict(model, cohort$x, type = "risk"), predict(expected, type = "risk"), tolerance = 1e-5,
               ignore_attr = TRUE)
  curves <- summary(survival::survfit(expected, newdata = table[1:5, ]), times = c(0.5, 1, 4.5))$surv
  expect_equal(predict(model, cohort$x[1:5], type = "survival", times = c(0.5, 1, 4.5)), t(curves), tolerance = 1e-5,
               ignore_attr = TRUE)
  expect_true(all(is.na(predict(model, cohort$x, type = "survival", times = 16))))
  expect_equal(assess(model, cohort$x, cohort$y)$measures["concordance", 1],
               survival::concordance(expected)$concordance)

  centred <- function(scores) unname(scores - mean(scores))
  agree <- function(model, slopes) {
    expect_equal(centred(fitted(model, type = "lp")), centred(c(cbind(table$a, table$b) %*% slopes)), tolerance = 1e-4)
  }
  weights <- rep(c(0.5, 1.5), 30)
  agree(plain_cox(cohort, bag_weights = weights), coef(survival::coxph(y ~ a + b, table, weights = weights)))
  penalised <- survival::coxph(y ~ survival::ridge(a, b, theta = 60 * 0.2, scale = FALSE), table)
  agree(fit_model(tcrossprod(cbind(table$a, table$b)), table$y, method = "precomputed", penalty = 0.2), coef(penalised))
})

test_that("survival times come as a Surv object, a column, a formula or two columns, and survive saving", {
  skip_if_not_installed("survival")
  cohort <- make_followed()
  model <- fit_model(cohort$x, cohort$y, seed = 1)
  risks <- predict(model, cohort$x)
  expect_gt(cor(log(risks), cohort$table$a), 0.8)
  same <- function(other) expect_equal(predict(other, cohort$x), risks, tolerance = 1e-5)
  same(fit_model(cohort$x, cohort$table[60:1, ], outcome = "y", bag = "id", seed = 1))
  same(fit_model(cohort$x, cohort$table, outcome = c("time", "event"), bag = "id", task = "survival", seed = 1))
  long <- data.frame(cohort$table[rep(1:60, each = 20), c("id", "time", "event")], do.call(rbind, cohort$points))
  same(fit_model(survival::Surv(time, event) ~ ., long, "id", seed = 1))
  same(load_model(local({
    save_model(model, file <- tempfile())
    file
  })))
  expect_output(print(summary(model)), "Survival model \\(cox\\)")
  expect_equal(residuals(model), residuals(survival::coxph(cohort$y ~ offset(log(risks)))), ignore_attr = TRUE)
  tied <- survival::Surv(ceiling(3 * cohort$table$time), cohort$table$event)
  expect_equal(sum(residuals(fit_model(cohort$x, tied, seed = 1))), 0)
  expect_length(explain(model, cohort$x), 1200)

  result <- cross_validate(cohort$x, cohort$y, seed = 1)
  expect_gt(result$measures["concordance", 1], 0.7)
  expect_output(print(summary(result)), "means only")
  expect_lt(test_groups(cohort$x, cohort$y, seed = 1)$p.value, 0.01)
  expect_error(fit_model(cohort$x, survival::Surv(rep(0, 60), cohort$table$time, cohort$table$event)), "right only")
  expect_error(predict(model, cohort$x, type = "prob"), "needs a classifier")
})

test_that("ordered classes keep their order, also in a file", {
  stage <- cut(score, c(0, 0.6, 2, 4.7, 9), c("none", "mild", "bad", "worst"), ordered_result = TRUE)
  names(stage) <- names(score)
  model <- fit_model(bags, stage)
  chances <- predict(model, bags, type = "prob")
  expect_identical(colnames(chances), levels(stage))
  expect_gt(cor(chances %*% 1:4, score), 0.9)
  save_model(model, file <- tempfile())
  expect_identical(predict(load_model(file), bags), predict(model, bags))
  expect_true("concordance" %in% rownames(cross_validate(bags, stage, folds = 3)$measures))
  expect_true(is.ordered(predict(fit_model(bags, stage, learner = "svm"), bags)))
})

test_that("several yes/no labels get a probability and measures each", {
  answers <- cbind(case = status == "case", early = seq_along(status) <= 6)
  rownames(answers) <- names(status)
  model <- fit_model(bags, answers)
  expect_identical(predict(model, bags)[, "case"], answers[, "case"])
  expect_identical(predict(model, bags), predict(model, bags, type = "prob") > 0.5)
  result <- cross_validate(bags, data.frame(answers), outcome = colnames(answers), folds = 3)
  expect_equal(result$measures["auc case", 1], 1)
  expect_equal(assess(model, bags, answers[, 2:1])$measures["accuracy case", 1], 1)
  expect_type(predict(fit_model(bags, answers + 0, task = "regress"), bags), "double")
})

test_that("bags without a label are left out and named", {
  gaps <- replace(status, c("p03", "p08"), NA)
  kept <- setdiff(names(bags), c("p03", "p08"))
  expect_warning(model <- fit_model(bags, gaps, seed = 1), "2 of the 12 bags.*p0[38].*p0[38]")
  expect_equal(fitted(model, type = "prob"), fitted(fit_model(bags[kept], status, seed = 1), type = "prob"))
  expect_output(print(model), "Left out.*p0[38]")
  expect_warning(result <- cross_validate(unname(matrices), unname(gaps), groups = c(1:11, 11), folds = 3), "left out")
  expect_equal(result$left_out, unname(which(is.na(gaps))))
  expect_warning(expect_equal(assess(model, bags, gaps)$bags, 10), "left out")
  expect_error(fit_model(status ~ a, transform(cells, status = replace(status, 1, NA)), "id"), "only some of its rows")
})

test_that("an assessment names the output that its labels lack", {
  answers <- data.frame(id = patients$id, case = patients$status == "case", early = 1:12 <= 6)
  model <- fit_model(bags, answers, outcome = c("case", "early"))
  expect_error(assess(model, bags, answers, outcome = "early"), "lack the model's output \"case\"")
  expect_error(assess(model, bags, answers[1:2]), "lack the model's output \"early\"")
})

test_that("an assessment's covariates go with its labels", {
  table <- transform(patients, age = 10 * score + 1:12 %% 3)
  model <- fit_model(bags, table, outcome = "score", covariates = "age")
  expected <- predict(model, bags, covariates = table)
  back <- stats::setNames(table, c("patient", names(table)[-1]))[12:1, ]
  same <- function(y, ...) {
    expect_equal(assess(model, matrices, y, outcome = "score", bag = "patient", ...)$predictions[, 1], expected)
  }
  same(back)
  same(back, covariates = "age")
  same(back[1:3], covariates = back["age"])
  expect_error(assess(model, matrices, rev(score), covariates = back["age"]), "`covariates` has no ids")
})

test_that("survival times that are a difftime must be in days", {
  skip_if_not_installed("survival")
  cohort <- make_followed()
  times <- function(units) survival::Surv(as.difftime(cohort$table$time, units = units), cohort$table$event)
  model <- fit_model(cohort$x, times("days"), seed = 1)
  expect_equal(fitted(model, type = "survival"), fitted(fit_model(cohort$x, cohort$y, seed = 1), type = "survival"))
  expect_error(fit_model(cohort$x, times("weeks")), "difftime in weeks")
  expect_error(assess(model, cohort$x, times("hours")), "difftime in hours")
  expect_error(assess(model, cohort$x, cohort$y, horizon = as.difftime(1, units = "weeks")), "not difftime")
})
