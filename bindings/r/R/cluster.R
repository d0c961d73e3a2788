#' Spread work over a cluster
#'
#' [gram()], [embed_bags()] and [embed_chunks()] take a `cluster` from [parallel::makeCluster()], whose workers
#' need distkern installed. Each task carries only its own bags, and [parallel::clusterApplyLB()] hands them out.
#' The results agree with local ones to within `precision`.
#'
#' One process already uses all of its machine's cores, so start one worker on each machine. Workers that share
#' one should call [distkern_setup()] to divide its threads.
#'
#' A worker that dies is an error of class `distkern_io_error`. After that or an interrupt, make a new cluster,
#' since the old one still holds unread results. A machine that vanishes without closing its connection is
#' noticed only by the network's own timeout.
#'
#' @examples
#' cluster <- parallel::makeCluster(2)
#' gram(as_bags(iris, bag = "Species"), kernel = gaussian_kernel(1), cluster = cluster)
#' parallel::stopCluster(cluster)
#' @name distkern-clusters
NULL

check_cluster <- function(cluster) {
  if (!inherits(cluster, "cluster") || length(cluster) == 0L) {
    fail("`cluster` must come from parallel::makeCluster(), not be ", class(cluster)[1L])
  }
  cluster
}

# Consecutive bags in at most `count` runs, with about as many points in each.
even_runs <- function(x, count) {
  sizes <- fact(x, "sizes")
  unname(split(seq_along(sizes), floor((cumsum(sizes) - sizes / 2) / sum(sizes) * count)))
}

run_task <- function(arguments, job) {
  do.call(job, arguments, quote = TRUE)
}

# Runs on a worker. Conditions travel back as values, so that they keep their classes.
reply_to <- function(task, job) {
  warnings <- list()
  keep <- function(warning) {
    warnings[[length(warnings) + 1L]] <<- warning
    invokeRestart("muffleWarning")
  }
  value <- tryCatch(withCallingHandlers(run_task(task$arguments, job), warning = keep), error = identity)
  list(stamp = task$stamp, value = value, warnings = warnings)
}

# Calls `job` with each list of arguments in `tasks`.
on_cluster <- function(cluster, job, tasks) {
  check_cluster(cluster)
  session$cluster_calls <- (session$cluster_calls %||% 0) + 1
  stamps <- paste(session$cluster_calls, seq_along(tasks))
  tasks <- Map(function(arguments, stamp) list(arguments = arguments, stamp = stamp), tasks, stamps)
  replies <- tryCatch(parallel::clusterApplyLB(cluster, tasks, reply_to, job), error = function(error) {
    fail("a worker was lost, or lacks distkern (", conditionMessage(error), "); make a new cluster", kind = "io")
  })
  # After an interrupt, parallel would pass off the earlier call's results as this one's.
  if (!identical(lapply(unname(replies), function(reply) if (is.list(reply)) reply[["stamp"]]), as.list(stamps))) {
    fail("the cluster still holds results of an earlier call that was stopped; make a new cluster", kind = "io")
  }
  for (warning in unique(do.call(c, lapply(replies, `[[`, "warnings")))) {
    warning(warning)
  }
  lapply(replies, function(reply) if (inherits(reply$value, "error")) stop(reply$value) else reply$value)
}

gram_on_cluster <- function(cluster, pair, several, settings, report) {
  if (report || !is.null(settings[["tolerance"]])) {
    fail("a Gram on a cluster is exact and has no `report`; for a `tolerance`, work locally or use embed_bags()")
  }
  # A few blocks for each worker even out their loads, while each bag is sent only `count` times.
  count <- ceiling(2 * sqrt(length(check_cluster(cluster))))
  symmetric <- is.null(pair$other)
  other <- pair$other %||% pair$x
  rows <- even_runs(pair$x, count)
  columns <- even_runs(other, count)
  blocks <- expand.grid(row = seq_along(rows), column = seq_along(columns))
  if (symmetric) {
    blocks <- blocks[blocks$row <= blocks$column, ]
    blocks <- blocks[order(blocks$row == blocks$column), ]
  }
  kernels <- if (several) pair$kernel else list(pair$kernel)
  task <- function(row, column) {
    against <- if (!symmetric || row != column) other[columns[[column]]]
    c(list(pair$x[rows[[row]]], against, kernels), settings)
  }
  values <- on_cluster(cluster, gram, Map(task, blocks$row, blocks$column))
  assemble <- function(kernel) {
    whole <- matrix(0, length(pair$x), length(other))
    for (block in seq_along(values)) {
      down <- rows[[blocks$row[block]]]
      across <- columns[[blocks$column[block]]]
      whole[down, across] <- values[[block]][[kernel]]
      if (symmetric) {
        whole[across, down] <- t(values[[block]][[kernel]])
      }
    }
    whole
  }
  list(value = if (several) lapply(seq_along(kernels), assemble) else assemble(1L))
}
