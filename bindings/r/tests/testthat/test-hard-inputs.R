cloud <- function(sizes, dim = 2, centre = 0) lapply(sizes, function(size) matrix(rnorm(size * dim, centre), size))

test_that("any shape gives the naive sums", {
  set.seed(1)
  for (dim in c(1, 3, 17, 33, 257, 700)) expect_contract(cloud(c(1, 15, 17, 33), dim), sqrt(dim))
  ragged <- as_bags(cloud(c(1, 7, 1000)))
  expect_lt(abs(gram(ragged[2], ragged[3], kernel = unit) - gram(ragged, kernel = unit)[2, 3]), 4e-6)
  padded <- as_bags(list(c(0, 1, 50), 2), weights = list(c(2, 1, 0), 1))
  expect_lt(max(abs(gram(padded, kernel = unit) - gram(list(c(0, 0, 1), 2), kernel = unit))), 4e-6)
})

test_that("any scale meets the contract", {
  set.seed(2)
  x <- cloud(c(1, 9, 30))
  expect_contract(lapply(x, `+`, 1e6))
  expect_contract(c(x, cloud(c(5, 20), centre = 1e5)))
  expect_contract(c(x, list(rbind(x[[2]], 1e30))))
  expect_contract(x, 1e-6)
  expect_contract(x, 1e6)
})

test_that("copies give distances near zero, and finite gradients", {
  x <- matrices[[1]]
  copies <- list(x, x, x + 1e-6)
  expect_true(all(distances(copies, copies, kernel = unit) < 2e-3))
  expect_true(all(distances(copies, kernel = unit, squared = TRUE) >= 0))
  expect_lt(max(abs(gram(copies, kernel = unit) - gram(copies, copies, kernel = unit))), 4e-6)
  for (inner in c("laplacian(1)", "matern32(1)", "energy")) {
    expect_true(all(is.finite(unlist(entropy_loss(copies, inner, unit, logdet = 0.1)))))
  }
  zeros <- as_bags(list(matrix(0, 2, 2), rbind(0, 1:2)))
  encoder <- fit_encoder(zeros, steps = 2, transform = "none", hidden = numeric())
  expect_true(all(is.finite(unlist(as.list(encode(encoder, zeros))))))
})

test_that("infinite values, weights of zero and a missing device are named", {
  expect_error(as_bags(list(1, c(1, -Inf))), "bag 2, row 2, column 1 is infinite")
  expect_error(as_bags(list(1, 1:2), weights = list(1, c(0, 0))), "all weights of bag 2 are zero")
  on.exit(distkern_setup())
  refusal <- tryCatch(distkern_setup(device = "cuda"), distkern_device_error = conditionMessage)
  skip_if_not(is.character(refusal), "this machine has a GPU")
  expect_match(refusal, "driver|GPU")
  expect_contract(matrices[1:2])
})

test_that("a file with a flipped byte or a newer version is refused", {
  file <- tempfile()
  on.exit(unlink(file))
  save_model(fit_model(bags, status), file)
  bytes <- readBin(file, "raw", file.size(file))
  writeBin(replace(bytes, length(bytes) - 9, !bytes[length(bytes) - 9]), file)
  expect_error(load_model(file), "checksum")
  writeBin(replace(bytes, grepRaw("version", bytes) + nchar("version\\\":"), charToRaw("9")), file)
  expect_error(load_model(file), "version 9")
})

test_that("memory stays small past 2^32 pairs, and flat over changing shapes", {
  skip_if_not(file.exists("/proc/self/status"))
  found <- in_new_process(function() {
    peak <- function() 1024 * as.double(gsub("\\D", "", grep("VmHWM", readLines("/proc/self/status"), value = TRUE)))
    calls <- function(turns) {
      for (turn in turns) distkern::gram(list(matrix(runif(turn %% 97 * 40 + 40), ncol = 40)), kernel = "gaussian(1)")
      peak()
    }
    settled <- calls(1:2000)
    growth <- calls(1:5000) - settled
    x <- distkern::as_bags(list(rep(0:1, 5e4), rep(c(0, 3), 5e4)))
    kernel <- distkern::fit_kernel(x)
    list(growth = growth, bandwidth = kernel$bandwidth, gram = distkern::gram(x, kernel = kernel), peak = peak())
  })
  # The bags of those 5,000 calls hold 78 MB.
  expect_lt(found$growth, 20e6)
  expect_lt(found$peak, 1e9)
  expect_lt(max(abs(found$gram - naive_gram(list(cbind(0:1), cbind(c(0, 3))), bandwidth = found$bandwidth))), 2e-6)
})
