#' Make bags
#'
#' Makes bags from a long data frame, a matrix with an id for each row, or a list with one
#' matrix or data frame for each bag.
#'
#' Rows may be interleaved: bags come in order of first appearance, and are named by their ids. Since you did
#' not choose that order, their labels need ids too (see [fit_model()]).
#'
#' Without `features`, every other column is one, except that a data frame's columns which never vary within
#' a bag are left out with a warning: they are usually the outcome or a batch. So is a column of row numbers,
#' such as the `X` that [read.csv()] makes of row names. In matrices too, a column named time, in any case, is
#' left out if it never falls within a bag, like a cytometer's clock. Named columns are matched by name, within a
#' list and in every later call.
#'
#' A factor or a column of text, such as the cell type, becomes a 0/1 feature for each level, named `column=level`.
#' Text that looks like ids or like numbers is an error. To make categories of a column of numbers, such as clusters,
#' name it in both `features` and `text_features`.
#'
#' A missing value is an error, unless `missing` is `"drop_points"`, `"impute"` or `"drop_features"`. `predict()`
#' treats new data in the same way. For Bioconductor and Seurat objects, see [containers].
#'
#' Large matrices of doubles are shared with the bags and not copied. As always in R, a later change to your matrix
#' makes a copy of it, so the bags stay as they were. `copy = TRUE` or `FALSE` decides this for any size. For a cohort
#' that does not fit in memory, see [stream_bags()].
#'
#' @param x A data frame or matrix with a row for each point, a vector of points with one feature, or a list
#'   of these.
#' @param bag Each row's bag: the name of a column, or a vector of ids. Text, factors, numbers and dates work.
#' @param features The names of the columns to use. They must be numbers, logical, factors or text.
#' @param weights The points' weights, which are scaled to sum to 1 in each bag: the name of a column or a
#'   vector. For a list, the name of a column or a list of vectors.
#' @param sizes Instead of `bag`, the number of consecutive rows in each bag. Its names name the bags.
#' @param ... Settings, such as `missing = "drop_points"` or `bag_level_features = "keep"`.
#' @return Bags, of class `distkern_bags`. See [bags-methods] for what they do.
#' @examples
#' as_bags(ChickWeight, bag = "Chick", features = c("weight", "Time"))
#' as_bags(as.matrix(iris[1:4]), bag = iris$Species)
#' as_bags(split(iris[1:4], iris$Species))
#' @export
as_bags <- function(x, ...) {
  UseMethod("as_bags")
}

#' @export
as_bags.distkern_bags <- function(x, ...) {
  if (...length() > 0L) {
    fail("these are bags already, so they take no other arguments")
  }
  x
}

#' @rdname as_bags
#' @export
as_bags.data.frame <- function(x, bag, features = NULL, weights = NULL, ...) {
  if (missing(bag) || is.null(bag)) {
    fail("a data frame needs the column of its bag ids: as_bags(data, bag = \"id\")")
  }
  source <- list(bag = column_name(bag), weights = column_name(weights))
  settings <- list(...)
  if (is.null(check_features(features))) {
    features <- names(x)[!names(x) %in% unlist(source)]
    settings <- for_all_columns(settings, "drop")
  }
  table_bags(x, features, per_row(bag, x, "bag"), per_row(weights, x, "weights"), settings, source)
}

table_bags <- function(table, features, ids, weights, settings, source = NULL) {
  coded <- with_codes(list(table), features, settings)
  check_categories(bags_by_id(table_points(coded$tables[[1L]], features), ids, weights, coded$settings, source), coded)
}

#' @rdname as_bags
#' @export
as_bags.default <- function(x, bag = NULL, features = NULL, weights = NULL, sizes = NULL, ...) {
  check_holds_points(x)
  if (is.list(x)) {
    return(as_bags(lapply(x, identity), features, weights, bag = bag, sizes = sizes, ...))
  }
  points <- as_points(x, check_features(features))
  if (is.null(bag) == is.null(sizes)) {
    fail("a matrix needs either `bag`, an id for each row, or `sizes`; one bag alone is list(x)")
  }
  if (is_string(bag) && bag %in% colnames(x)) {
    return(as_bags(as.data.frame(as_points(x)), bag, features, weights, ...))
  }
  weights <- per_row(weights, points, "weights")
  settings <- if (is.null(features)) for_all_columns(list(...), "drop_time") else list(...)
  if (is.null(sizes)) {
    return(bags_by_id(points, per_row(bag, points, "bag"), weights, settings))
  }
  check_sizes(sizes, nrow(points))
  settings <- with_names(settings, colnames(points), names(sizes))
  new_bags("bags_new", settings, points = points, sizes = as.integer(sizes), weights = as_weights(weights))
}

