#' Bags that stay in their files
#'
#' Makes bags that need not fit in memory, since each is read when it is needed. Results are the same as with
#' [as_bags()].
#'
#' Each file is read once here, twice by [fit_model()], three times by [cross_validate()], and once by `predict()`.
#' Where bag size goes with the outcome, each fit reads it once more. A call that needs all points at once, such as
#' [gram()], [fit_encoder()] or [saveRDS()], takes at most 16,777,216 values from files.
#'
#' @param files A path, or anything else that `read` takes, for each bag. Their names name the bags, or else the paths
#'   do.
#' @param read A function of one of `files`. It gives a matrix or a data frame of numbers with a row for each point,
#'   the same each time and with no missing values. Named columns are matched by name. If it fails, so does the call
#'   that is reading, with an error that names the bag.
#' @param features The names of the columns to use. Without it, the columns that [as_bags()] would leave out are left
#'   out here too, with a warning.
#' @param ... Settings, such as `bag_level_features = "keep"`.
#' @return Bags, of class `distkern_bags`.
#' @examples
#' files <- vapply(split(iris[1:4], iris$Species), function(table) {
#'   saveRDS(table, file <- tempfile())
#'   file
#' }, "")
#' stream_bags(files, readRDS)
#' @export
stream_bags <- function(files, read, features = NULL, ...) {
  read <- match.fun(read)
  settings <- with_names(list(...), NULL, names(files) %||% if (is.character(files)) files)
  first <- list()
  if (is.null(check_features(features)) && length(files) > 0L) {
    # As in as_bags(), only a data frame is expected to have columns that describe the whole bag.
    first <- list(tryCatch(read(files[[1L]]), error = identity))
    settings <- for_all_columns(settings, if (is.data.frame(first[[1L]])) "drop" else "drop_time")
  }
  reader <- bag_reader(files, read, features, first)
  rm(first)
  new_bags("bags_from_reader", settings, count = length(files), read = reader)
}

# What src/loans.c calls. `first` may hold the outcome of reading the first file, which is used once.
bag_reader <- function(files, read, features, first) {
  force(files)
  force(read)
  force(features)
  force(first)
  next_value <- function(position) {
    if (length(first) == 0L) {
      return(read(files[[position]]))
    }
    value <- first[[1L]]
    first <<- list()
    if (inherits(value, "error")) stop(value) else value
  }
  function(position) tryCatch(as_points(next_value(position), features, "the bag"), error = conditionMessage)
}

borrowing_constructors <- c(
  bags_new = "bags_borrow", bags_from_text_ids = "bags_borrow_text_ids",
  bags_from_number_ids = "bags_borrow_number_ids", bags_from_matrices = "bags_borrow_matrices"
)

# Each call would copy fewer values than this anyway, so they are copied once.
fewest_borrowed_values <- 2^24

# The handle of new bags, which borrow their points where the setting `copy` and the points allow.
bags_handle_from <- function(constructor, settings, ...) {
  loan <- NULL
  if (constructor %in% names(borrowing_constructors)) {
    loan <- loan_of(list(...)[["points"]], settings[["copy"]])
    settings[["copy"]] <- NULL
  }
  native(if (is.null(loan)) constructor else borrowing_constructors[[constructor]], ..., loan = loan,
         .settings = settings)$value
}

loan_of <- function(points, copy) {
  if (!(is.null(copy) || isTRUE(copy) || isFALSE(copy))) {
    fail("`copy` must be TRUE or FALSE")
  }
  matrices <- if (is.list(points)) points else list(points)
  if (is.data.frame(points) || (copy %||% (sum(as.double(lengths(matrices))) <= fewest_borrowed_values))) {
    return(NULL)
  }
  held <- .Call(C_backings, matrices)
  if (all(lengths(held) > 0L)) list(held, matrices)
}
