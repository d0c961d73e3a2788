# A figure says what to draw, so that base graphics and ggplot2 draw the same. Its `data` has `x` and `y`, and may
# have a `colour`, a `panel`, a `line` that sets apart the curves of one colour, and the `lower` and `upper` ends of y.

new_figure <- function(data, xlab, ylab, geom, diagonal = FALSE, xlim = NULL, ylim = xlim, ticks = NULL) {
  for (name in c("colour", "panel", "line")) {
    values <- data[[name]] %||% rep("", nrow(data))
    data[[name]] <- factor(values, if (is.factor(values)) levels(droplevels(values)) else unique(values))
  }
  list(data = data[!is.na(data$x + data$y), ], xlab = xlab, ylab = ylab, geom = geom, diagonal = diagonal,
       xlim = xlim, ylim = ylim, ticks = ticks)
}

draw_figure <- function(figure, ...) {
  panels <- split(figure$data, figure$data$panel)
  for (page in split(panels, (seq_along(panels) - 1L) %/% 9L)) {
    in_panels(page, function(data) draw_panel(figure, data, ...))
  }
}

draw_panel <- function(figure, data, ...) {
  heights <- c(data$y, data[["lower"]], data[["upper"]])
  both <- if (figure$diagonal) range(data$x, heights, finite = TRUE)
  plot_with(list(
    x = figure$xlim %||% both %||% range(data$x), y = figure$ylim %||% both %||% range(heights, finite = TRUE),
    type = "n", xlab = trimws(paste(figure$xlab, data$panel[1L])), ylab = figure$ylab,
    xaxt = if (is.null(figure$ticks)) "s" else "n"
  ), ...)
  if (!is.null(figure$ticks)) {
    graphics::axis(1L, seq_along(figure$ticks), figure$ticks)
  }
  if (figure$diagonal) {
    graphics::abline(0, 1, lty = 2L, col = "grey50")
  }
  data$colour <- droplevels(data$colour)
  colours <- class_colours(nlevels(data$colour))
  type <- c(point = "p", line = "l", step = "s", both = "o")[[figure$geom]]
  # The first colour is drawn last, on top.
  for (part in rev(split(data, data[c("line", "colour")], drop = TRUE))) {
    colour <- grDevices::adjustcolor(colours[part$colour[1L]], opacity(data))
    graphics::lines(part$x, part$y, type = type, pch = 19, col = colour, lwd = if (type == "p") 1 else 2)
    if (!is.null(part[["lower"]])) graphics::segments(part$x, part$lower, part$x, part$upper, col = colour)
  }
  if (length(colours) > 1L && is.null(figure$ticks)) {
    draw_key(levels(data$colour), colours, figure)
  }
}

# Curves leave a corner empty. Points may be anywhere.
draw_key <- function(text, colours, figure) {
  corner <- c(line = "bottomright", step = "bottomleft")[figure$geom]
  if (is.na(corner) || length(text) > 12L) {
    return(margin_legend(text, colours))
  }
  graphics::legend(corner, text, col = colours, lwd = 2, bty = "n", cex = 0.85 * min(1, graphics::par("pin")[1L] / 3))
}

opacity <- function(data) {
  max(0.2, 1 / sqrt(nlevels(data$line)))
}

# ggplot2's mapping of each aesthetic to the column that is named for it.
mapping <- function(...) {
  do.call(ggplot2::aes, lapply(list(...), as.name))
}

ggplot_figure <- function(figure) {
  data <- figure$data
  data$curve <- interaction(data$line, data$colour, lex.order = TRUE)
  data$curve <- factor(data$curve, rev(levels(data$curve)))
  curves <- list(mapping(group = "curve"), alpha = opacity(data), linewidth = 0.8)
  has_key <- nlevels(data$colour) > 1L && is.null(figure$ticks)
  ggplot2::ggplot(data, mapping(x = "x", y = "y", colour = "colour")) + list(
    if (figure$diagonal) ggplot2::geom_abline(linetype = 2L, colour = "grey50"),
    switch(figure$geom, line = , both = do.call(ggplot2::geom_path, curves),
           step = do.call(ggplot2::geom_step, curves)),
    if (figure$geom %in% c("point", "both")) ggplot2::geom_point(),
    if (!is.null(data[["lower"]])) ggplot2::geom_linerange(mapping(ymin = "lower", ymax = "upper"), na.rm = TRUE),
    if (nlevels(data$panel) > 1L) ggplot2::facet_wrap("panel", scales = if (is.null(figure$xlim)) "free" else "fixed"),
    if (!is.null(figure$ticks)) ggplot2::scale_x_continuous(breaks = seq_along(figure$ticks), labels = figure$ticks),
    ggplot2::scale_colour_manual(values = class_colours(nlevels(data$colour)),
                                 guide = if (has_key) "legend" else "none"),
    if (figure$geom == "line") ggplot2::theme(legend.position = "bottom", legend.direction = "vertical"),
    ggplot2::coord_cartesian(figure$xlim, figure$ylim),
    ggplot2::labs(x = figure$xlab, y = figure$ylab, colour = NULL)
  )
}
