encoder <- fit_encoder(bags, steps = 3)
model <- fit_model(status ~ a + b, cells, "id", encoder = encoder)
probabilities <- predict(model, bags, type = "prob")

test_that("objects survive serialising, in any format and more than once", {
  for (version in 2:3) {
    copy <- function(x) unserialize(serialize(x, NULL, version = version))
    expect_identical(predict(copy(copy(model)), copy(bags), type = "prob"), probabilities)
    expect_same_bags(encode(copy(encoder), bags), encode(encoder, bags))
    used <- copy(bags[2:3])
    expect_same_bags(used, bags[2:3])
    expect_same_bags(copy(used), bags[2:3])
  }
  found <- in_new_process(function(m, x) predict(m, x, type = "prob"), unserialize(serialize(model, NULL)), bags)
  expect_identical(found, probabilities)
})

test_that("a saved model leaves its caller's variables behind", {
  size <- function(clutter) {
    force(clutter)
    length(serialize(fit_model(score ~ a + b, cells, "id", seed = 1), NULL))
  }
  expect_identical(size(numeric(1e4)), size(NULL))
})

test_that("damaged serialised bytes are an error", {
  bytes <- serialize(bags, NULL)
  at <- grepRaw(writeBin(cells$a[1], raw(), endian = "little"), bytes, fixed = TRUE)
  bytes[at] <- !bytes[at]
  expect_error(gram(unserialize(bytes)), "cannot restore the bags")
})

test_that("files hold models and encoders, and damage is found", {
  file <- tempfile()
  on.exit(unlink(file))
  save_encoder(encoder, file)
  expect_same_bags(encode(load_encoder(file), bags), encode(encoder, bags))
  expect_error(load_model(file), class = "distkern_format_error")
  save_model(model, file)
  expect_identical(predict(load_model(file), cells, bag = "id", type = "prob"), probabilities)
  writeBin(readBin(file, "raw", file.size(file) - 1), file)
  expect_error(load_model(file), class = "distkern_format_error")
  expect_error(save_model(model, file.path(file, "below")), class = "distkern_io_error")
})

test_that("forked children finish after the parent has used its threads", {
  skip_on_os("windows")
  distkern_setup(threads = 2)
  on.exit(distkern_setup())
  expect_identical(distkern_info()$threads, 2)
  large <- as_bags(matrix(rnorm(12000), ncol = 2), sizes = rep(1000, 6))
  expected <- gram(large, kernel = unit)
  found <- parallel::mclapply(1:2, function(i) list(gram(large, kernel = unit), fit_model(bags, status)),
                              mc.cores = 2)
  for (child in found) {
    expect_identical(child[[1]], expected)
    expect_identical(predict(child[[2]], bags), status)
  }
})

test_that("an interrupt stops a huge pair of bags or a fit, and the next call works", {
  huge <- as_bags(list(rnorm(5e5), rnorm(5e5)))
  expect_identical(interrupted(gram(huge, kernel = unit)), "interrupted")
  four <- as_bags(matrix(rnorm(2e6)), sizes = rep(5e5, 4))
  expect_identical(interrupted(fit_model(four, 1:4, landmarks = 0)), "interrupted")
  expect_identical(predict(model, bags, type = "prob"), probabilities)
})

test_that("progress is reported, and R's jumps pass through the library", {
  fractions <- numeric()
  record <- function(stage, fraction) {
    fractions <<- c(fractions, fraction)
    if (length(fractions) == 4) stop("enough")
  }
  expect_error(with_progress(record, fit_encoder(bags, steps = 1e7, when_stopped = "fail")), "enough")
  expect_false(is.unsorted(fractions))
  expect_gt(fractions[4], 0)
  expect_silent(with_progress(TRUE, gram(bags)))
  expect_message(progress_line(delay = 0)$update("gram", 0.25), "gram: 25%")
  expect_s3_class(tryCatch(as_bags(cells[-4], "id"), warning = identity), "distkern_warning")
})

test_that("the collector reclaims large bags made in a loop", {
  skip_if_not(file.exists("/proc/self/status"))
  peak_growth <- function() {
    peak <- function() 1024 * as.double(gsub("\\D", "", grep("VmHWM", readLines("/proc/self/status"), value = TRUE)))
    points <- list(matrix(1, 1e6, 8))
    before <- peak()
    for (turn in 1:30) x <- distkern::as_bags(points)[1]
    peak() - before
  }
  expect_lt(in_new_process(peak_growth), 30 * 64e6 / 3)
})

test_that("an output that cannot fit is refused with its size", {
  expect_error(gram(as_bags(1, sizes = 1)[rep(1, 5e6)], kernel = unit), "cannot allocate vector of size|memory")
})
