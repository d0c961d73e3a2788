# The cost of a Gram from R, conversion included, against C and against a loop of kernlab::kernelMatrix.
# Run by `make bench-r`, which passes the program built from ../gram.c.
library(distkern)

count <- 50
size <- 200
width <- 10
bandwidth <- 3
rounds <- 15
repeats <- 10

set.seed(1)
matrices <- replicate(count, matrix(rnorm(size * width), size), simplify = FALSE)
stacked <- do.call(rbind, matrices)
long <- data.frame(id = rep(sprintf("bag %d", seq_len(count)), each = size), stacked)
points_file <- tempfile()
writeBin(c(t(stacked)), points_file)

kernel <- gaussian_kernel(bandwidth)
from_list <- function() gram(as_bags(matrices), kernel = kernel)
from_table <- function() gram(as_bags(long, bag = "id"), kernel = kernel)
expected <- from_list()

# Only one triangle, as distkern does.
from_kernlab <- function() {
  rbf <- kernlab::rbfdot(sigma = 1 / (2 * bandwidth^2))
  result <- matrix(0, count, count)
  for (i in seq_len(count)) {
    for (j in seq_len(i)) {
      result[i, j] <- result[j, i] <- mean(kernlab::kernelMatrix(rbf, matrices[[i]], matrices[[j]]))
    }
  }
  result
}

time_r <- function(job, times = repeats) {
  stopifnot(max(abs(job() - expected)) < 2e-6)
  replicate(times, {
    start <- Sys.time()
    job()
    as.double(Sys.time() - start, units = "secs")
  })
}

time_c <- function() {
  arguments <- c(shQuote(points_file), count, size, width, bandwidth, repeats)
  output <- as.double(system2(commandArgs(TRUE), arguments, stdout = TRUE))
  stopifnot(abs(output[1] / sum(expected) - 1) < 2e-6)
  output[-1]
}

# Taking turns spreads the machine's drift over all three.
turns <- replicate(rounds, cbind(time_c(), time_r(from_list), time_r(from_table)), simplify = FALSE)
seconds <- do.call(rbind, turns)
medians <- apply(seconds, 2, median)
means <- colMeans(seconds)
peer <- median(time_r(from_kernlab, 3))

info <- distkern_info()
cat(sprintf("%d bags x %d points x %d features; %s, %d threads; %d calls each\n",
            count, size, width, info$instruction_set, info$threads, nrow(seconds)))
cat(sprintf("%-22s median %6.2f ms (%+5.1f%%)   mean %6.2f ms (%+5.1f%%)\n",
            c("C", "R, list of matrices", "R, long data frame"),
            1e3 * medians, 100 * (medians / medians[1] - 1), 1e3 * means, 100 * (means / means[1] - 1)), sep = "")
cat(sprintf("%-22s median %6.0f ms, %.0f times R's from a list; BLAS: %s\n",
            "kernlab loop", 1e3 * peer, peer / medians[2], extSoftVersion()[["BLAS"]]))
