test_that("an assessment has the Brier score and the calibration curve of the model's probabilities", {
  model <- fit_model(bags[1:8], status)
  result <- assess(model, cells, patients, outcome = "status")
  chances <- predict(model, bags, type = "prob")[, "case"]
  expect_equal(result$measures["brier", "estimate"], mean((chances - (status == "case"))^2))
  bins <- subset(result$calibration, outcome == "case")
  expect_equal(bins$predicted, c(tapply(chances, status == "case", mean)), ignore_attr = TRUE)
  expect_equal(bins$observed, 0:1)
  expect_output(print(result), "brier")
  expect_equal(assess(model, bags[status == "case"], status)$measures[c("accuracy", "auc"), 1], c(1, NaN))
  expect_error(assess(model, bags, stats::setNames(toupper(status), names(status))), "no class \"CASE\"")
})

test_that("every result has its tables and its plots", {
  for (package in c("generics", "ggplot2", "survival")) skip_if_not_installed(package)
  grDevices::pdf(NULL)
  on.exit(grDevices::dev.off())
  outcomes <- list(
    status, score, cbind(u = score, v = score^2), cbind(status == "case", score %% 1 > 0.5),
    stats::setNames(letters[rep(1:3, 4)], names(bags)),
    `rownames<-`(survival::Surv(10 - score, seq_along(score) > 2), names(score))
  )
  results <- list(map_bags(bags), test_bags(bags[1:2]), feature_importance(fit_model(bags, status), bags))
  for (y in outcomes) {
    model <- fit_model(bags, y)
    assessment <- assess(model, bags, y)
    results <- c(results, list(model, assessment, cross_validate(bags, y, folds = 2), test_groups(bags, y)))
    expect_silent(plot(assessment, which = "predictions"))
  }
  for (result in results) {
    expect_equal(dim(generics::tidy(result)), dim(as.data.frame(result)))
    expect_equal(nrow(generics::glance(result)), 1)
    expect_silent(plot(result))
    expect_silent(ggplot2::ggplot_build(ggplot2::autoplot(result)))
  }
})

test_that("the ROC plot has the simpler models, for the class that is chosen", {
  skip_if_not_installed("generics")
  result <- cross_validate(bags, status, folds = 3)
  figure <- validation_figure(result, "case", 2L)
  expect_match(figure$ylab, "for case")
  expect_identical(sub(",.*", "", levels(figure$data$colour)), c("model", paste(rownames(result$baselines), "only")))
  expect_error(plot(result, positive = "ill"), "missing from the result")
  table <- generics::tidy(result)
  expect_equal(subset(table, model == "means" & measure == "auc")$conf.low, result$measures["auc", "baseline_lower"])
})
