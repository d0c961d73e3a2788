#' Which samples are unlike the others?
#'
#' Flags bad bags before any fit, without labels. It compares the level and the spread of each feature between the bags,
#' and allows for the noise of small ones. For count bags it compares the share of each item that most bags have, and
#' how rare a bag's items are in the others. Up to a quarter of the bags may be bad in the same way.
#'
#' @param x Bags, count bags, or a list that [as_bags()] takes. For `plot()`, the result.
#' @param ... Settings: `alpha`, the chance of any flag in a cohort that has no bad bag. For `plot()`, graphical
#'   parameters.
#' @return A data frame of class `distkern_outliers`, with a row for each `bag`, in the order of the bags:
#'   * `score`: how many standard deviations its worst feature lies from those of the other bags;
#'   * `p_adjusted`: a p-value that allows for all the bags and features;
#'   * `flagged`: whether that is at most `alpha`;
#'   * `reason`: the features that are off, worst first, each as `high`, `low`, `wide` or `narrow`.
#'
#'   Its attributes `shifts` and `spreads` hold the signed score of every bag and feature. It has `tidy()`, `glance()`
#'   and `autoplot()` methods.
#' @examples
#' cells <- data.frame(id = rep(1:20, each = 200), CD3 = rnorm(4000), CD4 = rnorm(4000))
#' cells$CD4[cells$id == 7] <- cells$CD4[cells$id == 7] + 1
#' x <- as_bags(cells, bag = "id")
#' checked <- outliers(x)
#' checked
#' plot(checked)
#' x[!checked$flagged]
#' @export
outliers <- function(x, ...) {
  x <- bags_for_method(x, list())
  report <- native("outliers", x = bags_handle(x), .settings = list(...))$value
  table <- data.frame(
    bag = report[["names"]] %||% as.character(seq_len(report$bags)), score = as.vector(report$score),
    p_adjusted = as.vector(report$p_adjusted), flagged = as.vector(report$flagged) == 1, reason = report$reason
  )
  structure(table, shifts = without_axis_names(report$shifts), spreads = without_axis_names(report$spreads),
            class = c("distkern_outliers", "data.frame"))
}

# A part of the table is no longer a check of the whole cohort.
#' @export
`[.distkern_outliers` <- function(x, ...) {
  as.data.frame(x)[...]
}

#' @export
as.data.frame.distkern_outliers <- function(x, ...) {
  structure(x, shifts = NULL, spreads = NULL, class = "data.frame")
}

#' @export
print.distkern_outliers <- function(x, ...) {
  flagged <- x[x$flagged, ]
  cat(nrow(flagged), " of ", counted(nrow(x), "bag"), if (nrow(flagged) == 1L) " is" else " are", " flagged\n",
      sep = "")
  flagged <- flagged[order(-flagged$score), ]
  cat(sprintf("%s: score %.1f; %s\n", flagged$bag, flagged$score, short_reasons(flagged$reason, 5L)), sep = "")
  invisible(x)
}

short_reasons <- function(reasons, most) {
  vapply(strsplit(reasons, "(?<= high| low| wide| narrow), ", perl = TRUE), function(parts) {
    paste0(toString(utils::head(parts, most)), if (length(parts) > most) paste(" and", length(parts) - most, "more"))
  }, "")
}

# Each bag's position, and a label for the worst few that are flagged.
outlier_points <- function(x, most = 8L) {
  shown <- x$flagged & rank(-x$score * x$flagged, ties.method = "first") <= most
  label <- ifelse(shown, paste0(x$bag, ": ", short_reasons(x$reason, 1L)), "")
  cbind(as.data.frame(x), position = seq_len(nrow(x)), label = label, side = as.double(seq_len(nrow(x)) > nrow(x) / 2))
}

#' @rdname outliers
#' @export
plot.distkern_outliers <- function(x, ...) {
  bags <- outlier_points(x)
  plot_with(list(
    x = bags$position, y = bags$score, ylim = c(0, max(bags$score, 1)), pch = 19,
    col = c("grey50", class_colours(2L)[2L])[1L + bags$flagged], xlab = "Bag", ylab = "Score (standard deviations)"
  ), ...)
  named <- bags[nzchar(bags$label), ]
  if (nrow(named) > 0L) {
    heights <- spread_down(named$score, 1.6 * graphics::strheight("M", cex = 0.8))
    ends <- named$position + (1 - 2 * named$side) * graphics::strwidth("M")
    graphics::segments(named$position, named$score, ends, heights, col = "grey50")
    graphics::text(ends, heights, named$label, pos = 4L - 2L * named$side, offset = 0.1, cex = 0.8, xpd = NA)
  }
  invisible(x)
}

# Lowers labels until they are `gap` apart.
spread_down <- function(heights, gap) {
  from_top <- order(-heights)
  room <- gap * seq_along(heights)
  replace(heights, from_top, cummin(heights[from_top] + room) - room)
}

#' @rawNamespace S3method(generics::tidy, distkern_outliers, tidy_outliers)
tidy_outliers <- function(x, ...) {
  with_tidy_names(as.data.frame(x))
}

#' @rawNamespace S3method(generics::glance, distkern_outliers, glance_outliers)
glance_outliers <- function(x, ...) {
  data.frame(flagged = sum(x$flagged), p.value = min(x$p_adjusted), nobs = nrow(x))
}

#' @rawNamespace S3method(ggplot2::autoplot, distkern_outliers, autoplot_outliers)
autoplot_outliers <- function(object, ...) {
  bags <- outlier_points(object)
  bags$side <- 1.1 * bags$side - 0.05
  ggplot2::ggplot(bags, mapping(x = "position", y = "score")) +
    ggplot2::geom_point(mapping(colour = "flagged"), show.legend = FALSE) +
    ggplot2::geom_text(mapping(label = "label", hjust = "side"), size = 3) +
    ggplot2::scale_colour_manual(values = c(`FALSE` = "grey50", `TRUE` = class_colours(2L)[2L])) +
    ggplot2::expand_limits(y = 0) + ggplot2::labs(x = "Bag", y = "Score (standard deviations)")
}
