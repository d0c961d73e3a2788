labels <- rep(c("narrow", "wide"), 6)

matrices <- function() {
  set.seed(1)
  lapply(rep(1:2, 6), function(spread) matrix(rnorm(90, sd = spread), 30, dimnames = list(NULL, c("a", "b", "c"))))
}

scores <- function(x) {
  unname(predict(fit_model(x, labels, seed = 1), x, type = "score"))
}

storage <- function(x) {
  distkern:::fact(x, "storage")
}

test_that("borrowed matrices may be changed and removed", {
  lent <- matrices()
  x <- as_bags(lent, copy = FALSE)[1:12]
  lent[[3]][1, 1] <- 100
  rm(lent)
  gc()
  expect_identical(storage(x), "borrowed")
  expect_identical(scores(x), scores(as_bags(matrices())))
  expect_identical(scores(unserialize(serialize(x, NULL))), scores(x))
})

test_that("one matrix is borrowed however it is grouped, even behind a wrapper", {
  for (grouping in list(list(sizes = c(20, 40)), list(bag = rep(1:3, 20)), list(bag = rep(c("a", "b"), 30)))) {
    values <- rnorm(240)
    points <- structure(values, dim = c(60, 4))
    copied <- do.call(as_bags, c(list(points), grouping))
    borrowed <- do.call(as_bags, c(list(points, copy = FALSE), grouping))
    values[] <- 0
    points[] <- 0
    gc()
    expect_identical(c(storage(copied), storage(borrowed)), c("owned", "borrowed"))
    expect_identical(borrowed[[2]], copied[[2]])
  }
})

test_that("a large matrix is borrowed unasked, and is let go with its bags", {
  megabytes <- function() gc()[2L, 2L]
  before <- megabytes()
  x <- as_bags(matrix(c(0, 1, 3), 3e6, 6), sizes = c(1e6, 2e6))
  expect_identical(storage(x), "borrowed")
  expect_gt(megabytes(), before + 100)
  rm(x)
  gc()
  expect_lt(megabytes(), before + 20)
})

test_that("files give the model of matrices, and a lost file is named", {
  files <- tempfile(as.character(1:12))
  tables <- lapply(matrices(), data.frame, site = "x")
  tables[[2]] <- rev(tables[[2]])
  Map(saveRDS, tables, files)
  x <- stream_bags(files, readRDS, features = c("a", "b", "c"))
  expect_identical(names(x), files)
  expect_identical(scores(x), scores(as_bags(matrices())))
  expect_error(stream_bags(files, readRDS), "cannot read bag .*site")

  unlink(files[5])
  expect_error(suppressWarnings(scores(x)), files[5], fixed = TRUE, class = "distkern_io_error")
  unlink(files)
})

test_that("a reader keeps the columns that as_bags keeps, and reads each file once", {
  dosed <- Map(cbind, matrices(), dose = 1:12)
  reads <- 0
  x <- stream_bags(dosed, function(bag) {
    reads <<- reads + 1
    bag
  })
  expect_identical(reads, 12)
  expect_identical(scores(x), scores(as_bags(dosed)))
  expect_warning(x <- stream_bags(dosed, as.data.frame), "never within one: \"dose\"")
  expect_identical(colnames(x[[1]]), c("a", "b", "c"))
  expect_error(stream_bags(c(ann = 1, bo = 2), function(file) stop("gone")), "bag \"ann\": gone")
})

test_that("a reader's faults name the bag, and its jumps reach their handlers", {
  x <- stream_bags(c(ann = 4, bo = 5), function(size) matrix(rnorm(2 * size), size))
  expect_error(x[["bo"]], "bag \"bo\" has changed")
  expect_error(stream_bags(c(1, NA), function(value) matrix(value, 3, 2)), "bag 2, row 1, column 1 is missing")

  loud <- suppressMessages(stream_bags(1:2, function(bag) {
    message("reading")
    diag(2)
  }))
  expect_identical(tryCatch(loud[[1]], message = conditionMessage), "reading\n")
  expect_identical(tryCatch(serialize(loud, NULL), message = conditionMessage), "reading\n")
  expect_identical(unname(suppressMessages(loud[[1]])), diag(2))
})
