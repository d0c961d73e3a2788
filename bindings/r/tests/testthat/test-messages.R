test_that("an unknown option suggests the nearest names", {
  message <- tryCatch(fit_model(list(diag(2), diag(2)), 1:2, bandwith = 1), error = conditionMessage)
  expect_match(message, "bandwidth")
  expect_no_match(message, "penalty")
})

test_that("a mismatched column is blamed on the odd bag, wherever it stands", {
  for (odd in c(1L, 4L)) {
    tables <- setNames(rep(list(data.frame(CD4 = c(0.5, 2), CD8 = c(3.5, 1))), 5), paste0("p", 1:5))
    names(tables[[odd]])[1L] <- "CD4 "
    blame <- paste0("bag \"p", odd, "\" differ from those of 4 other bags.*\"CD4 \" and \"CD4\" differ only by stray")
    expect_error(as_bags(tables), blame, class = "distkern_data_error")
    expect_error(as_bags(lapply(tables, as.matrix)), blame)
    expect_error(stream_bags(tables, identity), blame)
    expect_error(as_bags(tables, features = "CD4"), paste0("missing from bag \"p", odd, ".*stray spaces"))

    matrices <- replace(rep(list(diag(2)), 5), odd, list(diag(3)))
    blame <- paste("bag", odd, "has 3 features, but 4 other bags have 2")
    expect_error(as_bags(matrices), blame)
    expect_error(stream_bags(matrices, identity), blame)
  }
})

test_that("predictions and explanations take the data arguments of a fit", {
  set.seed(1)
  patients <- data.frame(id = paste0("p", 1:12), ill = c(TRUE, FALSE), age = runif(12))
  cells <- data.frame(patients[rep(1:12, 10), ], a = rnorm(120), b = rnorm(120))
  x <- as_bags(cells, bag = "id", features = c("a", "b"))
  model <- fit_model(ill ~ a + b, data = cells, bag = "id", covariates = "age")
  renamed <- setNames(patients[12:1, ], c("who", "ill", "age"))
  holed <- rbind(cells, transform(cells[1, ], a = NA))
  spaced <- setNames(cells, sub("^a$", " a", names(cells)))
  uses <- list(function(...) predict(..., type = "prob"), explain, function(...) feature_importance(..., seed = 1))
  for (use in uses) {
    expected <- use(model, with_covariates(x, patients, "age"))
    expect_equal(use(model, data = cells, bag = "id", covariates = "age"), expected)
    expect_equal(use(model, x, data = renamed, bag = "who", covariates = "age"), expected)
    expect_equal(use(model, x, data = patients), expected)
    expect_warning(dropped <- use(model, holed, missing = "drop_points"), "missing")
    expect_equal(dropped, expected)
    expect_error(use(model, cells, covariates = "ill"), "covariates are \"age\", not \"ill\"")
    expect_error(use(model, x, missing = "impute"), "bags already")
    expect_error(use(model, spaced), "stray spaces")
  }
})

test_that("labels that no shuffle changes are said to be so", {
  patients <- data.frame(id = paste0("p", 1:8), ill = c(TRUE, FALSE), batch = c("May", "June"))
  x <- as_bags(data.frame(id = patients$id, a = sin(1:80)), bag = "id")
  expect_match(capture_warnings(test_groups(x, patients, outcome = "ill", adjust = "batch")),
               "no shuffle changes the labels", all = FALSE)
})

test_that("a summary says which panel each view and kernel belongs to", {
  cells <- data.frame(id = 1:12, a = sin(1:120), b = cos(1:120))
  x <- join_panels(left = as_bags(cells, "id", "a"), right = as_bags(cells, "id", "b"))
  expect_output(print(summary(fit_model(x, setNames(rep(0:1, 6), 1:12)))),
                "left: kernel.*right: kernel.*Kernels between points of the panel \"left\"")
})

test_that("a table in the wrong place is pointed out", {
  expect_error(predict(fit_model(bags, status), bags, data.frame(age = 1), type = "prob"), "data.frame has none")
  expect_error(map_bags(as_bags(matrices), adjust = "age"), "give values named by bag")
})
