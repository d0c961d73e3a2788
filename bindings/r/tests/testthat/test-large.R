landmarks <- fit_landmarks(bags, unit, landmarks = 100, seed = 1)
rows <- embed_bags(landmarks, bags)

test_that("a tolerance takes landmarks where they pay, and holds", {
  x <- seeded(as_bags(lapply(1:10, function(bag) matrix(rnorm(8000, bag / 10), ncol = 2))))
  found <- seeded(distances(x, kernel = unit, squared = TRUE, tolerance = 0.01, report = TRUE))
  exact <- distances(x, kernel = unit, squared = TRUE)
  expect_identical(attr(found, "report")$route, "landmarks")
  expect_lt(sqrt(sum((found - exact)^2) / sum(exact^2)), 0.01)
  expect_identical(seeded(gram(x, kernel = unit, tolerance = 0.01)), seeded(gram(x, kernel = unit, tolerance = 0.01)))
  expect_false(identical(gram(x, kernel = unit, tolerance = 0.01), gram(x, kernel = unit, tolerance = 0.01)))
  after_exact <- seeded(c(gram(bags)[0], stats::runif(1)))
  expect_identical(after_exact, seeded(stats::runif(1)))
})

test_that("embeddings give the Gram, and survive saving", {
  expect_equal(tcrossprod(rows), naive_gram(matrices), tolerance = 0.01)
  expect_identical(predict(unserialize(serialize(landmarks, NULL)), rev(cells)), rows)
  file <- tempfile()
  on.exit(unlink(file))
  save_landmarks(landmarks, file)
  expect_identical(embed_bags(load_landmarks(file), cells, bag = "id"), rows)
  expect_output(print(landmarks), "100 landmarks with 2 features")
  model <- fit_model(bags[1:8], status, landmarks = 32)
  expect_output(print(model), "through 32 landmarks")
  expect_identical(predict(model, bags[9:12]), status[9:12])
})

test_that("chunks merge to the embedding of the whole", {
  chunks <- list(1:7, 8:100, 101:180)
  expect_equal(embed_chunks(landmarks, chunks, function(chunk) cells[chunk, ]), rows, tolerance = 1e-4)
  expect_equal(embed_chunks(landmarks, names(bags), function(name) bags[name]), rows, tolerance = 1e-4)
  weighted <- transform(cells, w = seq_len(180))
  expect_equal(embed_chunks(landmarks, chunks, function(chunk) weighted[chunk, ], weights = "w"),
               embed_bags(landmarks, weighted, weights = "w"), tolerance = 1e-4)
  as_weighted_bags <- function(chunk) as_bags(weighted[chunk, ], "id", c("a", "b"), weights = "w")
  expect_error(embed_chunks(landmarks, chunks, as_weighted_bags), "span several chunks")
  whole <- as_weighted_bags(1:180)
  expect_equal(embed_chunks(landmarks, names(whole), function(name) whole[name]), embed_bags(landmarks, whole),
               tolerance = 1e-4)
  unnamed <- unname(matrices)
  expect_equal(unname(embed_chunks(landmarks, list(1:2, 3:12), function(some) unnamed[some])), unname(rows),
               tolerance = 1e-4)
  expect_error(embed_chunks(landmarks, list(bags, unnamed), identity), "others do not", class = "distkern_data_error")
})

new_cluster <- function() {
  cluster <- parallel::makeCluster(2)
  parallel::clusterCall(cluster, eval, bquote(.libPaths(.(.libPaths()))), globalenv())
  cluster
}

# stopCluster() gives up at a worker that is gone.
stop_workers <- function(cluster) {
  for (worker in seq_along(cluster)) {
    tryCatch(parallel::stopCluster(cluster[worker]), error = function(error) close(cluster[[worker]]$con))
  }
}

apart <- function(job) `environment<-`(job, globalenv())

test_that("a cluster's results equal local ones, and a lost worker is an error", {
  cluster <- new_cluster()
  on.exit(stop_workers(cluster))
  whole <- gram(bags, cluster = cluster)
  expect_equal(whole, gram(bags), tolerance = 2e-6)
  expect_identical(c(whole), c(t(whole)))
  kernels <- list(narrow = unit, wide = gaussian_kernel(3))
  expect_equal(gram(bags[1:5], bags[12:2], kernels, precision = "double", cluster = cluster),
               gram(bags[1:5], bags[12:2], kernels, precision = "double"), tolerance = 1e-12)
  expect_equal(gram(bags[1], kernel = unit, cluster = cluster), gram(bags[1], kernel = unit))
  expect_equal(embed_bags(landmarks, bags, cluster = cluster), rows, tolerance = 1e-4)
  expect_equal(embed_chunks(landmarks, split(cells, rep(1:3, each = 60)), identity, cluster = cluster), rows,
               tolerance = 1e-4)
  expect_error(gram(bags, cluster = cluster, precision = "nonsense"), class = "distkern_option_error")
  expect_error(gram(bags, cluster = cluster, tolerance = 0.1), "embed_bags")

  dying <- apart(function(chunk) if (is.null(chunk)) tools::pskill(Sys.getpid(), tools::SIGKILL) else chunk)
  expect_error(embed_chunks(landmarks, list(bags, NULL), dying, cluster = cluster), "worker was lost")
  expect_error(gram(bags, cluster = cluster), class = "distkern_io_error")
})

test_that("workers on one machine share its cores", {
  threads_in <- function(cluster) unlist(on_cluster(cluster, apart(function() distkern::distkern_info()$threads), two))
  two <- list(list(), list())
  cluster <- new_cluster()
  on.exit(stop_workers(cluster))
  cores <- distkern_info()$threads
  expect_identical(threads_in(cluster), rep(max(1, cores %/% 2), 2))
  expect_identical(threads_in(cluster[1]), rep(cores, 2))
  parallel::clusterEvalQ(cluster[2], distkern::distkern_setup(threads = 3))
  expect_identical(threads_in(cluster), c(max(1, cores %/% 2), 3))

  skip_on_os("windows")
  stop_workers(cluster)
  distkern_setup(threads = 6)
  on.exit(distkern_setup(), add = TRUE)
  cluster <- parallel::makeForkCluster(2)
  expect_identical(threads_in(cluster), c(3, 3))
})

test_that("results that an interrupted call left behind are never used", {
  cluster <- new_cluster()
  on.exit(stop_workers(cluster))
  gram(bags, cluster = cluster)
  slow <- apart(function(chunk) {
    Sys.sleep(2)
    chunk
  })
  expect_identical(interrupted(embed_chunks(landmarks, list(bags, bags), slow, cluster = cluster)), "interrupted")
  expect_error(embed_bags(landmarks, bags, cluster = cluster), "earlier call")
})

test_that("a task carries only its own bags", {
  x <- as_bags(matrix(0.5, 1e5, 2), sizes = rep(1e4, 10))
  plan <- native("plan_runs", x = bags_handle(x), workers = 5)$value$runs
  runs <- run_positions(plan[, "start"], plan[, "end"])
  expect_identical(lengths(runs), rep(2L, 5))
  expect_lt(length(serialize(x[runs[[1]]], NULL)), length(serialize(x, NULL)) / 4)
})
