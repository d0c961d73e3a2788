# Data and calls in the forms that people bring from other packages.

test_that("a CSV file's row names are no feature", {
  file <- tempfile()
  on.exit(unlink(file))
  utils::write.csv(`rownames<-`(cells[order(cells$status, cells$id), c("id", "a", "b")], NULL), file)
  expect_warning(x <- as_bags(utils::read.csv(file), "id"), "just number the rows: \"X\"")
  expect_identical(colnames(x[[1]]), c("a", "b"))
})

test_that("dates, times and their differences are covariates in days", {
  days <- 18000 + people$age
  fit <- function(seen) {
    fit_model(noise, data.frame(people, seen), bag = "id", outcome = "age", covariates = "seen", seed = 0)
  }
  expected <- fitted(fit(days))
  expect_equal(fitted(fit(.Date(days))), expected)
  times <- data.frame(id = people$id, seen = .POSIXct(days * 86400, "UTC"))
  expect_equal(predict(fit(.difftime(days * 24, "hours")), noise, covariates = times), expected, tolerance = 1e-4)
  expect_error(predict(fit(days), noise), "`data = `")
})

test_that("several columns of folds are several rounds", {
  table <- data.frame(people[c("id", "site")], first = rep(1:3, each = 8), second = rep(c("u", "v"), each = 12))
  result <- cross_validate(noise, table, bag = "id", folds = c("first", "second"))
  expect_equal(unname(result$fold), cbind(table$first, rep(1:2, each = 12)))
})

test_that("counts come as triplets, or wide with a column of ids", {
  counts <- rbind(one = c(cat = 2, dog = 0, oak = 1), two = c(0, 3, 1))
  expected <- count_entries(count_bags(counts))
  triplets <- list(i = c(2L, 1L, 2L, 1L), j = c(3L, 3L, 2L, 1L), v = c(1L, 1L, 3L, 2L), nrow = 2L, ncol = 3L,
                   dimnames = dimnames(counts))
  expect_identical(count_entries(count_bags(structure(triplets, class = "simple_triplet_matrix"))), expected)
  wide <- data.frame(counts, id = rownames(counts), row.names = NULL)
  expect_identical(count_entries(count_bags(wide, bag = "id")), expected)
  expect_error(count_bags(expected, bag = "bag"), "long form")
  expect_error(gram(count_bags(counts), count_bags(unname(counts)), kernel = as_kernel("linear")), "could misalign")
})

test_that("dplyr's explain() and type = \"class\" work", {
  model <- fit_model(bags, status)
  expect_identical(predict(model, bags, type = "class"), predict(model, bags))
  skip_if_not_installed("dplyr")
  expect_identical(dplyr::explain(model, bags), explain(model, bags))
})

test_that("common slips are told what to write", {
  expect_error(fit_model(bags, patients$status), "setNames")
  expect_error(fit_model(unname(matrices), patients, bag = "id", outcome = "status"), "bags have no names")
  expect_identical(unname(fitted(fit_model(unname(matrices), status))), unname(status))
  expect_error(fit_model(bags, patients, "status"), "third argument")
  expect_error(fit_model(bags, status, weights = score), "bag_weights")
  expect_error(fit_model(bags, status, threads = 1), "distkern_setup")
  expect_error(fit_model(bags, status, bandwith = 1), "similar: \"bandwidth\"")
  expect_error(cross_validate(fit_model(bags, status)), "takes bags, not a distkern model")
  expect_error(as_bags(cells, "ID"), "there are \"id\"")
  expect_error(as_bags(t(cells[c("a", "b")]), cells$id), "transpose")
  expect_error(plot(count_bags(diag(2))), "map_bags")
})
