#' Work with bags
#'
#' Bags behave like a list of matrices that cannot be changed. `length()`, `names()`, `lapply()` and
#' `split()` work. `x[i]` shares its points with `x`, and `x[[i]]` copies out one bag's. For a `for` loop,
#' use `as.list(x)`.
#'
#' @param x,object Bags from [as_bags()].
#' @param i Positions, a logical vector, or names. A factor selects by its labels. A logical vector goes by
#'   position and is recycled, as for a list.
#' @param ... Unused.
#' @return `as.matrix()` gives all points: in the rows that they came in, or bag after bag for a subset.
#'   `summary()` gives a data frame with each bag's name and size, and its size in each panel.
#' @examples
#' x <- as_bags(iris, bag = "Species")
#' x[c("virginica", "setosa")]
#' head(x[["setosa"]])
#' sapply(x, colMeans)
#' summary(x)
#' @seealso [plot.distkern_bags()]
#' @name bags-methods
NULL

bags_handle <- function(x) {
  if (!is.null(x)) handle_of(x, "bags")
}

points_shape <- function(x) {
  c(fact(x, "points"), fact(x, "dim"))
}

#' @export
length.distkern_bags <- function(x) {
  as.integer(fact(x, "bags"))
}

#' @export
names.distkern_bags <- function(x) {
  fact(x, "names")
}

bag_positions <- function(x, i) {
  if (is.character(i) || (is.object(i) && !is_number(i)) || inherits(i, "integer64")) {
    i <- id_text(i)
    if (!all(i %in% names(x))) {
      fail("there are no bags with these names: ", listing(setdiff(i, names(x))))
    }
    return(match(i, names(x)))
  }
  positions <- seq_along(x)[i]
  if (anyNA(positions)) {
    fail("the index is NA or goes beyond the ", length(x), " bags; to select by id, give the ids as text")
  }
  positions
}

#' @rdname bags-methods
#' @export
`[.distkern_bags` <- function(x, i) {
  if (missing(i)) {
    return(x)
  }
  handle <- native("bags_subset", x = bags_handle(x), positions = bag_positions(x, i))$value
  new_object("bags", handle, source = source_of(x), owns_points = FALSE)
}

#' @rdname bags-methods
#' @export
`[[.distkern_bags` <- function(x, i) {
  one <- x[i]
  if (length(one) != 1L) {
    fail("[[ takes one bag, not ", length(one))
  }
  as.matrix(one)
}

#' @export
`$.distkern_bags` <- function(x, name) {
  x[[name]]
}

refuse_change <- function() {
  fail("bags cannot be changed or joined; make new ones with as_bags()")
}

#' @export
`[<-.distkern_bags` <- function(x, i, value) refuse_change()

#' @export
`[[<-.distkern_bags` <- function(x, i, value) refuse_change()

#' @export
`$<-.distkern_bags` <- function(x, name, value) refuse_change() # nolint: object_name_linter.

#' @export
`names<-.distkern_bags` <- function(x, value) refuse_change()

#' @export
c.distkern_bags <- function(...) refuse_change()

#' @rdname bags-methods
#' @export
as.matrix.distkern_bags <- function(x, ...) {
  with_features(native("bags_points", x = bags_handle(x), shapes = list(value = points_shape(x)))$value, x)
}

with_features <- function(points, x) {
  if (!is.null(points)) {
    colnames(points) <- fact(x, "features")
  }
  points
}

#' @rdname bags-methods
#' @export
as.list.distkern_bags <- function(x, ...) {
  stats::setNames(lapply(seq_along(x), function(bag) x[[bag]]), names(x))
}

with_commas <- function(count) {
  format(count, big.mark = ",", scientific = FALSE)
}

counted <- function(count, noun) {
  paste0(with_commas(count), " ", noun, if (count != 1) "s")
}

cat_names <- function(label, names) {
  if (length(names) > 0L) {
    cat(label, ": ", listing(names, 6L), "\n", sep = "")
  }
}

#' @export
format.distkern_bags <- function(x, ...) {
  if (!is.null(fact(x, "panels"))) {
    return(paste(counted(length(x), "bag"), "with", counted(length(fact(x, "panels")), "panel")))
  }
  if (!is.null(fact(x, "items"))) {
    features <- if (fact(x, "dim") > 0) paste(", with", counted(fact(x, "dim"), "feature"))
    return(paste0(counted(length(x), "count bag"), " over ", counted(fact(x, "items"), "item"), features))
  }
  sizes <- as.integer(range(fact(x, "sizes")))
  paste0(
    counted(length(x), "bag"), " of ", if (sizes[1L] < sizes[2L]) paste(sizes[1L], "to "),
    counted(sizes[2L], if (fact(x, "weighted") == 1) "weighted point" else "point"),
    ", with ", counted(fact(x, "dim"), "feature")
  )
}

#' @export
print.distkern_bags <- function(x, ...) {
  cat(format(x), "\n", sep = "")
  cat_names("Bags", names(x))
  cat(sprintf("Panel %s: %s\n", fact(x, "panels"), vapply(panels_of(x), format, "")), sep = "")
  cat_names("Items", fact(x, "item_names"))
  cat_names("Features", fact(x, "features"))
  cat_names("Covariates", fact(x, "covariates"))
  invisible(x)
}

#' @importFrom utils str
#' @export
str.distkern_bags <- function(object, ...) {
  cat(" ", format(object), "\n", sep = "")
}

#' @rdname bags-methods
#' @export
summary.distkern_bags <- function(object, ...) {
  sizes <- data.frame(bag = names(object) %||% seq_along(object), points = fact(object, "sizes"))
  by_panel <- lapply(panels_of(object), fact, "sizes")
  if (length(by_panel) > 0L) cbind(sizes, points = as_frame(by_panel, length(object))) else sizes
}
