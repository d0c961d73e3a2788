test_that("Grams equal the naive sums, and carry the names", {
  expected <- naive_gram(matrices)
  expect_equal(gram(bags, kernel = unit), expected, tolerance = 2e-6)
  expect_equal(gram(bags[1:3], bags[4:8], unit, precision = "double"), expected[1:3, 4:8], tolerance = 1e-12)
  expect_equal(self_terms(bags, unit), diag(expected), tolerance = 2e-6)
  both <- gram(bags, kernel = list(narrow = unit, wide = gaussian_kernel(3)))
  expect_equal(both, list(narrow = expected, wide = naive_gram(matrices, bandwidth = 3)), tolerance = 2e-6)
  reversed <- as_bags(cells, "id", c("b", "score", "a"))
  expect_equal(gram(reversed, bags, unit), expected, tolerance = 2e-6)
  expect_identical(attr(gram(bags, precision = "fast", report = TRUE), "report")$precision, "fast")
})

test_that("kernels are made by name, from text and by arithmetic", {
  expect_identical(gaussian_kernel(1 / 3)$bandwidth, 1 / 3)
  mixed <- 0.5 * as_kernel("cauchy", bandwidth = c(1, 2)) + as_kernel("linear") * 3
  expect_identical(mixed, as_kernel("0.5*cauchy(1 2) + 3*linear"))
  expect_equal(gram(list(cbind(1, 2)), list(cbind(2, 4)), mixed), matrix(0.5 / 3 + 3 * 10), tolerance = 2e-6)
  expect_identical(attr(gram(bags, kernel = "laplacian"), "kernel"), fit_kernel(bags, as_kernel("laplacian")))
  expect_error(gram(bags, bags, gaussian_kernel()), "fit_kernel")
})

test_that("training and test Grams cannot disagree", {
  training <- gram(bags[1:8])
  expect_identical(attr(training, "kernel"), fit_kernel(bags[1:8]))
  expect_equal(gram(bags[1:2], bags[1:8], attr(training, "kernel")), training[1:2, ], tolerance = 2e-6)
  expect_error(gram(bags[9:12], bags[1:8]), "fit_kernel(training_bags)", fixed = TRUE)
  expect_error(distances(bags[9:12], bags[1:8]), "fit_kernel(training_bags)", fixed = TRUE)
})

test_that("distances go into hclust and cmdscale", {
  g <- naive_gram(matrices)
  expected <- sqrt(outer(diag(g), diag(g), "+") - 2 * g)
  expect_equal(as.matrix(distances(bags, kernel = unit)), expected, tolerance = 1e-5)
  expect_equal(distances(bags[1:2], bags[3:5], unit, squared = TRUE), expected[1:2, 3:5]^2, tolerance = 1e-5)
  d <- distances(bags)
  expect_identical(cutree(hclust(d), 2) == 1, stats::setNames(status == status[1], names(status)))
  expect_identical(rownames(cmdscale(d)), names(bags))
})

test_that("Grams go into kernlab", {
  skip_if_not_installed("kernlab")
  training <- gram(bags[1:8])
  svm <- kernlab::ksvm(kernlab::as.kernelMatrix(training), status[1:8], C = 10)
  test <- gram(bags[9:12], bags[1:8][kernlab::SVindex(svm)], attr(training, "kernel"))
  expect_identical(kernlab::predict(svm, kernlab::as.kernelMatrix(test)), unname(status[9:12]))
})

test_that("gradients match finite differences, in the caller's rows", {
  points <- as.matrix(bags)
  direction <- matrix(rnorm(length(points)), nrow(points))
  slope <- function(f) {
    at <- function(step) f(as_bags(points + step * direction, bag = cells$id))
    (at(1e-5) - at(-1e-5)) / 2e-5
  }
  other <- bags[1:3]
  upstream <- matrix(rnorm(36), 12)
  gradients <- gram_backward(bags, other, unit, upstream, precision = "double")
  expected <- slope(function(x) sum(upstream * gram(x, other, unit, precision = "double")))
  expect_equal(sum(gradients$x * direction), expected, tolerance = 1e-6)
  expect_identical(gradients$other, gram_backward(other, bags, unit, t(upstream), precision = "double")$x)

  loss <- function(x, ...) entropy_loss(x, unit, gaussian_kernel(0.5), ..., precision = "double")
  expect_equal(sum(loss(bags)$gradient * direction), slope(function(x) loss(x)$loss), tolerance = 1e-6)
  expect_null(loss(bags, gradient = FALSE)$gradient)
})

test_that("bad settings and kernels are named", {
  expect_error(gram(bags, precison = "fast"), "no option \"precison\"", class = "distkern_option_error")
  expect_error(gram(bags, steps = 1), "does not use the option \"steps\"")
  expect_error(gram(bags, NULL, unit, "fast"), "needs a name")
  expect_error(gram(bags, precision = list()), "\"precision\" must be")
  expect_error(gram(bags, unit), "by name")
  expect_error(gram(bags, kernel = 2), "gaussian_kernel")
  expect_error(gaussian_kernel(-1), "bandwidth")
  expect_error(gaussian_kernel("1"), "must be numbers")
  expect_error(as_kernel("gausian"), "no kernel \"gausian\"")
  expect_error(unit * unit, "one number")
  expect_error(-1 * unit, "weight")
  expect_error(gram_backward(bags, kernel = unit, upstream = diag(2)), "2 x 2")
})
