#' Draw the points of bags
#'
#' Draws two features of all points, coloured by bag or by their scores. The points with the strongest scores are
#' drawn last, so a rare population is not buried.
#'
#' @param x Bags from [as_bags()].
#' @param features One or two features, by name or position. The default is the first two.
#' @param scores A number for each point, in the rows of `as.matrix(x)`: one column of [explain()].
#' @param most The most points to draw. Beyond it they are thinned evenly, but the strongest scores all stay.
#' @param ... Graphical parameters, such as `log = "xy"` for raw cytometry.
#' @return `x`, invisibly.
#' @examples
#' x <- as_bags(iris, bag = "Species")
#' plot(x, features = c("Petal.Length", "Sepal.Width"))
#' plot(x, scores = iris$Petal.Width - 1)
#' @export
plot.distkern_bags <- function(x, features = seq_len(min(2L, fact(x, "dim"))), scores = NULL, most = 20000, ...) {
  if (!is.null(fact(x, "items")) && fact(x, "dim") == 0) {
    fail("these count bags have no coordinates to draw; plot map_bags(x), or list their items with count_entries(x)")
  }
  points <- as.matrix(if (is.null(scores)) x[seq_along(x)] else x)
  colnames(points) <- colnames(points) %||% paste("feature", seq_len(ncol(points)))
  if (is.character(features)) {
    find_columns(features, colnames(points), "the bags", what = "feature")
  }
  bag <- rep(seq_along(x), fact(x, "sizes"))
  rows <- unique(round(seq(1, nrow(points), length.out = min(most, nrow(points)))))
  if (is.null(scores)) {
    key <- colour_key(factor(bag, labels = make.unique(names(x) %||% paste("bag", seq_along(x)))))
  } else {
    check_scores(scores, nrow(points))
    key <- colour_key(scores, signed = min(scores) < 0 && max(scores) > 0)
    strength <- abs(scores - stats::median(scores))
    rows <- union(rows, utils::head(order(-strength), most / 10))
    rows <- rows[order(strength[rows])]
  }
  shown <- cbind(points[rows, features, drop = FALSE], bag = if (is.null(scores)) bag[rows], score = scores[rows])
  plot_with(list(x = shown[, 1:2, drop = FALSE], col = key$of[rows], pch = 16, cex = if (length(rows) > 2000) 0.5), ...)
  margin_legend(key$text, key$colours, title = if (!is.null(scores)) "score")
  invisible(x)
}

check_scores <- function(scores, count) {
  if (!is.numeric(scores) || length(scores) != count || !all(is.finite(scores))) {
    fail("`scores` must be a number for each of the ", count, " points, such as one column of explain()")
  }
}

#' @rdname map_bags
#' @param labels Classes or numbers to colour the bags by. Their names are the bags' ids.
#'   A missing label is grey.
#' @param axes The two axes to draw.
#' @param names Whether to write each bag's name beside it.
#' @export
plot.distkern_map <- function(x, labels = NULL, axes = 1:2, names = nrow(x$coordinates) <= 20L, ...) {
  shown <- map_axes(x, labels, axes)
  points <- shown$points
  key <- if (!is.null(labels)) colour_key(shown$labels)
  plot_with(list(x = points, col = key$of %||% class_colours(1L), pch = 19, asp = 1, xlab = shown$titles[1L],
                 ylab = shown$titles[2L]), ...)
  if (names) {
    graphics::text(points, labels = rownames(points) %||% seq_len(nrow(points)), pos = 3L, cex = 0.7, xpd = NA)
  }
  if (!is.null(key)) {
    margin_legend(key$text, key$colours)
  }
  invisible(x)
}

map_axes <- function(map, labels, axes) {
  if (length(axes) != 2L || !all(axes %in% seq_along(map$explained))) {
    fail("`axes` must be two of the map's ", length(map$explained), "; set `dimensions` for more")
  }
  points <- map$coordinates[, axes]
  list(
    points = points, titles = paste0("axis ", axes, " (", percent(map$explained[axes]), ")"),
    labels = if (!is.null(labels)) labels_for(labels, rownames(points), nrow(points), fact(map, "grouped_by_id") == 1)
  )
}

#' Draw a heat map of distances
#'
#' Similar bags are put side by side, by average-linkage clustering. The diagonal is left blank.
#'
#' @param x A [dist] object or square matrix, such as from [distances()]; or a map from
#'   `map_bags(x, distances = TRUE)`.
#' @param labels Classes or numbers, shown as a strip along two edges. Their names are the bags' ids.
#'   A missing label is grey.
#' @param reorder Whether to cluster the bags, or keep their order.
#' @param ... Graphical parameters.
#' @return The positions of the bags in the order drawn, invisibly.
#' @examples
#' x <- as_bags(ChickWeight, bag = "Chick", features = c("weight", "Time"))
#' plot_distances(distances(x), labels = setNames(ChickWeight$Diet, ChickWeight$Chick))
#' @export
plot_distances <- function(x, labels = NULL, reorder = TRUE, ...) {
  is_map <- inherits(x, "distkern_map")
  between <- as_dist(if (is_map) x$distances %||% fail("make the map with `distances = TRUE`") else x)
  count <- attr(between, "Size")
  names <- attr(between, "Labels")
  if (!is.null(labels)) {
    labels <- colour_key(labels_for(labels, names, count, is_map && fact(x, "grouped_by_id") == 1))
  }
  drawn <- if (reorder) stats::hclust(between, "average")$order else seq_len(count)
  values <- `diag<-`(as.matrix(between), NA)[drawn, rev(drawn)]
  key <- colour_key(c(between))
  strip <- if (is.null(labels)) 0 else count / 25
  edges <- 0:count
  old <- graphics::par(pty = "s", mar = c(5.1, 5.1, 4.1, 1.1))
  on.exit(graphics::par(old))
  plot_with(list(x = edges, y = edges, z = values, col = key$shades, xlim = c(-strip, count), ylim = c(-strip, count),
                 axes = FALSE, xlab = "", ylab = "", useRaster = count > 200L), ..., using = graphics::image)
  margin_legend(key$text, key$colours, pch = 15, title = "distance")
  # Where there is no room for every name, as many are written as can be read.
  size <- min(0.8, 5 * graphics::par("pin")[2L] / count)
  named <- seq(1L, count, by = ceiling(0.25 / size))
  text <- substr((names %||% seq_len(count))[drawn[named]], 1L, 12L / max(size, 0.25))
  graphics::mtext(text, 1L, line = 0.3, at = named - 0.5, las = 2L, cex = max(size, 0.25))
  graphics::mtext(text, 2L, line = 0.3, at = count - named + 0.5, las = 1L, cex = max(size, 0.25))
  if (!is.null(labels)) {
    graphics::rect(edges[-1L] - 1, -strip, edges[-1L], -strip / 4, col = labels$of[drawn], border = NA)
    graphics::rect(-strip, edges[-1L] - 1, -strip / 4, edges[-1L], col = labels$of[rev(drawn)], border = NA)
    margin_legend(labels$text, labels$colours, pch = 15, row = 2L)
  }
  invisible(drawn)
}

as_dist <- function(x) {
  if (!inherits(x, "dist") && !(is.matrix(x) && is.numeric(x) && isSymmetric(unname(x), tol = 1e-6))) {
    fail("a heat map needs a dist object or a symmetric matrix of distances")
  }
  between <- stats::as.dist(x)
  if (length(between) == 0L || !all(is.finite(between))) {
    fail("a heat map needs finite distances between at least two bags", kind = "data")
  }
  between
}
