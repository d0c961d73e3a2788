# nolint start: object_name_linter, object_length_linter.

#' @rdname distkern-plots
#' @exportS3Method ggplot2::autoplot
autoplot.distkern_model <- function(object, ..., risk_groups = 2L) {
  ggplot_figure(model_figure(object, risk_groups))
}

#' @rdname distkern-plots
#' @exportS3Method ggplot2::autoplot
autoplot.distkern_validation <- function(object, ..., positive = NULL, risk_groups = 2L) {
  ggplot_figure(validation_figure(object, positive, risk_groups))
}

#' @rdname distkern-plots
#' @exportS3Method ggplot2::autoplot
autoplot.distkern_assessment <- function(object, ..., which = c("calibration", "predictions"), positive = NULL,
                                         risk_groups = 2L) {
  ggplot_figure(assessment_figure(object, match.arg(which), positive, risk_groups))
}

#' @rdname distkern-plots
#' @exportS3Method ggplot2::autoplot
autoplot.distkern_test <- function(object, ...) {
  ggplot2::ggplot(data.frame(statistic = object$null), mapping(x = "statistic")) +
    ggplot2::geom_histogram(bins = 30L, fill = "grey60") +
    ggplot2::geom_vline(xintercept = object$statistic, colour = class_colours(1L), linewidth = 1) +
    ggplot2::labs(x = names(object$statistic), y = "shuffles", subtitle = paste("p =", signif(object$p.value, 2L)))
}

#' @rdname distkern-plots
#' @exportS3Method ggplot2::autoplot
autoplot.distkern_map <- function(object, ..., labels = NULL, axes = 1:2) {
  shown <- map_axes(object, labels, axes)
  data <- data.frame(x = shown$points[, 1L], y = shown$points[, 2L], label = shown$labels %||% "")
  colours <- if (is.numeric(data$label)) {
    ggplot2::scale_colour_viridis_c(na.value = missing_colour)
  } else {
    ggplot2::scale_colour_manual(values = class_colours(max(1L, nlevels(factor(data$label)))),
                                 na.value = missing_colour,
                                 guide = if (is.null(labels)) "none" else "legend")
  }
  ggplot2::ggplot(data, mapping(x = "x", y = "y", colour = "label")) + ggplot2::geom_point() + colours +
    ggplot2::coord_equal() + ggplot2::labs(x = shown$titles[1L], y = shown$titles[2L], colour = NULL)
}

#' @rdname distkern-plots
#' @exportS3Method ggplot2::autoplot
autoplot.distkern_importance <- function(object, ..., most = 20L) {
  data <- as.data.frame(object)[utils::head(order(-object$importance), most), ]
  data$name <- factor(make.unique(data$name), rev(make.unique(data$name)))
  ggplot2::ggplot(data, mapping(x = "importance", y = "name", xmin = "lower", xmax = "upper")) +
    ggplot2::geom_col(fill = class_colours(1L)) + ggplot2::geom_linerange() +
    ggplot2::labs(x = importance_title(object), y = NULL)
}

# nolint end
