importance_title <- function(x) {
  paste0(if ("item" %in% x$kind) "change in the scores without it" else "spread of the scores lost by shuffling it",
         if (!is.null(attr(x, "level"))) paste0("\n(", percent(attr(x, "level")), " interval)"))
}

#' @rdname feature_importance
#' @param most The most rows to draw.
#' @export
plot.distkern_importance <- function(x, most = 20L, ...) {
  shown <- x[rev(utils::head(order(-x$importance), most)), ]
  kinds <- colour_key(factor(shown$kind, unique(c(setdiff(x$kind, "covariate"), x$kind))))
  widest <- min(max(graphics::strwidth(shown$name, "inches")), graphics::par("fin")[1L] / 2)
  old <- graphics::par(mai = replace(graphics::par("mai"), 2L, widest + 0.4))
  on.exit(graphics::par(old))
  heights <- plot_with(list(x = shown$importance, names.arg = shown$name, horiz = TRUE, las = 1L, col = kinds$of,
                            border = NA, xlim = range(pretty(c(0, shown$upper))), xlab = importance_title(x)),
                       ..., using = graphics::barplot)
  graphics::segments(shown$lower, heights, shown$upper, heights)
  if (length(kinds$text) > 1L) {
    margin_legend(kinds$text, kinds$colours, pch = 15)
  }
  invisible(x)
}

#' @rdname training_history
#' @export
plot.distkern_encoder <- function(x, which = c("loss", "entropy", "variance", "spectrum"), ...) {
  history <- training_history(x)
  steps <- history$steps
  recorded <- history$diagnostics
  which <- match.arg(which, c("loss", "entropy", "variance", "norms", "spectrum"), several.ok = TRUE)
  if (nrow(recorded) == 0L) {
    which <- setdiff(which, c("variance", "norms", "spectrum"))
  }
  if (nrow(steps) == 0L || length(which) == 0L) {
    fail("there is nothing to plot: the encoder was trained for no steps, or with diagnostics_every = 0")
  }
  in_panels(which, function(panel) {
    switch(panel,
      loss = plot_curves(list(loss = steps[c("step", "loss")]), "loss", ...),
      entropy = plot_curves(list(
        "order 2" = steps[c("step", "entropy")], "von Neumann" = recorded[c("step", "von_neumann_entropy")]
      ), "entropy", ...),
      variance = plot_curves(list(recorded[c("step", "variance")]), "distributional variance", ...),
      norms = plot_curves(list(
        "mean over bags" = recorded[c("step", "mean_squared_norm")],
        "of their mixture" = recorded[c("step", "mixture_squared_norm")]
      ), "squared norm", ...),
      spectrum = {
        rows <- unique(round(seq(1, nrow(recorded), length.out = 3L)))
        plot_spectra(stats::setNames(asplit(history$spectrum, 1L)[rows], paste("step", recorded$step[rows])), ...)
      }
    )
  })
  invisible(x)
}

#' @rdname diagnostics
#' @export
plot.distkern_diagnostics <- function(x, ...) {
  plot_spectra(list(x$spectrum), ...)
  invisible(x)
}

# On a logarithmic axis, eigenvalues that are only rounding would squash the rest.
plot_spectra <- function(spectra, ...) {
  curves <- lapply(spectra, function(values) data.frame(rank = seq_along(values), c(values))[values > 1e-8, ])
  plot_curves(curves, "eigenvalue", ..., logarithmic = TRUE)
}

# `curves` is a list of data frames, each of x and y.
plot_curves <- function(curves, title, ..., logarithmic = FALSE) {
  curves <- curves[vapply(curves, nrow, 0L) > 0L]
  limits <- function(column) range(unlist(lapply(curves, `[[`, column)), finite = TRUE)
  colours <- class_colours(length(curves))
  plot_with(list(x = limits(1L), y = limits(2L), type = "n", log = if (logarithmic) "y" else "",
                 xlab = names(curves[[1L]])[1L], ylab = title), ...)
  for (index in seq_along(curves)) {
    graphics::lines(curves[[index]], type = if (nrow(curves[[index]]) > 40L) "l" else "o", pch = 20,
                    col = colours[index], lwd = 1.5)
  }
  if (length(curves) > 1L) {
    margin_legend(names(curves), colours, pch = NA, lwd = 2)
  }
}
