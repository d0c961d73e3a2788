#' Embed bags as vectors of one length
#'
#' `fit_landmarks()` chooses points that cover the data, rare populations included. `embed_bags()` then turns each
#' bag into a row of numbers, at a cost that is linear in its points. `tcrossprod()` of the rows approximates
#' [gram()], and they suit any other learner. Features are taken as they are, so put them on one scale first.
#'
#' `embed_chunks()` is for a cohort that does not fit in memory. It reads and embeds one chunk at a time, and
#' merges the parts of a bag by its name. Fit the landmarks to some rows of every bag.
#'
#' @param x,newdata Bags, or a list that [as_bags()] takes. For embedding, also a data frame like the one that the
#'   landmarks' bags came from.
#' @param kernel The [kernel][gaussian_kernel] between points. A missing bandwidth comes from [fit_kernel()].
#' @param landmarks,object For embedding, the result of `fit_landmarks()`. For fitting, their number.
#' @param chunks A vector or list, such as of file names.
#' @param read A function that turns one element of `chunks` into what `embed_bags()` takes. The parts of a
#'   weighted bag must come as data frames, since bags do not keep their total weights.
#' @param bag,weights As in [as_bags()], if they differ from those of the landmarks' bags.
#' @param cluster A cluster from [parallel::makeCluster()], to spread the work over. Its workers read the chunks
#'   themselves. See [distkern-clusters].
#' @param ... Settings: `seed` for fitting, and `precision` for embedding.
#' @return Landmarks, of class `distkern_landmarks`; or a matrix with a row for each bag and a column for each
#'   landmark.
#' @examples
#' x <- as_bags(iris, bag = "Species")
#' landmarks <- fit_landmarks(x, gaussian_kernel(1), landmarks = 40)
#' tcrossprod(embed_bags(landmarks, x))
#' gram(x, kernel = gaussian_kernel(1))
#'
#' tcrossprod(embed_chunks(landmarks, list(1:70, 71:150), function(rows) iris[rows, ]))
#' @export
fit_landmarks <- function(x, kernel = NULL, landmarks = NULL, ...) {
  x <- as_bags(x)
  kernel <- if (lacks_bandwidth(kernel)) fit_kernel(x, kernel) else kernel
  settings <- with_seed(list(landmarks = landmarks, ...))
  handle <- native("fit_landmarks", kernel = kernel_handle(kernel), x = bags_handle(x), .settings = settings)$value
  new_object("landmarks", handle, source = source_of(x))
}

#' @rdname fit_landmarks
#' @export
embed_bags <- function(landmarks, x, ..., bag = NULL, weights = NULL, cluster = NULL) {
  handle <- handle_of(landmarks, "landmarks")
  x <- new_bags_for(landmarks, x, bag, weights)
  rows <- if (is.null(cluster)) {
    shapes <- list(value = c(length(x), fact(landmarks, "landmarks")))
    native("embed", landmarks = handle, x = bags_handle(x), shapes = shapes, .settings = list(...))$value
  } else {
    runs <- native("plan_runs", x = bags_handle(x), workers = length(check_cluster(cluster)))$value$runs
    tasks <- lapply(run_positions(runs[, "start"], runs[, "end"]), function(run) list(landmarks, x[run], ...))
    do.call(rbind, on_cluster(cluster, embed_bags, tasks))
  }
  `rownames<-`(rows, names(x))
}

#' @rdname fit_landmarks
#' @export
predict.distkern_landmarks <- function(object, newdata, ...) {
  embed_bags(object, newdata, ...)
}

#' @rdname fit_landmarks
#' @export
embed_chunks <- function(landmarks, chunks, read, ..., bag = NULL, weights = NULL, cluster = NULL) {
  handle_of(landmarks, "landmarks")
  if (length(chunks) == 0L || !is.function(read)) {
    fail("give at least one chunk, and a function that reads one")
  }
  tasks <- lapply(unname(chunks), function(chunk) list(landmarks, chunk, read, bag, weights, ...))
  parts <- if (is.null(cluster)) lapply(tasks, run_task, embed_chunk) else on_cluster(cluster, embed_chunk, tasks)
  merged <- native("chunks_new")$value
  on.exit(release(merged))
  for (part in parts) native("chunks_add", x = merged, rows = part$rows, names = part$names, totals = part$totals)
  info <- describe("chunks", merged)
  rows <- native("chunks_embeddings", x = merged, shapes = list(value = c(info$bags, info$landmarks)))$value
  `rownames<-`(rows, info[["names"]])
}

# A chunk's rows, and how much each counts toward its bag. Bags forget their total weights, but a data frame has them.
embed_chunk <- function(landmarks, chunk, read, bag, weights, ...) {
  data <- read(chunk)
  x <- new_bags_for(landmarks, data, bag, weights)
  weights <- weights %||% source_of(landmarks)[["weights"]]
  totals <- if (is.data.frame(data) && !is.null(weights)) {
    ids <- id_text(per_row(bag %||% source_of(landmarks)[["bag"]], data, "bag"))
    c(rowsum(as_weights(per_row(weights, data, "weights")), ids, reorder = FALSE))
  } else {
    describe("bags", bags_handle(x))[["totals"]]
  }
  list(rows = embed_bags(landmarks, x, ...), names = names(x), totals = totals)
}

#' @export
print.distkern_landmarks <- function(x, ...) {
  cat(counted(fact(x, "landmarks"), "landmark"), " with ", counted(fact(x, "dim"), "feature"), ", for the kernel ",
      toString(rounded_text(fact(x, "kernel"), 3L)), "\n", sep = "")
  cat_names("Features", fact(x, "features"))
  invisible(x)
}
