counts <- rbind(u = c(cat = 2L, dog = 1L, oak = 0L), v = c(0L, 1L, 3L))
shares <- counts / rowSums(counts)
places <- rbind(oak = 5, elm = 6, cat = 0, dog = 1)
long <- as.data.frame(as.table(counts), responseName = "n")

test_that("dense, sparse and long counts give the same Gram", {
  skip_if_not_installed("Matrix")
  same <- function(x, expected = tcrossprod(shares)) {
    expect_equal(gram(x, kernel = "linear"), expected, tolerance = 2e-6)
  }
  sparse <- Matrix::Matrix(counts, sparse = TRUE)
  for (form in list(counts, as.data.frame(counts), as.table(counts), sparse, methods::as(sparse, "TsparseMatrix"))) {
    same(count_bags(form))
  }
  same(count_bags(long, bag = "Var1", item = "Var2", count = "n"))
  same(count_bags(long[rep(1:6, long$n), ], bag = "Var1", item = "Var2"))
  same(count_bags(methods::as(sparse, "nMatrix")), tcrossprod((counts > 0) / 2))
  same(unserialize(serialize(count_bags(counts), NULL)))
  expected <- structure(tcrossprod(shares), kernel = as_kernel("linear"))
  expect_equal(gram(count_bags(counts[, 3:1]), count_bags(counts)), expected, tolerance = 2e-6)
})

test_that("coordinates and item kernels are matched to items by name", {
  between <- exp(-as.matrix(dist(places))^2 / 2)
  expected <- shares %*% between[colnames(counts), colnames(counts)] %*% t(shares)
  expect_equal(gram(count_bags(counts, places), kernel = unit), expected, tolerance = 2e-6)
  from_long <- count_bags(long, as.data.frame(places), bag = "Var1", item = "Var2", count = "n")
  expect_equal(gram(from_long, kernel = unit), expected, tolerance = 2e-6)
  expect_equal(gram(count_bags(counts, item_kernel = between[, 4:1]), kernel = "linear"), expected, tolerance = 2e-6)
  expect_error(count_bags(counts, places[-1, , drop = FALSE]), "items are missing from `coordinates`: \"oak\"")
})

test_that("count bags print, and bad ones are named", {
  expect_output(print(count_bags(counts)), "2 count bags over 3 items.*\"cat\"")
  expect_error(count_bags(-counts), "\"u\".*\"cat\"", class = "distkern_data_error")
  expect_error(count_bags(long, bag = "Var1"), "`item`")
  expect_error(count_bags(1:3), "a row for each bag")
})

test_that("diagnostics match the Gram's own spectrum", {
  g <- naive_gram(matrices)
  k <- exp(-(outer(diag(g), diag(g), "+") - 2 * g) / 2)
  found <- diagnostics(bags, unit, unit, orders = 2)
  expect_equal(found$spectrum, eigen(k / 12)$values)
  expect_equal(found$bag_variances, 1 - diag(g))
  expect_identical(diagnostics(bags)$inner, fit_kernel(bags))
})

test_that("a long table of numbers is not read as three items", {
  long <- data.frame(post = c(1, 1, 2, 2), word = c(1, 2, 1, 3), n = c(2, 1, 5, 1))
  expect_error(count_bags(long), 'bag = "post", item = "word", count = "n"', fixed = TRUE)
  expect_length(count_bags(long, bag = "post", item = "word", count = "n"), 2L)
  expect_length(count_bags(as.matrix(long)), 4L)
})
