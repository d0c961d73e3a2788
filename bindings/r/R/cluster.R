#' Spread work over a cluster
#'
#' [gram()], [embed_bags()] and [embed_chunks()] take a `cluster` from [parallel::makeCluster()], whose workers
#' need distkern installed. Each task carries only its own bags, and [parallel::clusterApplyLB()] hands them out.
#' The results agree with local ones to within `precision`.
#'
#' One process already uses all of its machine's cores, so start one worker on each machine. Workers that share
#' one divide its cores among them, except for a worker that has set its own `threads` with [distkern_setup()].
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

# The positions of the bags in each of the library's runs, which count from 0.
run_positions <- function(starts, ends) {
  unname(Map(seq, starts + 1, ends))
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

machine_name <- function() {
  Sys.info()[["nodename"]]
}

# Runs on a worker, with its share of the cores. `machines` has the machine of each worker.
run_on_share <- function(job, arguments, machines) {
  whole <- context()
  on.exit(session$context <- whole)
  workers <- sum(machines == machine_name())
  # A forked worker inherits threads that were chosen for the whole machine.
  if (workers > 1L && !identical(session$threads_set_by, Sys.getpid())) {
    settings <- session$settings
    settings$threads <- max(1, distkern_info()$threads %/% workers)
    if (!identical(session$share$settings, settings)) {
      session$share <- list(settings = settings, context = new_context(settings))
    }
    session$context <- session$share$context
  }
  run_task(arguments, job)
}

# Calls `job` with each list of arguments in `tasks`.
on_cluster <- function(cluster, job, tasks) {
  # The first tasks go one to each worker.
  machines <- unlist(hand_out(cluster, machine_name, rep(list(list()), length(check_cluster(cluster)))))
  hand_out(cluster, run_on_share, lapply(tasks, function(arguments) list(job, arguments, machines)))
}

hand_out <- function(cluster, job, tasks) {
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
  workers <- length(check_cluster(cluster))
  blocks <- native("plan_blocks", a = bags_handle(pair$x), b = bags_handle(pair$other), workers = workers)$value$blocks
  rows <- run_positions(blocks[, "row_start"], blocks[, "row_end"])
  columns <- run_positions(blocks[, "column_start"], blocks[, "column_end"])
  symmetric <- is.null(pair$other)
  other <- pair$other %||% pair$x
  kernels <- if (several) pair$kernel else list(pair$kernel)
  task <- function(down, across) {
    c(list(pair$x[down], if (!symmetric || !identical(down, across)) other[across], kernels), settings)
  }
  values <- on_cluster(cluster, gram, Map(task, rows, columns))
  assemble <- function(kernel) {
    whole <- matrix(0, length(pair$x), length(other))
    for (block in seq_along(values)) {
      whole[rows[[block]], columns[[block]]] <- values[[block]][[kernel]]
      if (symmetric) whole[columns[[block]], rows[[block]]] <- t(values[[block]][[kernel]])
    }
    whole
  }
  list(value = if (several) lapply(seq_along(kernels), assemble) else assemble(1L))
}