#' @rdname as_bags
#' @export
as_bags.list <- function(x, features = NULL, weights = NULL, ...) {
  if (length(x) == 0L) {
    fail("there are no bags")
  }
  source <- list(weights = column_name(weights))
  settings <- list(...)
  if (!is.null(settings[["bag"]] %||% settings[["sizes"]])) {
    fail("each element of a list is a bag already, so it takes no `bag` or `sizes`")
  }
  frames <- is.data.frame(x[[1L]]) && all(vapply(x, is.data.frame, NA))
  if (is.null(check_features(features))) {
    settings <- for_all_columns(settings, if (frames) "drop" else "drop_time")
  }
  coded <- list(tables = x, settings = settings)
  if (frames) {
    coded <- with_codes(x, features %||% setdiff(names(x[[1L]]), source$weights), settings)
  }
  points <- list_points(coded$tables, features, source$weights)
  settings <- with_names(coded$settings, colnames(points[[1L]]), names(x))
  weights <- list_weights(weights, x)
  check_categories(new_bags("bags_from_matrices", settings, points = points, weights = weights, source = source), coded)
}

# New data gets these settings too.
lasting_settings <- c("missing", "max_levels")

# `source` holds the names of the id and weight columns, so that new data can be read in the same way.
new_bags <- function(constructor, settings, ..., source = NULL) {
  if (any(lasting_settings %in% names(settings))) {
    source$settings <- settings[names(settings) %in% lasting_settings]
  }
  new_object("bags", bags_handle_from(constructor, settings, ...), source = source)
}

with_source <- function(x, source) {
  source <- c(source, source_of(x)[setdiff(names(source_of(x)), names(source))])
  new_object("bags", bags_handle(x), source = source, owns_points = FALSE)
}

source_of <- function(x) {
  .subset2(x, "source")
}

bags_by_id <- function(points, ids, weights, settings, source = NULL) {
  numbers <- is_plain_number(ids)
  features <- if (is.list(points)) names(points) else colnames(points)
  new_bags(
    if (numbers) "bags_from_number_ids" else "bags_from_text_ids", with_names(settings, features),
    points = points, ids = if (numbers) as.double(ids) else id_text(ids), weights = as_weights(weights),
    source = source
  )
}

with_names <- function(settings, features, bags = NULL) {
  settings[["feature_names"]] <- settings[["feature_names"]] %||% features
  settings[["bag_names"]] <- settings[["bag_names"]] %||% bags
  settings
}

# Where the caller names no features, the library leaves out the columns that give away the bag.
for_all_columns <- function(settings, rule) {
  settings[["bag_level_features"]] <- settings[["bag_level_features"]] %||% rule
  settings
}

check_holds_points <- function(x) {
  if (startsWith(class(x)[1L], "distkern_")) {
    fail("this call takes bags, not a ", sub("_", " ", class(x)[1L]), " object")
  }
  if (inherits(x, "phyloseq")) {
    fail("a phyloseq object holds counts, so give it to count_bags()")
  }
}

check_features <- function(features) {
  if (!is.null(features) && !is.character(features)) {
    fail("`features` must be the names of columns, not ", class(features)[1L])
  }
  features
}

check_sizes <- function(sizes, rows) {
  if (!is.numeric(sizes) || anyNA(sizes) || any(sizes < 0 | sizes != trunc(sizes))) {
    fail("`sizes` must be whole numbers that are not negative")
  }
  if (sum(sizes) != rows) {
    fail("`sizes` add up to ", sum(sizes), ", but there are ", rows, " rows")
  }
}

as_weights <- function(weights) {
  if (!is.null(weights) && !is_number(weights)) {
    fail("weights must be numbers, not ", class(weights)[1L], kind = "data")
  }
  if (!is.null(weights)) as_numbers(weights)
}

# How messages refer to each element of a list.
bag_mentions <- function(x) {
  paste("bag", if (is.null(names(x))) seq_along(x) else dQuote(names(x), FALSE))
}

list_points <- function(x, features, excluded) {
  # Matrices of doubles with the same column names need no conversion.
  if (is.null(c(features, excluded)) && .Call(C_are_points, x)) {
    return(x)
  }
  owners <- bag_mentions(x)
  Map(as_points, x, list(features %||% shared_features(x, owners, excluded)), owners)
}

list_weights <- function(weights, x) {
  if (is.null(weights)) {
    return(NULL)
  }
  owners <- bag_mentions(x)
  if (is_string(weights)) {
    return(unlist(Map(as_points, x, weights, owners), use.names = FALSE))
  }
  weights <- weights_by_bag(weights, x)
  rows <- vapply(x, NROW, 0)
  for (bag in which(lengths(weights) != rows)) {
    fail(owners[bag], " has ", length(weights[[bag]]), " weights for ", rows[bag], " rows")
  }
  unlist(lapply(weights, as_weights), use.names = FALSE)
}

weights_by_bag <- function(weights, x) {
  if (!is.list(weights) || length(weights) != length(x)) {
    fail("`weights` must be the name of a column, or a list with a vector for each of the ", length(x), " bags")
  }
  by_name <- !is.null(names(weights)) && !is.null(names(x)) && !anyDuplicated(names(x))
  if (by_name) weights[names(x)] else weights
}

# The columns of a list's elements, all of which must have the same ones. NULL if they have no names.
shared_features <- function(x, owners, excluded) {
  columns <- lapply(x, function(bag) if (length(dim(bag)) == 2L) colnames(bag))
  wanted <- unique(unlist(columns, use.names = FALSE))
  check_columns(columns, owners)
  if (!is.null(wanted)) setdiff(wanted, excluded)
}
